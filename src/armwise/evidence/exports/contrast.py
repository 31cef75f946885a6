"""What an export shows of the gap between two arms' mean scores. Each design of test has its own rule."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import ClassVar

import numpy as np

from armwise.goals.judge import Judge, new_judge
from armwise.models.belief import Belief
from armwise.models.intervals import intervals
from armwise.models.model import Model
from armwise.numerics.compilation import call, compiled
from armwise.numerics.state import Floats, Ints

_judge = lru_cache(maxsize=16)(new_judge)


@dataclass(eq=False)
class Contrast(ABC):
    """For one ordered pair, the chance that `least` is ever above the true gap is at most `risk`."""

    belief: Belief  # of all periods together
    model: Model

    two_sided: ClassVar[bool] = False  # one `risk` covers the pair in both orders

    @property
    @abstractmethod
    def assumption(self) -> str:
        """Of the design, to follow "assuming that"."""

    @abstractmethod
    def least(self, high: int, low: int, risk: float) -> float:
        """A lower bound on the mean of `high` less that of `low`."""

    def shows(self, high: int, low: int, gap: float, risk: float) -> bool:
        return self.least(high, low, risk) > gap

    def ends(self, arms: Ints, delta: float) -> Floats:
        """An interval for the own mean of each of `arms`. All hold at once with chance 1 − δ."""
        family, *columns = self.belief
        return intervals(Belief(family, *np.array(columns)[:, arms].copy()), np.arange(len(arms)), delta)

    def judge(self, delta: float, sets: float, rank: int) -> Judge:
        """For a question that is not about pairs."""
        return new_judge(delta, max(sets, 1), rank if self.model.estimates_noise else 1)

    @property
    def floor(self) -> float:
        """The least that a gap can be."""
        bottom, top = self.belief.family.support()
        return bottom - top


class Totals(Contrast):
    """Rule 3, for when nothing is known of how the rows were assigned."""

    two_sided = True
    assumption = "they are independent and each arm's mean is steady"

    def shows(self, high: int, low: int, gap: float, risk: float) -> bool:
        return self._compiled_shows(self._judge(risk), self.belief, high, low, float(gap))

    def least(self, high: int, low: int, risk: float) -> float:
        return max(float(call(_least, self._judge(risk), self.belief, high, low)), self.floor)

    @cached_property
    def _compiled_shows(self) -> Callable[[Judge, Belief, int, int, float], bool]:
        return compiled(_shows, self._judge(0.5), self.belief, 0, 0, 0.0)

    def _judge(self, risk: float) -> Judge:
        return _judge(risk, 1, 2 if self.model.estimates_noise else 1)


def _shows(judge: Judge, seen: Belief, high: int, low: int, gap: float) -> bool:
    return judge.beats(high, low, -gap, seen)


def _least(judge: Judge, seen: Belief, high: int, low: int) -> float:
    if not (seen.trusts(high) and seen.trusts(low)):
        return -math.inf
    inside = seen.average[high] - seen.average[low]
    step = max(math.sqrt(seen.squares[high] + seen.squares[low]) / seen.pulls[high], 1e-9 * abs(inside), 1e-90)
    while not judge.beats(high, low, step - inside, seen):
        inside, step = inside - step, 4 * step
        if step > 1e90:
            return -math.inf
    for _ in range(16):
        step /= 2
        inside -= 0 if judge.beats(high, low, step - inside, seen) else step
    return float(inside - step)
