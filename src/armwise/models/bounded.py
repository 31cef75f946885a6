"""Rewards in a known range."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

from armwise.errors import real_number
from armwise.models.independent.assessor import Assessor, new_assessor
from armwise.models.independent.gains import Coin, Spread
from armwise.models.independent.laws import BetaLaw
from armwise.models.independent.posterior import Pool
from armwise.models.model import LARGEST_REWARD, Model, Scale, prior_pair
from armwise.numerics.divergences import bernoulli_divergence, least_growth, log_add, log_beta
from armwise.numerics.parts import part

_STAKES = 10


@part
class UnitInterval(NamedTuple):
    """Scores in [0, 1]. The Bernoulli formulas hold for them all, since 0/1 scores vary the most."""

    binary: bool

    def kl(self, n: float, average: float, squares: float, mean: float) -> float:
        return n * bernoulli_divergence(average, mean) if n > 0 else 0.0

    def log_mixture(self, n: float, average: float, squares: float, mean: float) -> float:
        """The Krichevsky-Trofimov mixture; unless scores are 0/1, averaged with bets that gain from low variance."""
        ones = n * average
        fitted = n * (math.log(2) - bernoulli_divergence(average, 0.5))
        mixed = self.kl(n, average, squares, mean) + fitted + log_beta(ones + 0.5, n - ones + 0.5) - math.log(math.pi)
        if self.binary or math.isinf(mixed):
            return mixed
        if mean == average:
            return mixed - math.log(2)
        room = max(mean if mean < average else 1 - mean, 1e-300)
        stake = (0.9 if mean < average else -0.9) / room
        bets = -math.inf
        for _ in range(_STAKES):
            bets = log_add(bets, least_growth(n, average, squares, stake, mean))
            stake /= 2
        return log_add(mixed, bets - math.log(2 * _STAKES)) - math.log(2)

    def weight(self, n: float, squares: float) -> float:
        return n

    def variance(self, n: float, squares: float, mean: float) -> float:
        return mean * (1 - mean)

    def fits(self, n: float, average: float, squares: float, cubes: float) -> bool:
        return n > 0

    def support(self) -> tuple[float, float]:
        return 0.0, 1.0


@part
class BetaPrior(NamedTuple):
    """A score between 0 and 1 counts as that share of a success, and for more than one trial if scores vary little."""

    a: float
    b: float
    binary: bool

    def law(self, n: float, average: float, squares: float, pending: float, pool: Pool) -> BetaLaw:
        rate, worth = min(max(average, 0.0), 1.0), self.worth(n, average, squares)
        a, b = self.a + worth * n * rate, self.b + worth * n * (1 - rate)
        if pending == 0:
            return BetaLaw(a, b)
        narrowing = 1 + worth * pending / (a + b)
        return BetaLaw(a * narrowing, b * narrowing)

    def worth(self, n: float, average: float, squares: float) -> float:
        """Trials for each score. The arm is credited with one wide deviation, in case those are rare."""
        return 1.0 if self.binary else max((n * average * (1 - average) + 0.5) / (squares + 0.5), 1.0)

    def noise(self, n: float, average: float, squares: float, pool: Pool) -> float:
        mean = self.law(n, average, squares, 0.0, pool).mean()
        return mean * (1 - mean) / self.worth(n, average, squares)

    def pooled(self) -> bool:
        return False


def beta_pair(prior: Any) -> tuple[float, float]:
    a, b = prior_pair(prior, "(a, b)") or (1.0, 1.0)
    real_number("The second of prior=(a, b)", b, above=1e-3)
    return a, b


class Ranged(Model):
    """What `Bounded` and `Bernoulli` share: scores in [0, 1], with a Beta prior."""

    prior: tuple[float, float]

    bounded = True
    appraises = True

    def appraiser(self, arms: int, minimize: bool, variance: bool) -> Assessor:
        return new_assessor(arms, Spread() if variance else Coin())

    def family(self, minimize: bool) -> UnitInterval:
        return UnitInterval(self.binary)

    def prior_on_scores(self, minimize: bool) -> BetaPrior:
        a, b = self.prior[:: -1 if minimize else 1]
        return BetaPrior(a, b, self.binary)

    def scale(self, minimize: bool) -> Scale:
        low, high = self.limits
        return Scale(high, low - high) if minimize else Scale(low, high - low)


@dataclass(frozen=True)
class Bounded(Ranged):
    """Rewards of any distribution between `low` and `high`. A tighter range needs fewer samples.

    `prior` is the (a, b) of a Beta prior on where an arm's mean lies in that range. Only earning uses it.
    """

    low: float = 0.0
    high: float = 1.0
    prior: tuple[float, float] = (1.0, 1.0)

    def __post_init__(self) -> None:
        object.__setattr__(self, "low", real_number("low", self.low, above=-LARGEST_REWARD))
        object.__setattr__(self, "high", real_number("high", self.high, above=self.low, below=LARGEST_REWARD))
        object.__setattr__(self, "prior", beta_pair(self.prior))

    def __str__(self) -> str:
        return f"Bounded({self.low:g}, {self.high:g})"

    @property
    def limits(self) -> tuple[float, float]:
        return self.low, self.high

    @property
    def wanted(self) -> str:
        return f"a number from {self.low:g} to {self.high:g} (set the range with Bounded(low, high), or use Gaussian())"

    @property
    def assumption(self) -> str:
        return f"rewards lie between {self.low:g} and {self.high:g}"

    def allows(self, reward: Any) -> Any:
        return (reward >= self.low) & (reward <= self.high)

    def implied_squares(self, count: int, total: float) -> float:
        """The greatest possible, which is exact for rewards at the two ends and safe for all others."""
        return (self.low + self.high) * total - count * self.low * self.high
