"""Evidence on the CVaR of Gaussian scores, mean + factor · sd, where each arm has its own unknown sd."""

import math
from typing import NamedTuple

from armwise.models.belief import Belief
from armwise.models.tails.curves import Curves
from armwise.numerics.parts import kernel, part
from armwise.numerics.state import Floats

_FIRST = 4  # scores that only start the forecasts


@part
class NormalTail(NamedTuple):
    """The martingale is the density of Student forecasts, each made from the scores before, over the true density."""

    moments: Belief
    later: Belief  # of the scores that were forecast
    forecasts: Floats  # the sum of their log densities, each with ln √(2π) added
    factor: float

    def add(self, arm: int, score: float) -> float:
        n, squares = self.moments.pulls[arm], self.moments.squares[arm]
        if n >= _FIRST and squares > 1e-200:
            width = squares * (1 + 1 / n)
            miss = math.log(width + (score - self.moments.average[arm]) ** 2) - math.log(width)
            self.forecasts[arm] += math.lgamma(n / 2) - math.lgamma((n - 1) / 2) - (math.log(width / 2) + n * miss) / 2
            self.later.learn(arm, score)
        self.moments.learn(arm, score)
        return self.estimate(arm)

    def estimate(self, arm: int) -> float:
        return float(self.moments.average[arm] + self.factor * _spread(self.moments, arm))

    def ready(self, arm: int) -> bool:
        return bool(self.later.squares[arm] > 1e-200)

    def under(self, arm: int, x: float) -> float:
        return _against(self, arm, x, -1.0)

    def over(self, arm: int, x: float) -> float:
        return _against(self, arm, x, 1.0)

    def snap(self, arm: int, x: float) -> float:
        return x

    def draw(self, arm: int, curves: Curves) -> None:
        sd = _spread(self.moments, arm)
        for k in range(-curves.steps(), curves.steps()):
            side = -1.0 if k < 0 else 1.0
            shift = side * 100 * curves.away(max(k, -k - 1))
            curves.put(arm, self.estimate(arm) + shift * sd, side, _divergence(shift, self.factor))

    def support(self) -> tuple[float, float]:
        return -math.inf, math.inf


@kernel
def _spread(moments: Belief, arm: int) -> float:
    return math.sqrt(moments.squares[arm] / moments.pulls[arm])


@kernel
def _divergence(shift: float, factor: float) -> float:
    """The least from a standard normal to one whose value is `shift` higher. The best 1 / sd solves a quadratic."""
    gap = -factor - shift
    precision = 2 / (gap * factor + math.sqrt((gap * factor) ** 2 + 4 * (1 + gap * gap)))
    return (precision**2 + (gap * precision + factor) ** 2 - 1) / 2 - math.log(precision)


@kernel
def _against(self: NormalTail, arm: int, x: float, side: float) -> float:
    n, sd = self.later.pulls[arm], _spread(self.later, arm)
    distance = min(max(side * ((x - self.later.average[arm]) / sd - self.factor), 0.0), 1e100)
    return float(self.forecasts[arm] + n * (math.log(sd) + 0.5 + _divergence(side * distance, self.factor)))
