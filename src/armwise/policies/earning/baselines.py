"""Policies that explore blindly."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from armwise.board import Board, Setup
from armwise.errors import real_number
from armwise.models.independent.posterior import Posterior
from armwise.numerics.draws import below, count_true, nth_true
from armwise.numerics.parts import part
from armwise.numerics.state import Floats
from armwise.policies.earning.index import Indexer, indexer
from armwise.policies.policy import Chooser, EarningStrategy, Strategy
from armwise.policies.questions.rota import Everyone, rota


@part
class Lottery(NamedTuple):
    arms: int

    def choose(self, belief: Any, board: Board, rng: np.random.Generator) -> int:
        eligible = count_true(board.eligible)
        board.now.probability, ticket = 1 / eligible, below(eligible, rng)
        return ticket if eligible == self.arms else nth_true(board.eligible, ticket)

    def assigned(self, arm: int, board: Board) -> None:
        pass

    def learned(self, arm: int, belief: Any, board: Board) -> None:
        pass

    def shares(self, belief: Any, board: Board, out: Floats) -> None:
        eligible = count_true(board.eligible)
        for arm in range(self.arms):
            out[arm] = 1 / eligible if board.eligible[arm] else 0.0

    def steady(self, board: Board) -> bool:
        return True


@part
class Average(NamedTuple):
    unused: float = 0.0  # Numba cannot call the methods of an empty tuple

    def level(self, rounds: float) -> float:
        return 1.0

    def value(self, arm: int, pending: float, level: float, posterior: Posterior) -> float:
        if posterior.pulls[arm] > 0:
            return float(posterior.average[arm])
        return posterior.of(arm).mean() if pending > 0 else math.inf

    def reaches(self, arm: int, pending: float, level: float, posterior: Posterior, x: float) -> bool:
        return self.value(arm, pending, level, posterior) >= x


@part
class Dither(NamedTuple):
    epsilon: float
    fading: float  # 0 if epsilon stays as it is
    greedy: Indexer
    lottery: Lottery

    def chance(self, board: Board) -> float:
        return self.epsilon / (1 + self.fading * board.now.rounds)

    def choose(self, belief: Posterior, board: Board, rng: np.random.Generator) -> int:
        if rng.random() < self.chance(board):
            arm = self.lottery.choose(belief, board, rng)
        else:
            arm = self.greedy.choose(belief, board, rng)
        board.now.probability = math.nan  # either branch might have led to it
        return arm

    def assigned(self, arm: int, board: Board) -> None:
        self.greedy.assigned(arm, board)

    def learned(self, arm: int, belief: Posterior, board: Board) -> None:
        self.greedy.learned(arm, belief, board)

    def shares(self, belief: Posterior, board: Board, out: Floats) -> None:
        self.greedy.shares(belief, board, out)
        chance, eligible = self.chance(board), count_true(board.eligible)
        for arm in range(len(out)):
            out[arm] = (1 - chance) * out[arm] + chance / eligible if board.eligible[arm] else 0.0

    def steady(self, board: Board) -> bool:
        return False


@dataclass(frozen=True)
class Uniform(EarningStrategy):
    """Give every eligible arm the same chance, whatever the rewards. For a question, take the arms in turn."""

    name = "uniform"
    split = "shares"

    def objection(self, setup: Setup) -> str | None:
        return super().objection(setup) if setup.earns else Strategy.objection(self, setup)

    def variant(self, setup: Setup) -> Callable[[Any, Setup], Chooser] | None:
        return super().variant(setup) if setup.earns else None

    def build(self, setup: Setup) -> Chooser:
        return Lottery(setup.arms) if setup.earns else rota(Everyone(), setup.arms)


@dataclass(frozen=True)
class EpsilonGreedy(EarningStrategy):
    """With chance `epsilon` choose uniformly; otherwise an arm never asked for, or else the best average.

    With `halved_after` = h, the chance is `epsilon` · h / (h + rounds so far). Arms that tie share the greedy choice.
    """

    epsilon: float = 0.1
    halved_after: float | None = None

    name = "epsilon-greedy"
    split = "shares"

    def __post_init__(self) -> None:
        object.__setattr__(self, "epsilon", real_number("epsilon", self.epsilon, least=0, most=1))
        if self.halved_after is not None:
            object.__setattr__(self, "halved_after", real_number("halved_after", self.halved_after, least=1))

    def build(self, setup: Setup) -> Dither:
        fading = 1 / (self.halved_after or math.inf)
        return Dither(self.epsilon, fading, indexer(Average(), setup.arms, 1.0), Lottery(setup.arms))
