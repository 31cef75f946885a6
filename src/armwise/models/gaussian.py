"""Rewards without bounds."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from armwise.errors import real_number
from armwise.models.model import LARGEST_REWARD, Model
from armwise.numerics.parts import part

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

    def fits(self, n: float, average: float, squares: float, cubes: float) -> bool:
        if not math.isnan(self.noise_variance):
            return n > 0
        if squares <= 1e-14 * n * average * average:  # no more than rounding
            return n >= _CONSTANT
        return n >= _FEWEST and _PER_SKEW * (cubes / squares) ** 2 <= squares

    def support(self) -> tuple[float, float]:
        return -math.inf, math.inf


@dataclass(frozen=True)
class Gaussian(Model):
    """Rewards with no known bounds: revenue, latency, a log likelihood.

    With `noise_sd`, guarantees cover any noise that is sub-Gaussian with that scale. Without it they are exact for
    Gaussian noise and approximate otherwise, and an arm is not judged until it has 20 rewards and 25 times their
    squared skewness, or 2,000 if they are all the same.
    """

    noise_sd: float | None = None

    wanted = f"a finite number, at most {LARGEST_REWARD:g} in size"

    def __post_init__(self) -> None:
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

    def family(self, minimize: bool) -> Normal:
        return Normal(self.noise_variance)
