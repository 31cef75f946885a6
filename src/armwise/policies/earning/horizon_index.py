"""The index that weighs what an arm may yet turn out to be by the time that is left to use it."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from armwise.board import Board, Setup
from armwise.errors import real_number
from armwise.models.independent.laws import Law
from armwise.models.independent.posterior import Posterior
from armwise.numerics.parts import kernel, part
from armwise.numerics.state import Floats
from armwise.policies.earning.batching import Batcher, batcher, counted
from armwise.policies.earning.index import indexer
from armwise.policies.earning.thompson import Sampler, new_sampler
from armwise.policies.policy import EarningStrategy

_HEADROOM = 1.1
_START = 200.0  # rounds that an experiment without a horizon is credited with at first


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
    decay: float

    def level(self, rounds: float) -> float:
        left = self.horizon - rounds - 1
        return min(self.weight * left if left >= 0 else self.pace * (rounds + self.start), self.most)

    def value(self, arm: int, pending: float, level: float, posterior: Posterior) -> float:
        law = posterior.of(arm, counted(arm, pending, posterior))
        return retirement_value(law, level * self.revealed(law.sd() ** 2 / posterior.noise(arm)))

    def reaches(self, arm: int, pending: float, level: float, posterior: Posterior, x: float) -> bool:
        law = posterior.of(arm, counted(arm, pending, posterior))
        if law.mean() >= x:
            return True
        return law.mean() + level * self.revealed(law.sd() ** 2 / posterior.noise(arm)) * law.excess(x)[0] >= x

    def revealed(self, doubt: float) -> float:
        """r, where `doubt` is the posterior variance over the noise variance."""
        return math.pow(min(doubt, 1.0), self.decay)


@part
class Wary(NamedTuple):
    """The index while rewards come roughly in order, and Thompson sampling while many have been overtaken."""

    index_policy: Batcher
    sampler: Sampler

    def steady(self, board: Board) -> bool:
        overtaken = board.now.newest - board.now.heard
        return overtaken > len(board.pending) and overtaken * overtaken > board.now.heard

    def choose(self, belief: Posterior, board: Board, rng: np.random.Generator) -> int:
        if self.steady(board):
            return self.sampler.choose(belief, board, rng)
        return self.index_policy.choose(belief, board, rng)

    def assigned(self, arm: int, board: Board) -> None:
        self.index_policy.assigned(arm, board)

    def learned(self, arm: int, belief: Posterior, board: Board) -> None:
        self.index_policy.learned(arm, belief, board)
        if self.steady(board):
            self.sampler.learned(arm, belief, board)
        else:
            self.sampler.cut.leader = -1  # it starts afresh when it is next needed

    def shares(self, belief: Posterior, board: Board, out: Floats) -> None:
        if self.steady(board):
            self.sampler.shares(belief, board, out)
        else:
            self.index_policy.shares(belief, board, out)


@dataclass(frozen=True)
class HorizonIndex(EarningStrategy):
    """Choose the highest λ that solves λ = E θ + weight · (rounds left) · r · E[(θ − λ)⁺]. It is "auto" for `Earn`.

    With r = 1 this is an optimistic Gittins index for a finite horizon, which lets one pull reveal θ. Here r is
    (posterior variance / noise variance) ** `decay`, since a pull reveals less of an arm that is known well. Without a
    horizon the rounds left grow with those gone, so no arm is given up for good.

    Pending asks narrow an arm's posterior as if they had returned its mean, which spreads a batch over the arms. While
    rewards arrive far out of order, the early ones may flatter whichever arm is in use, so it samples as Thompson does.
    """

    weight: float = 2.5
    decay: float = 0.8

    name = "horizon-index"
    split = "chance of best"

    def __post_init__(self) -> None:
        object.__setattr__(self, "weight", real_number("weight", self.weight, above=0, below=1e6))
        object.__setattr__(self, "decay", real_number("decay", self.decay, least=0, below=2))

    def rule(self, setup: Setup) -> Retirement:
        goal = setup.earn
        most = math.inf if goal.discount is None else self.weight * goal.discount / (1 - goal.discount)
        pace = 1.5 * self.weight if goal.discount is None else math.inf
        if goal.half_life is not None:  # what is learned now serves only until it is forgotten
            most = min(most, 2 * self.weight * goal.half_life)
        return Retirement(float(goal.horizon or 0), self.weight, pace, _START, most, self.decay)

    def build(self, setup: Setup) -> Wary:
        rule = self.rule(setup)
        return Wary(batcher(indexer(rule, setup.arms, _HEADROOM), rule.horizon), new_sampler(setup.arms))
