"""What the rewards so far say about independent arms."""

import math
from typing import NamedTuple, Protocol

from armwise.numerics.parts import kernel, part
from armwise.numerics.state import Flags, Floats

_MOST_SKEW = 30.0  # in totals, a mean near zero would otherwise read as endless skew


class Family(Protocol):
    """A model's formulas for one arm with `n` scores, their `average` and their sum of squared deviations."""

    def kl(self, n: float, average: float, squares: float, mean: float) -> float:
        """The log likelihood ratio of the best fit against this `mean`."""

    def log_mixture(self, n: float, average: float, squares: float, mean: float) -> float:
        """At most the log of a test martingale for this `mean`. It never falls as `mean` moves from `average`."""

    def weight(self, n: float, squares: float) -> float:
        """The arm's weight when two arms are fitted with one mean."""

    def variance(self, n: float, squares: float, mean: float) -> float:
        """Of one score at this mean, so that `kl` has the slope n(mean − average) / variance there."""

    def fits(self, n: float, average: float, squares: float, cubes: float) -> bool:
        """Whether the scores so far are enough to rely on the model."""

    def support(self) -> tuple[float, float]:
        """The least and greatest possible mean."""


@part
class Belief(NamedTuple):
    """Running central moments of each arm's scores (Welford's update, and Pébay's for merging)."""

    family: Family
    pulls: Floats
    average: Floats
    squares: Floats
    cubes: Floats

    def learn(self, arm: int, score: float) -> None:
        before = self.pulls[arm]
        step = (score - self.average[arm]) / (before + 1)
        added = step * step * before * (before + 1)
        self.cubes[arm] += step * (added * (before - 1) - 3 * self.squares[arm])
        self.squares[arm] += added
        self.average[arm] += step
        self.pulls[arm] = before + 1

    def merge(self, arm: int, n: float, average: float, squares: float) -> None:
        """Add a batch. It has no third moment, so it gets the skew of rewards that are zero or one other value."""
        variance = squares / n
        skew = min(abs(variance - average * average), _MOST_SKEW * abs(average) * math.sqrt(variance))
        cubes = squares * skew / average if variance > average * average > 0 else 0.0
        before = self.pulls[arm]
        step = (average - self.average[arm]) / (before + n)
        added = step * step * before * n * (before + n)
        self.cubes[arm] += cubes + step * (added * (before - n) + 3 * (before * squares - n * self.squares[arm]))
        self.squares[arm] += squares + added
        self.average[arm] += step * n
        self.pulls[arm] = before + n

    def fade(self, kept: float) -> None:
        """Multiply the weight of every score so far, short of losing an arm to underflow."""
        for arm in range(len(self.pulls)):
            weight = kept if self.pulls[arm] > 1e-30 else 1.0
            self.pulls[arm] *= weight
            self.squares[arm] *= weight
            self.cubes[arm] *= weight

    def forget(self, start: int, end: int) -> None:
        """Empty a range of arms."""
        for arm in range(start, end):
            self.pulls[arm] = self.average[arm] = self.squares[arm] = self.cubes[arm] = 0.0

    def hear(self, arm: int, score: float) -> bool:
        """A question's policy reads the evidence's own belief, which has learned already."""
        return False

    def hear_totals(self, batch: "Belief") -> None:
        pass

    def favourite(self, guess: int, out: Flags, estimate: Floats) -> int:
        return guess

    def draws(self) -> float:
        """How many scores there are, of all arms."""
        total = 0.0
        for count in self.pulls:
            total += count
        return total

    def divergence(self, arm: int, mean: float) -> float:
        return self.family.kl(self.pulls[arm], self.average[arm], self.squares[arm], mean)

    def surprise(self, arm: int, mean: float) -> float:
        return self.family.log_mixture(self.pulls[arm], self.average[arm], self.squares[arm], mean)

    def trusts(self, arm: int) -> bool:
        return self.family.fits(self.pulls[arm], self.average[arm], self.squares[arm], self.cubes[arm])

    def meeting(self, leader: int, rival: int, margin: float) -> float:
        """Roughly the likeliest mean for the leader if the rival's is `margin` above it; exact when that is 0."""
        lead = self.family.weight(self.pulls[leader], self.squares[leader])
        trail = self.family.weight(self.pulls[rival], self.squares[rival])
        return float((lead * self.average[leader] + trail * (self.average[rival] - margin)) / (lead + trail))

    def gain(self, arm: int, mean: float) -> float:
        """The divergence for one score."""
        return float(self.divergence(arm, mean) / self.pulls[arm])

    def nearest(self, high: int, low: int, margin: float, lead: float, trail: float) -> float:
        """The x with the least lead · gain(high, x) + trail · gain(low, x + margin), where `low` is short of that."""
        return _nearest(self, high, low, margin, lead, trail)


@kernel
def _nearest(self: Belief, high: int, low: int, margin: float, lead: float, trail: float) -> float:
    bottom, top = self.family.support()
    start, end = max(self.average[low] - margin, bottom), min(self.average[high], top - margin)
    lead, trail = (lead, trail) if lead + trail > 0 else (1.0, 1.0)
    x = (start + end) / 2
    for _ in range(100):  # weigh by precision at x and move there; bisect whenever that would leave the bracket
        own = lead / max(self.family.variance(self.pulls[high], self.squares[high], x), 1e-150)
        other = trail / max(self.family.variance(self.pulls[low], self.squares[low], x + margin), 1e-150)
        target = (own * self.average[high] + other * (self.average[low] - margin)) / (own + other)
        if abs(target - x) <= 1e-9 * (self.average[high] - self.average[low] + margin):
            break
        start, end = (x, end) if target > x else (start, x)
        steady = start < target < end and abs(target - x) < (end - start) * 0.9
        x = target if steady else (start + end) / 2
        if not start < x < end:
            break
    return x
