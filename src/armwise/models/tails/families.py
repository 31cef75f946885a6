"""Evidence on the CVaR in a family where it rises with the mean, so that a claim about it is one about the mean."""

import math
from typing import NamedTuple

from armwise.models.belief import Belief
from armwise.models.tails.curves import IMPOSSIBLE, Curves
from armwise.models.tails.values import CASH, STAKE_WEIGHTS
from armwise.numerics.divergences import log_add
from armwise.numerics.parts import kernel, part
from armwise.numerics.special import gammainc, ndtri

BERNOULLI, GAUSSIAN, POISSON, EXPONENTIAL = range(4)


@part
class Shape(NamedTuple):
    """The CVaR of a family's scores, as a function of their mean."""

    kind: int
    mass: float
    sign: float  # 1 for the upper tail of the scores, and −1 for the lower
    flip: float  # −1 if the scores are negated counts or times
    noise_sd: float

    def value(self, mean: float) -> float:
        return _value(self, mean)


@kernel
def _value(self: Shape, mean: float) -> float:
    if self.kind == GAUSSIAN:
        return mean + self.sign * self.noise_sd * normal_tail_mean(self.mass)
    if self.kind == BERNOULLI:
        return min(mean / self.mass, 1.0) if self.sign > 0 else max(1 - (1 - mean) / self.mass, 0.0)
    size, upper = max(self.flip * mean, 0.0), self.sign * self.flip > 0
    if self.kind == POISSON:
        return self.flip * _poisson_tail_mean(size, self.mass, upper)
    factor = 1 - math.log(self.mass) if upper else 1 + (1 - self.mass) * math.log1p(-self.mass) / self.mass
    return self.flip * size * factor


@kernel
def normal_tail_mean(mass: float) -> float:
    return math.exp(-(ndtri(mass) ** 2) / 2) / math.sqrt(2 * math.pi) / mass


@kernel
def _poisson_tail_mean(mean: float, mass: float, upper: bool) -> float:
    """With k the quantile, the upper tail sums to k · its mass + E(X − k)₊, and P(X ≥ k) is gammainc(k, mean)."""
    if mean > 1e9 or mean == 0:  # the normal law is then right to within a part in a billion
        return mean + (1 if upper else -1) * math.sqrt(mean) * normal_tail_mean(mass)
    above = mass if upper else 1 - mass
    k = max((mean - ndtri(above) * math.sqrt(mean)) // 1, 0.0)
    while k > 0 and gammainc(k, mean) <= above:
        k -= 1
    while gammainc(k + 1, mean) > above:
        k += 1
    total = k * above + mean * (gammainc(k, mean) if k > 0 else 1.0) - k * gammainc(k + 1, mean)
    return total / mass if upper else max(mean - total, 0.0) / mass


@part
class Rising(NamedTuple):
    moments: Belief
    shape: Shape

    def add(self, arm: int, score: float) -> float:
        self.moments.learn(arm, score)
        return self.estimate(arm)

    def estimate(self, arm: int) -> float:
        return self.shape.value(self.moments.average[arm])

    def ready(self, arm: int) -> bool:
        return True

    def under(self, arm: int, x: float) -> float:
        return _against(self, arm, x, -1.0)

    def over(self, arm: int, x: float) -> float:
        return _against(self, arm, x, 1.0)

    def snap(self, arm: int, x: float) -> float:
        return x

    def draw(self, arm: int, curves: Curves) -> None:
        average, steps = self.moments.average[arm], curves.steps()
        curves.put(arm, self.shape.value(_edge(self, arm, -1.0)), -1.0, IMPOSSIBLE)
        for k in range(-steps, steps):
            side = -1.0 if k < 0 else 1.0
            mean = average + (_edge(self, arm, side) - average) * min(curves.away(max(k, -k - 1)), 1 - 1e-9)
            curves.put(arm, self.shape.value(mean), side, self.moments.gain(arm, mean))
        curves.put(arm, self.shape.value(_edge(self, arm, 1.0)), 1.0, IMPOSSIBLE)

    def support(self) -> tuple[float, float]:
        return self.moments.family.support()


@kernel
def _edge(self: Rising, arm: int, side: float) -> float:
    """A mean on this side of the average that even one score all but excludes."""
    bottom, top = self.moments.family.support()
    average, kind = self.moments.average[arm], self.shape.kind
    unit = self.shape.noise_sd if kind == GAUSSIAN else max(abs(average), 1e-100 if kind == EXPONENTIAL else 1.0)
    return float(min(max(average + side * 40 * unit, bottom), top))


@kernel
def _against(self: Rising, arm: int, x: float, side: float) -> float:
    """Bisect for the mean furthest to this side whose value is not past x. The true mean is at least as far."""
    inside, outside = self.moments.average[arm], _edge(self, arm, side)
    bottom, top = self.moments.family.support()
    if x >= top if side > 0 else x <= bottom:
        return math.inf
    if side * (self.shape.value(inside) - x) > 0:
        return CASH
    for _ in range(40):
        middle = (inside + outside) / 2
        inside, outside = (middle, outside) if side * (self.shape.value(middle) - x) <= 0 else (inside, middle)
    mixed, tilt = CASH, -3 * side
    for weight in STAKE_WEIGHTS:
        gain = _log_ratio(self.shape, self.moments.average[arm], inside, tilt)
        mixed, tilt = log_add(mixed, weight + self.moments.pulls[arm] * gain), tilt / math.sqrt(2)
    return mixed


@kernel
def _log_ratio(shape: Shape, average: float, mean: float, tilt: float) -> float:
    """For each score, of a tilted law against the one with this mean. It rises as the mean moves against the tilt."""
    if shape.kind == GAUSSIAN:
        return tilt * (average - mean) / shape.noise_sd - tilt * tilt / 2
    if shape.kind == BERNOULLI:
        return tilt * average - math.log1p(mean * math.expm1(tilt))
    seen, size, tilt = shape.flip * average, shape.flip * mean, shape.flip * tilt
    if shape.kind == POISSON:
        return tilt * seen - size * math.expm1(tilt)
    return -math.expm1(-tilt) * seen / max(size, 1e-200) - tilt
