"""Upper confidence bounds of the form average + width. An arm that was never asked for comes first."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from armwise.board import Setup
from armwise.errors import real_number
from armwise.models.independent.posterior import Posterior
from armwise.numerics.parts import part
from armwise.policies.earning.bounds import HEADROOM, Clock, clock, known_spread, memory, presumed, spread, sub_gaussian
from armwise.policies.earning.index import Indexer, indexer
from armwise.policies.earning.lines import root_indexer
from armwise.policies.policy import Chooser, EarningStrategy


@part
class Hoeffding(NamedTuple):
    """The width is √(level · variance / n)."""

    clock: Clock
    variance: float

    def level(self, rounds: float) -> float:
        return self.clock.level(rounds)

    def value(self, arm: int, pending: float, level: float, posterior: Posterior) -> float:
        n, average = presumed(arm, pending, posterior)
        return average + math.sqrt(level * spread(arm, self.variance, posterior) / n) if n > 0 else math.inf

    def reaches(self, arm: int, pending: float, level: float, posterior: Posterior, x: float) -> bool:
        return self.value(arm, pending, level, posterior) >= x


@part
class Tuned(NamedTuple):
    clock: Clock

    def level(self, rounds: float) -> float:
        return self.clock.level(rounds)

    def value(self, arm: int, pending: float, level: float, posterior: Posterior) -> float:
        n, average = presumed(arm, pending, posterior)
        if n == 0:
            return math.inf
        heard = posterior.pulls[arm]
        variance = posterior.moments.squares[arm] / heard if heard > 0 else 0.25
        return average + math.sqrt(min(0.25, variance + math.sqrt(2 * level / n)) * level / n)

    def reaches(self, arm: int, pending: float, level: float, posterior: Posterior, x: float) -> bool:
        return self.value(arm, pending, level, posterior) >= x


@part
class SelfNormalised(NamedTuple):
    price: float  # 1 + 2 ln(K / δ)
    variance: float

    def level(self, rounds: float) -> float:
        return self.price

    def value(self, arm: int, pending: float, level: float, posterior: Posterior) -> float:
        n, average = presumed(arm, pending, posterior)
        if n == 0:
            return math.inf
        return average + math.sqrt(spread(arm, self.variance, posterior) * (1 + n) * (level + math.log(1 + n))) / n

    def reaches(self, arm: int, pending: float, level: float, posterior: Posterior, x: float) -> bool:
        return self.value(arm, pending, level, posterior) >= x


@part
class Minimax(NamedTuple):
    """The level is an arm's even share of the rounds."""

    horizon: float  # 0 if there is none
    memory: float
    arms: int
    variance: float

    def level(self, rounds: float) -> float:
        return min(max(self.horizon, rounds + 1), self.memory) / self.arms

    def value(self, arm: int, pending: float, level: float, posterior: Posterior) -> float:
        n, average = presumed(arm, pending, posterior)
        if n == 0:
            return math.inf
        if n >= level:
            return average
        return average + math.sqrt(4 * spread(arm, self.variance, posterior) * math.log(level / n) / n)

    def reaches(self, arm: int, pending: float, level: float, posterior: Posterior, x: float) -> bool:
        return self.value(arm, pending, level, posterior) >= x


class _SubGaussian(EarningStrategy):
    """σ is half the range of bounded rewards, or the noise's standard deviation, estimated if it is not given."""

    def misfit(self, setup: Setup) -> str | None:
        return None if sub_gaussian(setup) else "needs bounded or Gaussian rewards"


@dataclass(frozen=True)
class UCB1(_SubGaussian):
    """Choose the highest average + 2σ √(`exploration` · ln t / n) (Auer, Cesa-Bianchi and Fischer 2002).

    It assumes σ-sub-Gaussian rewards. On [0, 1], 2σ is 1.
    """

    exploration: float = 2.0

    name = "ucb1"

    def __post_init__(self) -> None:
        object.__setattr__(self, "exploration", real_number("exploration", self.exploration, above=0, below=1e6))

    def build(self, setup: Setup) -> Chooser:
        return root_indexer(Hoeffding(clock(setup, 4 * self.exploration), known_spread(setup)), setup, HEADROOM)


@dataclass(frozen=True)
class UCBTuned(EarningStrategy):
    """Choose the highest average + √(min(¼, V) ln t / n) (Auer, Cesa-Bianchi and Fischer 2002).

    V is the sample variance + √(2 ln t / n), on rewards scaled to [0, 1]. It has no proven bound on regret.
    """

    name = "ucb-tuned"

    def misfit(self, setup: Setup) -> str | None:
        return None if setup.model.bounded else "needs rewards with bounds"

    def build(self, setup: Setup) -> Indexer:
        return indexer(Tuned(clock(setup)), setup.arms, HEADROOM)


@dataclass(frozen=True)
class UCBDelta(_SubGaussian):
    """Choose the highest average + σ √((1 + n) / n² · (1 + 2 ln(K √(1 + n) / `delta`))).

    From Abbasi-Yadkori, Pál and Szepesvári (2011). If rewards are σ-sub-Gaussian for a known σ, then with chance
    1 − `delta` every bound holds at all times, and regret stays below a constant.
    """

    delta: float = 0.05

    name = "ucb-delta"

    def __post_init__(self) -> None:
        object.__setattr__(self, "delta", real_number("delta", self.delta, above=0, below=1))

    def build(self, setup: Setup) -> Indexer:
        price = 1 + 2 * (math.log(setup.arms) - math.log(self.delta))
        return indexer(SelfNormalised(price, known_spread(setup)), setup.arms, 1.0)


@dataclass(frozen=True)
class MOSS(_SubGaussian):
    """Choose the highest average + 2σ √(max(ln(T / (K n)), 0) / n) (Audibert and Bubeck 2009).

    It assumes σ-sub-Gaussian rewards. Without a horizon T, or past it, the round t stands in for it.
    """

    name = "moss"

    def build(self, setup: Setup) -> Indexer:
        horizon = setup.earn.horizon
        rule = Minimax(float(horizon or 0), memory(setup), setup.arms, known_spread(setup))
        return indexer(rule, setup.arms, 1.0001 if horizon else 1.1)
