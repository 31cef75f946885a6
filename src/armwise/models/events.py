"""Rewards that are counts or waiting times. Both have a Gamma prior."""

import math
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from armwise.errors import ArmwiseError, real_number
from armwise.models.independent.laws import GammaLaw
from armwise.models.independent.posterior import Pool
from armwise.models.model import LARGEST_REWARD, Model, prior_pair
from armwise.numerics.divergences import log_add
from armwise.numerics.parts import kernel, part

_SHAPES = (1.0, 50.0, 2500.0)  # of the Gamma priors behind intervals and verdicts: for gaps near 100%, 14% and 2%
_TINY = 1e-100


@kernel
def _gamma_mixture(events: float, expected: float) -> float:
    """At most the log likelihood ratio, averaged over priors centred on the rate at which so many are `expected`.

    Stirling's bounds put each in a form that is least where the two are equal, and keeps its digits for any count.
    """
    mixed = -math.inf
    for shape in _SHAPES:
        ratio = (shape + min(expected, 1e200)) / (shape + events)
        price = math.log1p(events / shape) / 2 + 1 / (12 * shape)
        mixed = log_add(mixed, (shape + events) * (ratio - 1 - math.log(ratio)) - price)
    return mixed - math.log(len(_SHAPES))


@part
class Positive(NamedTuple):
    """Poisson scores or, if `waiting`, exponential ones; negated if `sign` is −1."""

    sign: float
    waiting: bool

    def kl(self, n: float, average: float, squares: float, mean: float) -> float:
        x, m = max(self.sign * average, 0.0), self.sign * mean
        if n == 0 or x == m:
            return 0.0
        if m <= 0:
            return math.inf
        if self.waiting:
            ratio = max(x, _TINY) / m
            return n * max(ratio - 1 - math.log(max(ratio, 1e-300)), 0.0)
        return n * max(m - x + (x * (math.log(x) - math.log(m)) if x > 0 else 0.0), 0.0)

    def log_mixture(self, n: float, average: float, squares: float, mean: float) -> float:
        if n == 0:
            return 0.0
        x, m = max(self.sign * average, 0.0), self.sign * mean
        if m <= 0 < x:
            return math.inf
        if self.waiting:
            return _gamma_mixture(n, n * x / m if m > 0 else n)
        return _gamma_mixture(n * x, n * max(m, 0.0))

    def weight(self, n: float, squares: float) -> float:
        return n

    def variance(self, n: float, squares: float, mean: float) -> float:
        return mean * mean if self.waiting else abs(mean)

    def fits(self, n: float, average: float, squares: float, cubes: float) -> bool:
        return n > 0

    def support(self) -> tuple[float, float]:
        return (0.0, math.inf) if self.sign > 0 else (-math.inf, 0.0)


@part
class GammaPrior(NamedTuple):
    """On the rate of events. A `shape` of NaN stands for a vague prior that leans to optimism."""

    shape: float
    rate: float
    sign: float
    waiting: bool

    def law(self, n: float, average: float, squares: float, pending: float, pool: Pool) -> GammaLaw:
        shape, rate, total = self.shape, self.rate, n * max(self.sign * average, 0.0)
        if self.pooled():
            typical = max(self.sign * pool.middle, _TINY)
            if self.waiting:
                shape, rate = 2.5, typical * (3.0 if self.sign > 0 else 0.1 if n > 0 else 1.0)
            else:
                shape, rate = 1.0, 1 / (1 + 2 * typical) if self.sign > 0 or n == 0 else 1.0
        if self.waiting:
            narrowing = 1 + pending / (shape + n - 1)
            return GammaLaw(shape + n + pending, (rate + total) * narrowing, self.sign, True)
        narrowing = 1 + pending / (rate + n)
        return GammaLaw((shape + total) * narrowing, rate + n + pending, self.sign, False)

    def noise(self, n: float, average: float, squares: float, pool: Pool) -> float:
        mean = self.law(n, average, squares, 0.0, pool).mean()
        return mean * mean if self.waiting else abs(mean)

    def pooled(self) -> bool:
        return math.isnan(self.shape)


@dataclass(frozen=True)
class _Events(Model):
    prior: tuple[float, float] | None = None

    limits = (0.0, LARGEST_REWARD)
    waiting: ClassVar[bool] = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "prior", prior_pair(self.prior, "(shape, rate)"))

    def family(self, minimize: bool) -> Positive:
        return Positive(-1.0 if minimize else 1.0, self.waiting)

    def prior_on_scores(self, minimize: bool) -> GammaPrior:
        return GammaPrior(*(self.prior or (math.nan, math.nan)), *self.family(minimize))


@dataclass(frozen=True)
class Poisson(_Events):
    """Counts of events: visits, purchases, errors. `prior` is the (shape, rate) of a Gamma prior on an arm's mean."""

    wanted = "a whole number, 0 or more"
    assumption = "rewards are Poisson counts"

    def allows(self, reward: Any) -> Any:
        return (reward >= 0) & (reward <= 2**53) & (reward == np.floor(reward))

    def implied_squares(self, count: int, total: float) -> float:
        """Verdicts use the total alone, so the model's own value will do."""
        if total != round(total):
            raise ArmwiseError(f"A total of counts is a whole number, not {total!r}. Give the sum, not the mean.")
        return total * total / max(count, 1) + total


@dataclass(frozen=True)
class Exponential(_Events):
    """Waiting times. `prior` is the (shape, rate) of a Gamma prior on 1 / mean, with a shape above 2."""

    waiting = True
    wanted = f"a number from 0 to {LARGEST_REWARD:g}"
    assumption = "rewards are exponential waiting times"

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.prior is not None:
            real_number("For the mean to have a variance, the prior's shape", self.prior[0], above=2)

    def allows(self, reward: Any) -> Any:
        return (reward >= 0) & (reward <= LARGEST_REWARD)

    def implied_squares(self, count: int, total: float) -> float:
        """Verdicts use the total alone, so the model's own value will do."""
        return 2 * total * total / max(count, 1)
