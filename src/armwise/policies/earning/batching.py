"""Work an index out a few times for a batch of asks, rather than for each one.

Asks that await their rewards are counted in coarse steps, both an arm's own and those that move the level. Between
steps no index changes, so the last choice stands. With no ask waiting, nothing is rounded.
"""

from typing import NamedTuple

import numpy as np

from armwise.board import Board
from armwise.models.independent.posterior import Posterior
from armwise.numerics.draws import count_true
from armwise.numerics.parts import inlined, part
from armwise.numerics.state import Floats, scalars
from armwise.policies.earning.index import Indexer

_STEPS = 64


@inlined
def rounded(waiting: float, whole: float) -> float:
    """The middle of a step that holds `waiting`, and is at most that and 1/64 of the `whole` that it is part of."""
    if waiting < 2:
        return waiting
    step = 1
    while 2 * step <= waiting and 2 * step * _STEPS <= whole:
        step *= 2
    return (int(waiting) & -step) + (step - 1) / 2


@inlined
def counted(arm: int, pending: float, posterior: Posterior) -> float:
    return rounded(pending, posterior.pulls[arm] + pending)


class Run:
    arm: int  # it alone had the highest index of all arms; −1 if that may have changed
    pending: float  # as counted then
    level: float


@part
class Batcher(NamedTuple):
    """For an indexer whose rule reads pending asks through `counted`."""

    indexer: Indexer
    horizon: float  # 0 if there is none
    run: Run

    def choose(self, belief: Posterior, board: Board, rng: np.random.Generator) -> int:
        run, level = self.run, self.level(board)
        arm = run.arm
        stands = arm >= 0 and level == run.level and board.eligible[arm]
        if stands and counted(arm, float(board.pending[arm]), belief) == run.pending:
            return arm
        arm, run.arm = self.indexer.choose_at(level, belief, board, rng), -1
        if board.pending[arm] > 1 and self.indexer.track.ties == 1 and count_true(board.eligible) == len(board.out):
            run.arm, run.pending, run.level = arm, counted(arm, float(board.pending[arm]), belief), level
        return arm

    def level(self, board: Board) -> float:
        rounds, waiting = board.now.rounds, float(board.now.asked - board.now.heard)
        whole = min(rounds, self.horizon - rounds) if rounds < self.horizon else rounds
        return self.indexer.rule.level(rounds - waiting + rounded(waiting, whole))

    def assigned(self, arm: int, board: Board) -> None:
        self.indexer.assigned(arm, board)
        if arm != self.run.arm:
            self.run.arm = -1

    def learned(self, arm: int, belief: Posterior, board: Board) -> None:
        self.indexer.learned(arm, belief, board)
        self.run.arm = -1

    def shares(self, belief: Posterior, board: Board, out: Floats) -> None:
        self.indexer.shares_at(self.level(board), belief, board, out)


def batcher(indexer: Indexer, horizon: float) -> Batcher:
    return Batcher(indexer, horizon, scalars(Run, arm=-1))
