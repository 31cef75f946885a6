"""The highest mean that an arm's rewards leave plausible, by the divergence of the model's own family."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from armwise.board import Setup
from armwise.errors import real_number
from armwise.models.events import Positive
from armwise.models.independent.posterior import Posterior
from armwise.numerics.divergences import bernoulli_divergence
from armwise.numerics.kl_bounds import kl_upper, log_ratio
from armwise.numerics.parts import part
from armwise.policies.earning.bounds import HEADROOM, Clock, clock, presumed
from armwise.policies.earning.index import Indexer, IndexRule, indexer
from armwise.policies.earning.ucb import Hoeffding
from armwise.policies.policy import EarningStrategy


@part
class RateBound(NamedTuple):
    clock: Clock

    def level(self, rounds: float) -> float:
        return self.clock.level(rounds)

    def value(self, arm: int, pending: float, level: float, posterior: Posterior) -> float:
        n, average = presumed(arm, pending, posterior)
        return kl_upper(average, level / n) if n > 0 else math.inf

    def reaches(self, arm: int, pending: float, level: float, posterior: Posterior, x: float) -> bool:
        n, average = presumed(arm, pending, posterior)
        if n == 0 or x <= average:
            return True
        if x >= 1:
            return self.value(arm, pending, level, posterior) >= x
        # The divergence is at most χ², which needs no logarithm.
        return n * (x - average) ** 2 <= level * x * (1 - x) or n * bernoulli_divergence(average, x) <= level


@part
class EventBound(NamedTuple):
    """Both families' divergences depend on the ratio of two means, through eʸ − 1 − y."""

    clock: Clock
    family: Positive

    def level(self, rounds: float) -> float:
        return self.clock.level(rounds)

    def value(self, arm: int, pending: float, level: float, posterior: Posterior) -> float:
        n, average = presumed(arm, pending, posterior)
        if n == 0:
            return math.inf
        rising = self.family.sign > 0
        if self.family.waiting:
            return average * math.exp(min(-log_ratio(level / n, not rising), 300.0))
        if abs(average) < 1e-200:
            return level / n if rising else 0.0
        return average * math.exp(log_ratio(level / n / abs(average), rising))

    def reaches(self, arm: int, pending: float, level: float, posterior: Posterior, x: float) -> bool:
        return presumed(arm, pending, posterior)[1] >= x or self.value(arm, pending, level, posterior) >= x


@dataclass(frozen=True)
class KLUCB(EarningStrategy):
    """Choose the highest mean m with n · KL(average, m) ≤ `exploration` · ln t (Garivier and Cappé 2011).

    KL is the divergence of the model's family. Bounded rewards use Bernoulli's, which holds for them all, and Gaussian
    noise that is not given is estimated.
    """

    exploration: float = 1.0

    name = "kl-ucb"

    def __post_init__(self) -> None:
        object.__setattr__(self, "exploration", real_number("exploration", self.exploration, above=0, below=1e6))

    def build(self, setup: Setup) -> Indexer:
        return indexer(self._rule(setup), setup.arms, HEADROOM)

    def _rule(self, setup: Setup) -> IndexRule:
        if setup.model.bounded:
            return RateBound(clock(setup, self.exploration))
        if isinstance(family := setup.model.family(setup.goal.minimize), Positive):
            return EventBound(clock(setup, self.exploration), family)
        return Hoeffding(clock(setup, 2 * self.exploration), setup.model.noise_variance)
