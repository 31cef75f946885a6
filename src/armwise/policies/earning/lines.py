"""While a few arms take turns, indices of the form centre + width · √level are quicker computed than ruled out."""

import math
from typing import NamedTuple

import numpy as np

from armwise.board import Board, Setup
from armwise.models.independent.posterior import Posterior
from armwise.numerics.parts import part
from armwise.numerics.state import Floats, Ints, integers, scalars
from armwise.policies.earning.index import IndexRule, indexer
from armwise.policies.earning.ties import draw_tied, share_tied
from armwise.policies.policy import Chooser

_FEW = 24
_SHORT = 200  # rounds for each arm; in longer runs one arm keeps winning, and the lazy chooser gains


class Stale:
    """The range of arms whose lines may be out of date."""

    start: int
    end: int


@part
class Lines(NamedTuple):
    rule: IndexRule
    stale: Stale
    centre: Floats
    width: Floats
    tied: Ints

    def choose(self, belief: Posterior, board: Board, rng: np.random.Generator) -> int:
        return draw_tied(self.tied, self.contest(belief, board), board, rng)

    def assigned(self, arm: int, board: Board) -> None:
        self.stale.start, self.stale.end = min(self.stale.start, arm), max(self.stale.end, arm + 1)

    def learned(self, arm: int, belief: Posterior, board: Board) -> None:
        self.assigned(max(arm, 0), board)
        if arm < 0:
            self.stale.end = len(self.tied)

    def shares(self, belief: Posterior, board: Board, out: Floats) -> None:
        share_tied(self.tied, self.contest(belief, board), out)

    def steady(self, board: Board) -> bool:
        return False

    def contest(self, posterior: Posterior, board: Board) -> int:
        """List the eligible arms with the highest index, in order, and say how many there are."""
        root = math.sqrt(self.rule.level(board.now.rounds))
        for arm in range(self.stale.start, self.stale.end):
            self.centre[arm] = centre = self.rule.value(arm, float(board.pending[arm]), 0.0, posterior)
            above = self.rule.value(arm, float(board.pending[arm]), 1.0, posterior)
            self.width[arm] = above - centre if centre < math.inf else 0.0
        self.stale.start, self.stale.end = len(self.tied), 0
        best, second, first = -math.inf, -math.inf, 0
        for arm in range(len(self.tied)):  # written so that it compiles without branches
            index = self.line(arm, root, board)
            lower = best if index > best else index
            second = lower if lower > second else second
            first = arm if index > best else first
            best = index if index > best else best
        self.tied[0], ties = first, 1
        for arm in range(first + 1, len(self.tied) if second == best else 0):
            if self.line(arm, root, board) == best:
                self.tied[ties] = arm
                ties += 1
        return ties

    def line(self, arm: int, root: float, board: Board) -> float:
        index: float = self.centre[arm] + self.width[arm] * root
        return index if board.eligible[arm] else -math.inf


def root_indexer(rule: IndexRule, setup: Setup, headroom: float) -> Chooser:
    """The quicker chooser for a rule whose index is a straight line in √level."""
    arms = setup.arms
    if arms > _FEW or (setup.earn.horizon or math.inf) > _SHORT * arms:
        return indexer(rule, arms, headroom)
    return Lines(rule, scalars(Stale, end=arms), np.zeros(arms), np.zeros(arms), integers(arms))
