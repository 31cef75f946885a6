"""For earning, where there is no question to settle: rule 3 is consulted only when someone reads a result."""

import math
from typing import NamedTuple

from armwise.board import Board, Setup
from armwise.evidence.counts import Counts, counts
from armwise.models.belief import Belief
from armwise.numerics.parts import part
from armwise.numerics.state import Floats


@part
class Watch(NamedTuple):
    counts: Counts
    steady: bool  # a half-life says that means move, and then totals rule nothing out

    def weigh(self, arm: int, score: float, tag: int, seen: Belief, board: Board) -> None:
        pass

    def weigh_totals(self, batch: Belief, weights: Floats, seen: Belief, board: Board) -> None:
        pass

    def steer(self, batch: Belief, board: Board) -> None:
        pass

    def review(self, seen: Belief, board: Board) -> None:
        if self.steady:
            self.counts.review(seen, board)

    def shortfall(self, arm: int, seen: Belief, board: Board) -> float:
        return self.counts.shortfall(arm, seen, board) if self.steady else math.inf


def watch(setup: Setup) -> Watch:
    return Watch(counts(setup, setup.goal.delta), setup.earn.half_life is None)
