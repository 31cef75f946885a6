"""Means that differ by at most a constant times the distance between their arms, on a line.

The best fit is a dynamic program along the line. The least cost of the first n arms is convex in the last one's mean,
so it is enough to keep its minimiser: each earlier mean is its own minimiser, clipped to within reach of the next.
"""

import math
from typing import NamedTuple

import numpy as np

from armwise.models.shapes.structure import Points, lend_nothing
from armwise.numerics.parts import inlined, kernel, part
from armwise.numerics.state import Floats, Ints

_CLOSE = 1e-7  # of the first bracket


@part
class Lipschitz(NamedTuple):
    order: Ints
    reach: Floats  # each arm's position times the constant
    best: Floats  # by place: the arm's mean in the best fit to it and those before it

    def fit(self, points: Points, out: Floats) -> None:
        _fit(self, points, out)

    def rival(self, points: Points, fit: Floats, leader: int, arm: int, out: Floats) -> float:
        """The evidence is the divergence from the best fit. Arms above the new peak fall, and those near it rise."""
        return _rival(self, points, fit, arm, out)

    def weight(self, points: Points, arm: int) -> float:
        return float(points.weight[arm])

    def lend(self, arm: int, out: Floats) -> None:
        lend_nothing(arm, out)

    def step(self, place: int) -> float:
        """The most by which this mean differs from the one before."""
        return float(self.reach[self.order[place]] - self.reach[self.order[place - 1]])

    def under(self, peak: float, arm: int, other: int, mean: float) -> float:
        """The nearest that `other` can be to `mean`, if `arm` leads with this `peak`."""
        return min(max(mean, peak - abs(self.reach[other] - self.reach[arm])), peak)


@inlined
def _pull(points: Points, arm: int, target: float, mean: float, slope: float, bend: float) -> tuple[float, float]:
    """Add the slope of an arm's cost at `mean`, and its expected curvature."""
    precision = points.weight[arm] / max(points.variance(mean), 1e-200)
    return slope + precision * (mean - target), bend + precision


@inlined
def _towards_root(
    x: float, low: float, high: float, step: float, close: float, turn: int
) -> tuple[float, float, float]:
    """Narrow the bracket and move by Newton's step. Bisect if that leaves it, or now and then if it is slow."""
    low, high = (x, high) if step > 0 else (low, x)
    if low - close < x + step < high + close < high + (high - low) and (turn < 6 or turn % 2 == 1):
        return min(max(x + step, low + close / 2), high - close / 2), low, high
    return (low + high) / 2, low, high


@kernel
def _fit(self: Lipschitz, points: Points, out: Floats) -> None:
    self.best[0] = points.average[self.order[0]]
    for place in range(1, len(out)):
        self.best[place] = _last_mean(self, points, place)
    mean = out[self.order[-1]] = self.best[-1]
    for place in range(len(out) - 1, 0, -1):
        mean = min(max(self.best[place - 1], mean - self.step(place)), mean + self.step(place))
        out[self.order[place - 1]] = mean


@inlined
def _last_mean(self: Lipschitz, points: Points, last: int) -> float:
    own, before = points.average[self.order[last]], self.best[last - 1]
    x = min(max(own, before - self.step(last)), before + self.step(last))
    low, high = min(own, x), max(own, x)
    close, x = _CLOSE * (high - low), (low + high) / 2
    for turn in range(100 if low < high else 0):
        slope, bend, mean = 0.0, 0.0, x
        for place in range(last, -1, -1):  # as far as the constraints are tight
            slope, bend = _pull(points, self.order[place], points.average[self.order[place]], mean, slope, bend)
            if place == 0 or abs(self.best[place - 1] - mean) <= self.step(place):
                break
            mean += math.copysign(self.step(place), self.best[place - 1] - mean)
        if abs(slope) <= close * bend or high - low <= close:
            break
        x, low, high = _towards_root(x, low, high, -slope / bend, close, turn)
    return float(x)


@kernel
def _rival(self: Lipschitz, points: Points, fit: Floats, arm: int, out: Floats) -> float:
    low = high = fit[arm]
    for mean in fit:
        high = max(high, mean)
    close, peak = _CLOSE * (high - low), (low + high) / 2
    for turn in range(100 if low < high else 0):
        slope, bend = 0.0, 0.0
        for other in range(len(fit)):
            mean = self.under(peak, arm, other, fit[other])
            if mean != fit[other] or other == arm:
                slope, bend = _pull(points, other, fit[other], mean, slope, bend)
        if abs(slope) <= close * bend or high - low <= close:
            break
        peak, low, high = _towards_root(peak, low, high, -slope / bend, close, turn)
    cost = 0.0
    for other in range(len(fit)):
        out[other] = self.under(peak, arm, other, fit[other])
        cost += points.weight[other] * points.divergence(fit[other], out[other])
    return cost


def new_lipschitz(positions: Floats, constant: float) -> Lipschitz:
    """`constant` is on the scale of scores."""
    return Lipschitz(np.argsort(positions), constant * (positions - positions.min()), np.zeros(len(positions)))
