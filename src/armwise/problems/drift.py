"""Means that move during a run."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from armwise.errors import ArmwiseError, whole_number
from armwise.numerics.parts import part
from armwise.numerics.state import Floats
from armwise.problems.problem import numbers


@dataclass(frozen=True)
class Drift:
    """A shift added to the arms' means. It passes through `shifts` at even steps during `over` asks.

    Then it stays at the last one or, with `repeat`, starts again. `shifts` is one list for all arms, or has a row for
    each. A mean that is pushed out of its range, such as a rate past 0 or 1, stops at the edge.
    """

    shifts: Any
    over: int
    repeat: bool = False


@part
class Tide(NamedTuple):
    shifts: Floats  # one row, or one for each arm
    over: int  # 0 without drift
    repeat: bool
    low: float
    high: float

    def position(self, step: int) -> float:
        gone = step % self.over if self.repeat else min(step, self.over)
        return float(gone / self.over * (self.shifts.shape[1] - 1))

    def moved(self, arm: int, mean: float, position: float) -> float:
        row, k = min(arm, len(self.shifts) - 1), min(int(position), self.shifts.shape[1] - 2)
        shift = self.shifts[row, k] + (position - k) * (self.shifts[row, k + 1] - self.shifts[row, k])
        return min(max(mean + float(shift), self.low), self.high)

    def best(self, means: Floats, sign: float, unmoved: float, position: float) -> float:
        """The highest of sign · mean. A shift that all arms share keeps their order, so `unmoved` stays on top."""
        if len(self.shifts) == 1:
            return sign * self.moved(0, sign * unmoved, position)
        best = -math.inf
        for arm in range(len(means)):
            best = max(best, sign * self.moved(arm, means[arm], position))
        return best


def new_tide(drift: Drift | None, arms: int, low: float = -math.inf, high: float = math.inf) -> Tide:
    if drift is None:
        return Tide(numbers("shifts", [[0, 0]], 2), 0, False, low, high)
    if not isinstance(drift, Drift) or (shifts := _rows(drift.shifts)).shape[1] < 2:
        raise ArmwiseError(f"drift must be like aw.problems.Drift([-0.1, 0.1], over=5000), not {drift!r}.")
    if len(shifts) not in (1, arms):
        raise ArmwiseError(f"shifts has {len(shifts)} rows for {arms} arms. Give one list, or a row for each arm.")
    return Tide(shifts, whole_number("over", drift.over, most=2**60), bool(drift.repeat), low, high)


def _rows(shifts: Any) -> Floats:
    nested = np.iterable(shifts) and any(np.iterable(row) for row in shifts)
    return numbers("shifts", shifts, 2) if nested else numbers("shifts", [numbers("shifts", shifts, 1)], 2)
