"""Upper bounds that are read off the posterior."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from armwise.board import Setup
from armwise.errors import ArmwiseError, real_number
from armwise.models.gaussian import Gaussian
from armwise.models.independent.posterior import Posterior
from armwise.numerics.parts import part
from armwise.policies.earning.bounds import HEADROOM, Clock, clock
from armwise.policies.earning.index import Indexer, indexer
from armwise.policies.policy import EarningStrategy


@part
class Quantile(NamedTuple):
    """The index has exp(−level) of the posterior above it."""

    clock: Clock

    def level(self, rounds: float) -> float:
        return self.clock.level(rounds)

    def value(self, arm: int, pending: float, level: float, posterior: Posterior) -> float:
        return posterior.of(arm, pending).quantile(min(-math.expm1(-level), 1 - 1e-16))

    def reaches(self, arm: int, pending: float, level: float, posterior: Posterior, x: float) -> bool:
        law, mass = posterior.of(arm, pending), math.exp(-level)
        margin = (law.mean() - x) / law.sd()
        if margin > 0 and margin * margin * (1 - mass) >= mass:  # Cantelli's inequality
            return True
        return law.tail(x) >= mass


@part
class Deviations(NamedTuple):
    """The index is √level standard deviations above the posterior's mean."""

    clock: Clock

    def level(self, rounds: float) -> float:
        return self.clock.level(rounds)

    def value(self, arm: int, pending: float, level: float, posterior: Posterior) -> float:
        law = posterior.of(arm, pending)
        return law.mean() + math.sqrt(level) * law.sd()

    def reaches(self, arm: int, pending: float, level: float, posterior: Posterior, x: float) -> bool:
        return self.value(arm, pending, level, posterior) >= x


@dataclass(frozen=True)
class BayesUCB(EarningStrategy):
    """Choose the highest posterior quantile of order 1 − 1/t (Kaufmann, Cappé and Garivier 2012)."""

    name = "bayes-ucb"

    def build(self, setup: Setup) -> Indexer:
        return indexer(Quantile(clock(setup)), setup.arms, 1.08)


@dataclass(frozen=True)
class GPUCB(EarningStrategy):
    """Choose the highest posterior mean + √β · sd, with β = 2 ln(K t² π² / (6 `delta`)) (Srinivas et al. 2010).

    It assumes a Gaussian posterior. With `tuned`, β is `tuned` · ln t instead. Russo and Van Roy (2018) take 0.9 for
    ten standard normal arms, which earns far more and has no guarantee.
    """

    delta: float = 1.0
    tuned: float | None = None

    name = "gp-ucb"

    def __post_init__(self) -> None:
        object.__setattr__(self, "delta", real_number("delta", self.delta, above=0, most=1))
        if self.tuned is not None:
            object.__setattr__(self, "tuned", real_number("tuned", self.tuned, above=0, below=1e6))
            if self.delta != 1:
                raise ArmwiseError(f"With tuned={self.tuned:g}, delta={self.delta:g} would be ignored. Give only one.")

    def misfit(self, setup: Setup) -> str | None:
        return None if isinstance(setup.model, Gaussian) else "needs Gaussian rewards"

    def beta(self, setup: Setup) -> Clock:
        offset = 2 * (math.log(setup.arms * math.pi**2 / 6) - math.log(self.delta))
        return clock(setup, 4.0, offset) if self.tuned is None else clock(setup, self.tuned)

    def build(self, setup: Setup) -> Indexer:
        return indexer(Deviations(self.beta(setup)), setup.arms, HEADROOM)
