"""Evidence on a quantile of any real scores, from how many fall below a point (Howard and Ramdas 2022)."""

import math
from typing import NamedTuple

from armwise.models.tails.curves import Curves
from armwise.models.tails.sketch import COUNT, GREATEST, LEAST, MEAN, Sketch, count_of, first_reaching
from armwise.models.tails.values import CASH, STAKE_WEIGHTS
from armwise.numerics.divergences import bernoulli_divergence, log_add
from armwise.numerics.parts import kernel, part
from armwise.numerics.state import Floats

BINS = 512


@part
class Ranks(NamedTuple):
    """At the true quantile q, P(score < q) ≤ level ≤ P(score ≤ q): two streams of coins with a known bound."""

    sketch: Sketch
    level: float
    upper: bool  # where a stretch of scores has exactly `level` below it, the quantile is its upper end
    bottom: float
    top: float

    def add(self, arm: int, score: float) -> float:
        self.sketch.add(arm, score, self)
        return self.estimate(arm)

    def coarseness(self, share: float, n: float) -> float:
        """Arms are told apart within a few standard errors of their quantiles, so most bins go there."""
        error = math.sqrt(self.level * (1 - self.level) / n) + 1 / n
        return 1 + ((share - self.level) / (5 * error)) ** 2

    def estimate(self, arm: int) -> float:
        bins = self.sketch.bins[arm, : self.sketch.used[arm]]
        rank = self.level * count_of(bins) * (1 + 1e-12 if self.upper else 1 - 1e-12)
        for k in range(len(bins) - 1):
            rank -= bins[k, COUNT]
            if rank < 0:
                return float(bins[k, MEAN])
        return float(bins[len(bins) - 1, MEAN])

    def ready(self, arm: int) -> bool:
        return True

    def under(self, arm: int, x: float) -> float:
        bins = self.sketch.bins[arm, : self.sketch.used[arm]]
        split = first_reaching(bins, LEAST, x)
        return excess(count_of(bins[split:]), count_of(bins[:split]), 1 - self.level)

    def over(self, arm: int, x: float) -> float:
        bins = self.sketch.bins[arm, : self.sketch.used[arm]]
        split = first_reaching(bins, GREATEST, x)
        split += 1 if split < len(bins) and bins[split, GREATEST] == x else 0
        return excess(count_of(bins[:split]), count_of(bins[split:]), self.level)

    def snap(self, arm: int, x: float) -> float:
        bins = self.sketch.bins[arm, : self.sketch.used[arm]]
        split = first_reaching(bins, LEAST, x)
        return float(bins[split, LEAST]) if split < len(bins) else math.inf

    def draw(self, arm: int, curves: Curves) -> None:
        _draw(self.sketch.bins[arm, : self.sketch.used[arm]], self.level, arm, curves)

    def support(self) -> tuple[float, float]:
        return self.bottom, self.top


@kernel
def excess(heads: float, tails: float, chance: float) -> float:
    """The log of a mixture of likelihood ratios, each for a coin with greater odds than `chance` gives."""
    mixed, shift = CASH, 1.5 / math.sqrt(chance * (1 - chance))
    for weight in STAKE_WEIGHTS:
        scale = math.log1p((1 - chance) * math.expm1(-shift))
        mixed = log_add(mixed, weight - heads * scale - tails * (scale + shift))
        shift /= math.sqrt(2)
    return mixed


@kernel
def _draw(bins: Floats, level: float, arm: int, curves: Curves) -> None:
    """A pair of nodes for each bin that takes the curve a fair step on from the last pair."""
    n, below, last, before = count_of(bins), 0.0, -math.inf, -math.sqrt(bernoulli_divergence(0.0, level))
    least_step = 0.4 / math.sqrt(n) if curves.fineness == 1 else 1e-5
    for k in range(len(bins)):
        below += bins[k, COUNT]
        share = min(below / n, 1.0)
        root = math.copysign(math.sqrt(bernoulli_divergence(share, level)), share - level)
        if root - last >= max(least_step, abs(root) / (4 * curves.fineness)) or k == len(bins) - 1:
            curves.put(arm, bins[k, LEAST], math.copysign(1.0, before), before * before)
            curves.put(arm, bins[k, GREATEST], math.copysign(1.0, root), root * root)
            last = root
        before = root
