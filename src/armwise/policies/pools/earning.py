"""Earn from a pool, by drawing more of its candidates as time passes."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from armwise.board import Board, Setup
from armwise.errors import real_number
from armwise.models.independent.posterior import Posterior
from armwise.numerics.factor import fill
from armwise.numerics.parts import part
from armwise.numerics.state import Floats, scalars
from armwise.policies.earning.bounds import presumed
from armwise.policies.policy import EarningStrategy

_MOST = 4096  # candidates, which the default growth reaches after 17 million decisions


class Prefix:
    opened: int
    paused_until: int  # the id before which the pool is not asked for more
    at_hand: int  # the candidates that it had given by then


@part
class Grower(NamedTuple):
    growth: float
    boldness: float
    prefix: Prefix

    def choose(self, posterior: Posterior, board: Board, rng: np.random.Generator) -> int:
        return self.best(posterior, board)

    def best(self, posterior: Posterior, board: Board) -> int:
        opened, t = self.prefix.opened, board.now.rounds + 1
        most = self.prefix.at_hand if board.now.asked < self.prefix.paused_until else len(board.pending)
        if opened < min(t**self.growth, most):
            return opened
        found, highest = 0, -math.inf
        for arm in range(opened):
            if posterior.pulls[arm] + board.pending[arm] == 0:
                return arm
            n, index = presumed(arm, board.pending[arm], posterior)
            if t > opened * n:
                index += self.boldness * math.sqrt(posterior.noise(arm) * math.log(t / (opened * n)) / n)
            if index > highest:
                found, highest = arm, index
        return found

    def pause(self, at_hand: int, until: int) -> None:
        self.prefix.at_hand, self.prefix.paused_until = at_hand, until

    def assigned(self, arm: int, board: Board) -> None:
        self.prefix.opened = max(self.prefix.opened, arm + 1)

    def learned(self, arm: int, posterior: Posterior, board: Board) -> None:
        pass

    def shares(self, posterior: Posterior, board: Board, out: Floats) -> None:
        fill(out, 0.0)
        out[self.best(posterior, board)] = 1.0

    def steady(self, board: Board) -> bool:
        return False


@dataclass(frozen=True)
class PoolMOSS(EarningStrategy):
    """After t decisions have K = t ** `growth` candidates, and play the highest x̄ + b σ √(max(ln(t / (K n)), 0) / n).

    b is `boldness`, and σ the model's estimate of the candidate's noise. It follows Roy Chaudhuri and Kalyanakrishnan's
    (2018) QRM2, which has a growth of 0.347 and MOSS's b = 2, but keeps its rewards where that starts again. The
    defaults are by measurement, and no bound on regret is claimed.
    """

    growth: float = 0.5
    boldness: float = 1.0

    name = "pool-moss"
    pools = True

    def __post_init__(self) -> None:
        object.__setattr__(self, "growth", real_number("growth", self.growth, above=0, below=1))
        object.__setattr__(self, "boldness", real_number("boldness", self.boldness, least=0, most=100))

    def objection(self, setup: Setup) -> str | None:
        return super().objection(setup) or (None if setup.scene.pooled else "earns from a Pool")

    def slots(self, goal: Any, size: int | None) -> int:
        wanted = _MOST if goal.horizon is None else math.ceil(goal.horizon**self.growth)
        return max(min(wanted, _MOST, size or _MOST), 2)

    def reach(self, decisions: int) -> float:
        return float(decisions**self.growth) + 1e-9  # machine code may round the power otherwise

    def build(self, setup: Setup) -> Grower:
        return Grower(self.growth, self.boldness, scalars(Prefix))
