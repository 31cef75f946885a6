"""Randomise with known probabilities, so that every draw can be bet on."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from armwise.board import ALLOCATIONS, Board, Setup
from armwise.models.belief import Belief
from armwise.numerics.draws import accumulate, locate, normalise
from armwise.numerics.parts import kernel, part
from armwise.numerics.state import Flags, Floats
from armwise.policies.policy import Strategy

_TRICKLE = 0.03  # of its usual weight for an arm that is not open; at first, of the open arms' weight for all of them


@part
class Allocator(NamedTuple):
    epsilon: float
    single: bool  # the answer is one arm
    cumulative: Floats
    mass: Floats  # one number: the share of the allocation in force that `withdraw` has left

    def choose(self, belief: Belief, board: Board, rng: np.random.Generator) -> int:
        now = board.now
        if now.stale and now.allocations - now.oldest < ALLOCATIONS:
            row = board.allocation[now.allocations % ALLOCATIONS]
            self.shares(belief, board, row)
            accumulate(row, self.cumulative)
            self.mass[0] = 1.0
            board.post()
        arm = locate(self.cumulative, rng.random())
        now.tag = now.allocations - 1
        now.probability = board.allocation[now.tag % ALLOCATIONS, arm] / self.mass[0]
        return arm

    def assigned(self, arm: int, board: Board) -> None:
        pass

    def learned(self, arm: int, belief: Belief, board: Board) -> None:
        pass

    def shares(self, belief: Belief, board: Board, out: Floats) -> None:
        contested_shares(self.epsilon, self.single, board, out)

    def steady(self, board: Board) -> bool:
        return True


@kernel
def contested_shares(epsilon: float, single: bool, board: Board, out: Floats) -> None:
    if single:
        _around_leader(epsilon, board, out)
    else:
        _by_urgency(board, out)
    normalise(out)


@kernel
def _by_urgency(board: Board, out: Floats) -> None:
    live = 0.0
    for arm in range(len(out)):
        live += board.urgency[arm]
    for arm in range(len(out)):
        out[arm] = board.urgency[arm] if board.urgency[arm] > 0 else _TRICKLE * live / len(out)


@kernel
def _around_leader(epsilon: float, board: Board, out: Floats) -> None:
    """Weight each rival by its closeness and the evidence it lacks, and the leader by the root of their squares."""
    leader, live, squares, closed, spent = board.now.leader, 0.0, 0.0, 0.0, 1.0
    for arm in range(len(out)):
        out[arm] = 0.0 if arm == leader else 1 / (1 + board.distance(arm, epsilon) / 2)
        if board.open[arm]:
            out[arm] *= max(board.need[arm], 0.1) ** 0.75
            live, squares = live + out[arm], squares + out[arm] ** 2
        else:
            closed, spent = closed + out[arm], spent + board.received[arm]
    # A long tie is a sign that the best arm lies among the many ruled out, so their joint limit rises with it.
    most = min(_TRICKLE * max(board.now.rounds / spent / 2.5, 1.0) ** 3, 2.0)
    trickle = min(_TRICKLE, most * live / closed) if closed > 0 else 0.0
    for arm in range(len(out)):
        if not board.open[arm]:
            out[arm] *= trickle
    out[leader] = math.sqrt(squares) if squares > 0 else 1.0


def adopt(allocator: Any, weights: Floats, board: Board) -> None:
    """Put a logged allocation into force. If arms have retired, the rest are chances given that a draw missed those."""
    total = weights.sum()
    if abs(total - 1) > 1e-12:
        weights = weights / total if total > 0 else np.full(len(weights), 1 / len(weights))
    board.allocation[board.now.allocations % ALLOCATIONS] = weights
    allocator.cumulative[:] = weights.cumsum()
    allocator.mass[0] = 1.0
    board.post()


def withdraw(allocator: Any, absent: Flags, board: Board) -> None:
    """Take arms that were retired for a while out of the allocation that was in force then.

    It stays in force if the ring is full, and its later draws could not go to them, so no bet may involve them. The
    other weights keep their size, which understates exposures and is safe.
    """
    if absent.any() and board.now.allocations - 1 > board.now.oldest:
        row = board.allocation[(board.now.allocations - 1) % ALLOCATIONS]
        row[absent] = 0.0
        if not row.any():
            row[:] = 1 / len(row) if absent.all() else ~absent / np.count_nonzero(~absent)
        allocator.mass[0] = row.sum()
        allocator.cumulative[:] = row.cumsum() / row.sum()


@dataclass(frozen=True)
class Betting(Strategy):
    """Draw arms at random, most often the leader and the rivals that could still beat it.

    The probabilities change in blocks that grow with the data, and follow estimates that a common drift cannot bias.
    Ruled-out arms keep a trickle, so that a run that drops the best arm still ends. Rewards must have bounds.
    Where the answer is a set, the arms of its closest unproven comparisons take the leader's and the rivals' place.
    """

    name = "betting"
    design = "allocations"

    def objection(self, setup: Setup) -> str | None:
        unfit = super().objection(setup) or (None if setup.model.bounded else "needs rewards with bounds")
        return unfit or setup.question.crowded(setup.arms)

    def build(self, setup: Setup) -> Allocator:
        return Allocator(setup.epsilon, setup.goal.single, np.zeros(setup.arms), np.ones(1))
