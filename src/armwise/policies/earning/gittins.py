"""The Gittins index, and its optimistic one-step form."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from armwise.board import Setup
from armwise.errors import real_number
from armwise.models.gaussian import Gaussian
from armwise.models.independent.posterior import Posterior
from armwise.numerics import gittins
from armwise.numerics.compilation import call
from armwise.numerics.parts import part
from armwise.numerics.state import Floats
from armwise.policies.earning.bounds import memory
from armwise.policies.earning.horizon_index import retirement_value
from armwise.policies.earning.index import Indexer, indexer
from armwise.policies.policy import EarningStrategy

_USUAL_DISCOUNT = 0.99
_REMEMBERED = 1021  # a prime


@part
class BetaGittins(NamedTuple):
    discount: float
    workspace: Floats
    known: Floats  # rows of (a, b, index), placed by a hash: arms pass through the same few states

    def level(self, rounds: float) -> float:
        return 1.0

    def value(self, arm: int, pending: float, level: float, posterior: Posterior) -> float:
        law: Any = posterior.of(arm, pending)  # a BetaLaw
        row = self.known[int((law.a * 7919.37 + law.b * 104729.71) % _REMEMBERED)]
        if row[0] != law.a or row[1] != law.b:
            row[0], row[1], row[2] = law.a, law.b, gittins.beta_index(law.a, law.b, self.discount, self.workspace)
        return float(row[2])

    def reaches(self, arm: int, pending: float, level: float, posterior: Posterior, x: float) -> bool:
        return posterior.of(arm, pending).mean() >= x or self.value(arm, pending, level, posterior) >= x


@part
class NormalGittins(NamedTuple):
    table: Floats

    def level(self, rounds: float) -> float:
        return 1.0

    def value(self, arm: int, pending: float, level: float, posterior: Posterior) -> float:
        law = posterior.of(arm, pending)
        return gittins.normal_index(law.mean(), law.sd(), posterior.noise(arm), self.table)

    def reaches(self, arm: int, pending: float, level: float, posterior: Posterior, x: float) -> bool:
        return posterior.of(arm, pending).mean() >= x or self.value(arm, pending, level, posterior) >= x


@part
class Optimistic(NamedTuple):
    """The level is γ / (1 − γ)."""

    offset: float
    most: float

    def level(self, rounds: float) -> float:
        return min(rounds + self.offset, self.most)

    def value(self, arm: int, pending: float, level: float, posterior: Posterior) -> float:
        return retirement_value(posterior.of(arm, pending), level)

    def reaches(self, arm: int, pending: float, level: float, posterior: Posterior, x: float) -> bool:
        law = posterior.of(arm, pending)
        return law.mean() >= x or law.mean() + level * law.excess(x)[0] >= x


@dataclass(frozen=True)
class Gittins(EarningStrategy):
    """Choose the highest Gittins index, which earns the most discounted reward under the prior (Gittins 1979).

    It needs Bernoulli rewards or known Gaussian noise. `discount` is at most 0.999; by default it is the goal's, or
    else 0.99. Like any policy that is best under a discount, it can settle on a worse arm for good.
    """

    discount: float | None = None

    name = "gittins"

    def __post_init__(self) -> None:
        if self.discount is not None:
            discount = real_number("discount", self.discount, above=0, most=gittins.MOST_DISCOUNT)
            object.__setattr__(self, "discount", discount)

    def beta_index(self, a: float, b: float) -> float:
        """The index of an arm with 0/1 rewards whose rate has a Beta(a, b) distribution."""
        a, b = real_number("a", a, above=1e-9, below=1e15), real_number("b", b, above=1e-9, below=1e15)
        discount = self.discount or _USUAL_DISCOUNT
        return call(gittins.beta_index, a, b, discount, gittins.beta_workspace(discount))

    def normal_index(self, mean: float, sd: float, noise_sd: float = 1.0) -> float:
        """The index of an arm with Gaussian noise whose mean has a normal distribution."""
        mean, sd = real_number("mean", mean), real_number("sd", sd, above=1e-75, below=1e75)
        noise_sd = real_number("noise_sd", noise_sd, above=1e-75, below=1e75)
        return gittins.normal_index(mean, sd, noise_sd**2, gittins.normal_table(self.discount or _USUAL_DISCOUNT))

    def misfit(self, setup: Setup) -> str | None:
        if not (setup.model.binary or (isinstance(setup.model, Gaussian) and setup.model.noise_sd)):
            return "needs Bernoulli() or Gaussian(noise_sd=...)"
        if (discount := self._discount(setup)) > gittins.MOST_DISCOUNT:
            return f"takes discounts up to {gittins.MOST_DISCOUNT}, not {discount}"
        return None

    def build(self, setup: Setup) -> Indexer:
        discount = self._discount(setup)
        if not setup.model.binary:
            return indexer(NormalGittins(gittins.normal_table(discount)), setup.arms, 1.0)
        rule = BetaGittins(discount, gittins.beta_workspace(discount), np.zeros((_REMEMBERED, 3)))
        return indexer(rule, setup.arms, 1.0)

    def _discount(self, setup: Setup) -> float:
        return self.discount or setup.earn.discount or _USUAL_DISCOUNT


@dataclass(frozen=True)
class OptimisticGittins(EarningStrategy):
    """Choose the highest λ that solves λ = E θ + γ E[(λ − θ)⁺] (Gutin and Farias 2016).

    This is the Gittins index if one pull revealed the arm's mean θ. γ is the goal's discount if it has one, and
    otherwise 1 − 1 / (t + `offset`).
    """

    offset: float = 100.0

    name = "optimistic-gittins"

    def __post_init__(self) -> None:
        object.__setattr__(self, "offset", real_number("offset", self.offset, above=0, below=1e15))

    def build(self, setup: Setup) -> Indexer:
        if discount := setup.earn.discount:
            return indexer(Optimistic(math.inf, discount / (1 - discount)), setup.arms, 1.0)
        return indexer(Optimistic(self.offset, self.offset + memory(setup)), setup.arms, 1.2)
