"""What the rewards so far say about each arm's quantile or CVaR, which is here called its value."""

import math
from typing import Any, NamedTuple, Protocol

import numpy as np

from armwise.models.tails.curves import Curves, new_curves
from armwise.numerics.compilation import call
from armwise.numerics.parts import kernel, part
from armwise.numerics.state import Flags, Floats

_REDRAW = 1 + 1 / 16  # an arm's curve is drawn again when its count has grown by this factor
_FINE = 16  # times as many nodes, for a truth that is supposed

# Bets are mixed over stakes that fall by √2 each, with these log weights. A share `CASH` is never staked.
CASH = math.log(1 / 16)
_SHARES = 1 / (1 + (np.arange(48) / 14) ** 4)
STAKE_WEIGHTS = np.log(_SHARES / _SHARES.sum() * (1 - math.exp(CASH)))


class Gauge(Protocol):
    """Keeps what one kind of value needs of the scores, and weighs claims about it."""

    def add(self, arm: int, score: float) -> float:
        """Take in a score, and return the arm's estimate."""

    def estimate(self, arm: int) -> float: ...

    def ready(self, arm: int) -> bool:
        """Whether an arm that has scores can be judged."""

    def under(self, arm: int, x: float) -> float:
        """If the value is below x, at most the log of one test supermartingale, which is the same for every x."""

    def over(self, arm: int, x: float) -> float:
        """The same if the value is above x, with another."""

    def snap(self, arm: int, x: float) -> float:
        """The furthest point from x upwards at which `under` is known to be the same."""

    def draw(self, arm: int, curves: Curves) -> None:
        """Put the nodes of the arm's curve, which has been emptied."""

    def support(self) -> tuple[float, float]:
        """The least and greatest possible value."""


@part
class Tail(NamedTuple):
    """It stands in for a `Belief`, with the value in the place of the mean."""

    family: Gauge
    curves: Curves
    pulls: Floats
    average: Floats
    squares: Floats  # zeros, so the search for an interval's end starts from the smallest step
    due: Floats  # the count at which each curve is next drawn

    def learn(self, arm: int, score: float) -> None:
        _learn(self, arm, score)

    def hear(self, arm: int, score: float) -> bool:
        return False

    def favourite(self, guess: int, out: Flags, estimate: Floats) -> int:
        return guess

    def draws(self) -> float:
        return float(self.pulls.sum())

    def trusts(self, arm: int) -> bool:
        return bool(self.pulls[arm] > 0 and self.family.ready(arm))

    def surprise(self, arm: int, mean: float) -> float:
        """For an interval: the mean of the two one-sided supermartingales."""
        under = self.family.under(arm, mean) if mean <= self.average[arm] else math.inf
        return min(under, self.family.over(arm, mean) if mean >= self.average[arm] else math.inf) - math.log(2)


@kernel
def _learn(self: Tail, arm: int, score: float) -> None:
    self.pulls[arm] += 1
    self.average[arm] = self.family.add(arm, score)
    if self.pulls[arm] >= self.due[arm] and self.family.ready(arm):
        self.due[arm], self.curves.used[arm] = self.pulls[arm] * _REDRAW, 0
        self.family.draw(arm, self.curves)


def new_tail(gauge: Any, arms: int, fineness: int = 1) -> Tail:
    return Tail(gauge, new_curves(arms, fineness), *np.zeros((4, arms)))


def supposed_tail(gauge: Any, arms: int) -> Tail:
    """For a gauge that was filled with each arm's true law."""
    tail = new_tail(gauge, arms, _FINE)
    call(_draw_all, tail)
    return tail


def _draw_all(tail: Tail) -> None:
    for arm in range(len(tail.pulls)):
        tail.pulls[arm], tail.average[arm], tail.curves.used[arm] = 1.0, tail.family.estimate(arm), 0
        tail.family.draw(arm, tail.curves)
