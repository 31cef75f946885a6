"""Sample evenly, and drop the worse half of the arms on a schedule."""

import math
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from armwise.board import Board, Setup, Stopping
from armwise.errors import whole_number
from armwise.numerics.draws import count_true
from armwise.numerics.parts import kernel, part
from armwise.numerics.state import Flags, Floats, scalars
from armwise.policies.policy import Chooser, Strategy
from armwise.policies.questions.rota import rota
from armwise.policies.questions.sampling import judges_arms


class Schedule:
    budget: float  # of this pass, with the samples of earlier ones
    left: float  # of it, for phases that have not begun
    quota: float  # the samples that each runner must have before the next cut
    cuts: int  # so far, in all passes


@part
class Halves(NamedTuple):
    schedule: Schedule
    alive: Flags

    def runs(self, arm: int, board: Board) -> bool:
        return bool(self.alive[arm])

    def narrow(self, seen: Any, board: Board) -> None:
        while board.now.answer < 0 and len(self.alive) > 1 and _ripe(self, seen):
            _cut(self, seen, board.estimate)
            _plan_phase(self)


@kernel
def _ripe(self: Halves, seen: Any) -> bool:
    for arm in range(len(self.alive)):  # noqa: SIM110 (Numba has no generators here)
        if self.alive[arm] and seen.pulls[arm] < self.schedule.quota:
            return False
    return True


@kernel
def _cut(self: Halves, seen: Any, standing: Floats) -> None:
    """Keep the better half. An arm's standing is the last cut that it survived."""
    alive, average, kept = self.alive, seen.average, (count_true(self.alive) + 1) // 2
    self.schedule.cuts += 1
    for arm in range(len(alive)):
        ahead = 0
        for other in range(len(alive) if alive[arm] else 0):
            ahead += 1 if alive[other] and (average[other], arm) > (average[arm], other) else 0
        if alive[arm] and ahead < kept:
            standing[arm] = self.schedule.cuts
    for arm in range(len(alive)):
        alive[arm] = standing[arm] == self.schedule.cuts


@kernel
def _plan_phase(self: Halves) -> None:
    schedule = self.schedule
    if count_true(self.alive) == 1:
        schedule.budget *= 2
        schedule.left, schedule.quota = schedule.budget, 0.0
        for arm in range(len(self.alive)):
            self.alive[arm] = True
    runners = count_true(self.alive)
    each = max(schedule.left // (runners * _phases(runners)), 0.0 if schedule.quota > 0 else 1.0)
    schedule.quota += each
    schedule.left -= each * runners


@kernel
def _phases(arms: int) -> int:
    return max(math.ceil(math.log2(arms)), 1)


@dataclass(frozen=True)
class SequentialHalving(Strategy):
    """Spend `budget` samples in ⌈log₂ K⌉ equal phases, keeping the better half after each (Karnin et al. 2013).

    Earlier samples still count. The survivor is the best guess, and is decided only if the evidence proves it.
    `find` and `simulate` pass on their own budget. Past it, or without one, halving starts again with twice as much.
    """

    budget: int | None = None

    name = "sequential-halving"

    def __post_init__(self) -> None:
        if self.budget is not None:
            object.__setattr__(self, "budget", whole_number("budget", self.budget, most=2**60))

    def objection(self, setup: Setup) -> str | None:
        if objection := super().objection(setup):
            return objection
        suits = setup.duelling and judges_arms(setup)
        return None if suits else "finds the one best mean of independent arms, as for Best"

    def stopping(self, threshold: str) -> Stopping:
        return Stopping(threshold, favours=True)

    def within(self, budget: int | None) -> Strategy:
        return replace(self, budget=self.budget or budget)

    def build(self, setup: Setup) -> Chooser:
        budget = self.budget or setup.arms * _phases(setup.arms)
        halves = Halves(scalars(Schedule, budget=budget, left=budget), np.ones(setup.arms, bool))
        _plan_phase(halves)
        return rota(halves, setup.arms)
