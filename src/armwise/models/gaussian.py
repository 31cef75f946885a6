"""Rewards without bounds."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from armwise.errors import real_number
from armwise.models.independent.assessor import Assessor, new_assessor
from armwise.models.independent.gains import Bell, Spread
from armwise.models.independent.laws import NormalLaw
from armwise.models.independent.posterior import Pool
from armwise.models.model import LARGEST_REWARD, Model, prior_pair
from armwise.numerics.parts import kernel, part

_FEWEST = 20  # scores before an estimated variance is used
_CONSTANT = 2000  # equal scores before an arm is taken to have no noise, rather than rare rewards
_PER_SKEW = 25  # Cochran's rule for the normal approximation: n ≥ 25·skewness²


@part
class Normal(NamedTuple):
    """Gaussian scores. A `noise_variance` of NaN is estimated, for each arm apart."""

    noise_variance: float

    def kl(self, n: float, average: float, squares: float, mean: float) -> float:
        distance = n * (average - mean) ** 2
        if not math.isnan(self.noise_variance):
            return distance / (2 * self.noise_variance)
        return n / 2 * math.log1p(distance / squares) if squares > 0 else 0.0

    def log_mixture(self, n: float, average: float, squares: float, mean: float) -> float:
        """A standard normal mixture over the effect size; for unknown noise, Lai's scale-invariant form of it."""
        distance = n * (average - mean) ** 2
        price = math.log1p(n) / 2
        if not math.isnan(self.noise_variance):
            return distance / (2 * self.noise_variance) * n / (n + 1) - price
        if distance == 0:
            return -price
        return n / 2 * math.log1p(n * distance / ((n + 1) * squares + distance)) - price

    def weight(self, n: float, squares: float) -> float:
        return n * n / squares if math.isnan(self.noise_variance) and squares > 0 else n

    def variance(self, n: float, squares: float, mean: float) -> float:
        """For unknown noise this leaves out the shift's own share, which is small between close arms."""
        return squares / n if math.isnan(self.noise_variance) else self.noise_variance

    def fits(self, n: float, average: float, squares: float, cubes: float) -> bool:
        if not math.isnan(self.noise_variance):
            return n > 0
        if squares <= 1e-14 * n * average * average:  # no more than rounding
            return n >= _CONSTANT
        return n >= _FEWEST and _PER_SKEW * (cubes / squares) ** 2 <= squares

    def support(self) -> tuple[float, float]:
        return -math.inf, math.inf


@part
class NormalPrior(NamedTuple):
    """A `variance` of NaN is a flat prior, and a `noise_variance` of NaN is estimated."""

    centre: float
    variance: float
    noise_variance: float

    def law(self, n: float, average: float, squares: float, pending: float, pool: Pool) -> NormalLaw:
        noise = self.noise(n, average, squares, pool)
        if not math.isnan(self.variance):
            worth = noise / self.variance
            centre = (worth * self.centre + n * average) / (worth + n)
            return NormalLaw(centre, math.sqrt(noise / (worth + n + pending)))
        variance = noise / n if n > 1e-6 else noise + _reach(pool) ** 2
        return NormalLaw(average if n > 1e-6 else pool.middle, math.sqrt(variance / (1 + pending * variance / noise)))

    def noise(self, n: float, average: float, squares: float, pool: Pool) -> float:
        """Unless it is known, each arm is credited with one score as extreme as any arm's, in case those are rare."""
        if not math.isnan(self.noise_variance):
            return self.noise_variance
        if pool.high == pool.low:
            return 1.0 if math.isnan(self.variance) else self.variance
        return (squares + _reach(pool) ** 2) / (n + 1)

    def pooled(self) -> bool:
        return math.isnan(self.variance) or math.isnan(self.noise_variance)


@kernel
def _reach(pool: Pool) -> float:
    return max(pool.high - pool.middle, pool.middle - pool.low, 1e-9 * abs(pool.middle), 1e-100)


@dataclass(frozen=True)
class Gaussian(Model):
    """Rewards with no known bounds: revenue, latency, a log likelihood.

    With `noise_sd`, guarantees cover any noise that is sub-Gaussian with that scale. Without it they are exact for
    Gaussian noise and approximate otherwise, and an arm is not judged until it has 20 rewards and 25 times their
    squared skewness, or 2,000 if they are all the same.

    `prior` is the (mean, standard deviation) of a normal prior on an arm's mean; by default it is flat. Only earning
    uses it.
    """

    noise_sd: float | None = None
    prior: tuple[float, float] | None = None

    appraises = True

    def __str__(self) -> str:
        return "Gaussian()" if self.noise_sd is None else f"Gaussian(noise_sd={self.noise_sd:g})"

    def __post_init__(self) -> None:
        object.__setattr__(self, "prior", prior_pair(self.prior, "(mean, sd)", -LARGEST_REWARD))
        if self.noise_sd is not None:
            noise_sd = real_number("noise_sd", self.noise_sd, above=1 / LARGEST_REWARD, below=LARGEST_REWARD)
            object.__setattr__(self, "noise_sd", noise_sd)

    @property
    def assumption(self) -> str:
        if self.noise_sd is None:
            return "rewards have a steady spread (exact for Gaussian noise, approximate otherwise)"
        return f"the noise is sub-Gaussian with scale {self.noise_sd:g}"

    @property
    def noise_variance(self) -> float:
        return math.nan if self.noise_sd is None else self.noise_sd**2

    @property
    def estimates_noise(self) -> bool:
        return self.noise_sd is None

    def appraiser(self, arms: int, minimize: bool, variance: bool) -> Assessor:
        return new_assessor(arms, Spread() if variance else Bell())

    def family(self, minimize: bool) -> Normal:
        return Normal(self.noise_variance)

    def prior_on_scores(self, minimize: bool) -> NormalPrior:
        mean, sd = self.prior or (0.0, math.nan)
        return NormalPrior(-mean if minimize else mean, sd * sd, self.noise_variance)
