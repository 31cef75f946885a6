"""Make the arms' counts follow shares that change as rewards arrive (Garivier and Kaufmann 2016)."""

import math
from typing import Any, NamedTuple, Protocol

import numpy as np

from armwise.board import Board, Setup
from armwise.goals.question import Puzzle, Rival, new_rival
from armwise.numerics.parts import kernel, part
from armwise.numerics.state import Flags, Floats, scalars
from armwise.policies.questions.sampling import all_trusted, count_asks, least_asks, least_share, starved

TRACKINGS = ("C", "D", "best-challenger")
_CUMULATIVE, _DIRECT, _CHALLENGER = range(3)


class Aim(Protocol):
    def update(self, seen: Any, draws: float, board: Board, chosen: Flags, shares: Floats) -> None:
        """Bring the answer to be proven, and its shares, up to date. Every arm is trusted."""


class Tally:
    draws: float  # in the belief, when it last changed
    credited: float  # those that came with shares


@part
class Tracker(NamedTuple):
    """C-tracking follows the average of all shares so far, so asks that run ahead of rewards follow it too."""

    aim: Aim
    tracking: int
    forces: bool  # exploration
    puzzle: Puzzle
    rival: Rival
    tally: Tally
    chosen: Flags
    latest: Floats
    target: Floats
    asks: Floats

    def choose(self, seen: Any, board: Board, rng: np.random.Generator) -> int:
        board.now.tag, board.now.probability = 0, 1.0
        asks, target = self.asks, self.target
        total = count_asks(seen, board, asks)
        floor = least_asks(len(asks), total) if self.forces and self.tracking != _CUMULATIVE else -1.0
        arm = starved(seen, board, asks, floor)
        if arm < 0 and self.tracking == _CHALLENGER and self.tally.credited > 0:
            self.puzzle.closest(seen, asks, self.chosen, self.rival)
            arm = _laggard(asks, target, self.rival.gains, board.eligible)
        return arm if arm >= 0 else _most_owed(asks, target, total + 1, board.eligible)

    def assigned(self, arm: int, board: Board) -> None:
        pass

    def learned(self, arm: int, seen: Any, board: Board) -> None:
        if board.now.answer < 0:
            _follow(self, seen, board)

    def shares(self, seen: Any, board: Board, out: Floats) -> None:
        pass

    def steady(self, board: Board) -> bool:
        return False


@kernel
def _follow(self: Tracker, seen: Any, board: Board) -> None:
    tally, draws, arms = self.tally, seen.draws(), len(self.target)
    added, tally.draws = draws - tally.draws, draws
    if added == 0 or not all_trusted(seen):
        return
    self.aim.update(seen, draws, board, self.chosen, self.latest)
    tally.credited += added
    cumulative = self.tracking == _CUMULATIVE
    step = added / tally.credited if cumulative else 1.0
    floor = least_share(arms, draws) if cumulative and self.forces else 0.0
    for arm in range(arms):
        self.target[arm] += step * (floor + (1 - arms * floor) * self.latest[arm] - self.target[arm])


@kernel
def _most_owed(asks: Floats, target: Floats, total: float, eligible: Flags) -> int:
    found, most = -1, 0.0
    for arm in range(len(asks)):
        owed = target[arm] * total - asks[arm]
        if eligible[arm] and (found < 0 or owed > most):
            found, most = arm, owed
    return found


@kernel
def _laggard(asks: Floats, target: Floats, gains: Floats, eligible: Flags) -> int:
    """Of the arms that the closest rival moves, the one with the fewest asks for its share; −1 if there is none."""
    found, least = -1, math.inf
    for arm in range(len(asks)):
        progress = asks[arm] / max(target[arm], 1e-12)
        if eligible[arm] and gains[arm] > 0 and progress < least:
            found, least = arm, progress
    return found


def tracker(setup: Setup, aim: Aim, tracking: str, forces: bool) -> Tracker:
    arms = setup.arms
    state = scalars(Tally), np.zeros(arms, bool), np.zeros(arms), np.full(arms, 1 / arms), np.zeros(arms)
    return Tracker(aim, TRACKINGS.index(tracking), forces, setup.puzzle(), new_rival(arms), *state)
