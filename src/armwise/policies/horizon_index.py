"""The index that weighs what an arm may yet turn out to be by the time that is left to use it."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from armwise.board import Setup
from armwise.errors import real_number
from armwise.models.laws import Law
from armwise.models.posterior import Posterior
from armwise.numerics.parts import kernel, part
from armwise.policies.index import Indexer, indexer
from armwise.policies.policy import EarningStrategy

_HEADROOM = 1.15


@kernel
def retirement_value(law: Law, level: float) -> float:
    """The λ with λ = E θ + level · E[(θ − λ)⁺]: the sure reward worth as much as one pull that reveals θ."""
    mean, sd = law.mean(), law.sd()
    if level <= 0:
        return mean
    low, high = 0.0, math.inf
    bonus = sd * min(0.4 * level, math.sqrt(math.log1p(level)))
    for _ in range(100):
        excess, tail = law.excess(mean + bonus)
        # Newton's method on ln(level · excess / bonus), which is nearly straight, inside a bracket.
        miss = math.log(level * excess / bonus) if excess > 1e-290 else -math.inf
        low, high = (bonus, high) if miss > 0 else (low, bonus)
        step = miss / (tail / excess + 1 / bonus) if excess > 1e-290 else -math.inf
        if abs(step) < 1e-5 * bonus:
            return mean + bonus + step
        bonus = bonus + step if low < bonus + step < high else (low + high) / 2
    return mean + bonus


@part
class Retirement(NamedTuple):
    """The level is `weight` times the rounds left. Without a horizon, or past it, it is `pace`·(rounds + `start`)."""

    horizon: float  # 0 if there is none
    weight: float
    pace: float
    start: float
    most: float

    def level(self, rounds: float) -> float:
        left = self.horizon - rounds - 1
        return min(self.weight * left if left >= 0 else self.pace * (rounds + self.start), self.most)

    def value(self, arm: int, pending: float, level: float, posterior: Posterior) -> float:
        return retirement_value(posterior.of(arm, pending), level)

    def reaches(self, arm: int, pending: float, level: float, posterior: Posterior, x: float) -> bool:
        law = posterior.of(arm, pending)
        return law.mean() >= x or law.mean() + level * law.excess(x)[0] >= x


@dataclass(frozen=True)
class HorizonIndex(EarningStrategy):
    """Choose the highest λ that solves λ = E θ + weight · (rounds left) · E[(θ − λ)⁺].

    At a weight of 1 this is the optimistic Gittins index for a finite horizon, which overrates a pull by letting it
    reveal θ. Without a horizon the rounds left grow with those gone, so no arm is given up for good. Pending asks
    narrow an arm's posterior as if they had returned its mean, which spreads a batch over the arms.
    """

    weight: float = 0.5

    name = "horizon-index"
    split = "chance of best"

    def __post_init__(self) -> None:
        object.__setattr__(self, "weight", real_number("weight", self.weight, above=0, below=1e6))

    def build(self, setup: Setup) -> Indexer:
        goal = setup.earn
        most = math.inf if goal.discount is None else self.weight * goal.discount / (1 - goal.discount)
        pace = self.weight if goal.discount is None else math.inf
        return indexer(Retirement(float(goal.horizon or 0), self.weight, pace, 100.0, most), setup.arms, _HEADROOM)
