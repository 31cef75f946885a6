"""What every earning policy gets for free: a first try of each arm under a vague prior, and a minimum share."""

import math
from typing import Any, NamedTuple

import numpy as np

from armwise.board import Board, Setup
from armwise.numerics.draws import count_true, nth_true
from armwise.numerics.parts import part
from armwise.numerics.state import Floats, scalars
from armwise.policies.policy import Chooser


class Opening:
    next: int  # every arm before this one has been asked for


@part
class Earner(NamedTuple):
    inner: Chooser
    floor: float
    opening: Opening

    def choose(self, belief: Any, board: Board, rng: np.random.Generator) -> int:
        now = board.now
        now.tag, now.probability = 0, 1.0
        arm = self.untried(board)
        if self.floor > 0:
            eligible, luck = count_true(board.eligible), rng.random()
            if luck < self.floor * eligible:
                arm = nth_true(board.eligible, min(int(luck / self.floor), eligible - 1))
        if arm < 0:
            arm = self.inner.choose(belief, board, rng)
        if self.floor > 0:
            now.probability = math.nan
        return arm

    def untried(self, board: Board) -> int:
        for arm in range(self.opening.next, len(board.eligible)):
            if board.eligible[arm] and board.received[arm] + board.pending[arm] == 0:
                return arm
        return -1

    def assigned(self, arm: int, board: Board) -> None:
        opening = self.opening
        while opening.next < len(board.pending) and board.received[opening.next] + board.pending[opening.next] > 0:
            opening.next += 1
        self.inner.assigned(arm, board)

    def learned(self, arm: int, belief: Any, board: Board) -> None:
        self.inner.learned(arm, belief, board)

    def shares(self, belief: Any, board: Board, out: Floats) -> None:
        first = self.untried(board)
        if first < 0:
            self.inner.shares(belief, board, out)
        rest = 1 - self.floor * count_true(board.eligible)
        for arm in range(len(out)):
            share = out[arm] if first < 0 else 1.0 if arm == first else 0.0
            out[arm] = self.floor + rest * share if board.eligible[arm] else 0.0

    def steady(self, board: Board) -> bool:
        return self.opening.next == len(board.pending) and self.inner.steady(board)


def earner(inner: Chooser, setup: Setup) -> Earner:
    opening = scalars(Opening, next=0 if setup.model.vague and not setup.scene.pooled else setup.arms)
    return Earner(inner, setup.earn.min_share if setup.scene.listed else 0.0, opening)
