"""Policies that draw θ, for arms with features."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from armwise.board import Board, Setup
from armwise.errors import whole_number
from armwise.models.features.cone import Cone, new_cone
from armwise.models.features.contest import MOST_DRAWS, Contest, new_contest
from armwise.models.features.rows import Rows, Survey
from armwise.models.linear import Linear, Logistic
from armwise.models.sparse.model import SparseLinear
from armwise.numerics.draws import count_true
from armwise.numerics.factor import fill, project
from armwise.numerics.parts import part
from armwise.numerics.state import Flags, Floats, scalars
from armwise.policies.earning.baselines import Lottery
from armwise.policies.features.index import RowIndexer, RowStrategy, row_indexer
from armwise.policies.policy import VARIANTS

SHARE_DRAWS = 2500  # a split's share p has a standard error of √(p(1 − p) / 2500), which is at most 0.01


class Memo:
    offers: int  # the board's count when the chances were forgotten, or −1 if the posterior has moved since


@part
class RowSampler(NamedTuple):
    """Thompson sampling (Agrawal and Goyal 2013). Of rows that are identical, the first is chosen."""

    theta: Floats
    values: Floats
    contest: Contest
    cone: Cone
    memo: Memo
    chances: Floats  # 0 until worked out. A batch needs each only once
    among: Flags  # the rows that were eligible for them

    def choose(self, belief: Rows, board: Board, rng: np.random.Generator) -> int:
        belief.regression.draw(rng, self.theta)
        project(belief.columns, self.theta, self.values)
        board.now.probability, winner, best = math.nan, -1, -math.inf
        for arm in range(len(self.values)):
            if board.eligible[arm] and (self.values[arm] > best or winner < 0):
                winner, best = arm, self.values[arm]
        return winner

    def assigned(self, arm: int, board: Board) -> None:
        pass

    def learned(self, arm: int, belief: Rows, board: Board) -> None:
        self.memo.offers = -1

    def shares(self, belief: Rows, board: Board, out: Floats) -> None:
        if board.now.wanted < 0:
            self.split(belief, board, out)
        else:
            out[board.now.wanted] = self.chance(belief, board, board.now.wanted)

    def chance(self, belief: Rows, board: Board, arm: int) -> float:
        same = self.memo.offers == board.now.offers
        for k in range(len(self.among)):
            same, self.among[k] = same and self.among[k] == board.eligible[k], board.eligible[k]
        if not same:
            fill(self.chances, 0.0)
            self.memo.offers = board.now.offers
        if self.chances[arm] == 0:
            self.chances[arm] = self.cone.chance(belief.regression, belief.columns, board.eligible, arm)
        return float(self.chances[arm])

    def split(self, belief: Rows, board: Board, out: Floats) -> None:
        """One more draw is spread over the eligible rows, so that none that is chosen has a probability of 0."""
        project(belief.columns, belief.regression.theta, self.values)
        self.contest.run(belief, belief.regression.factor, self.values, board.eligible)
        fill(out, 1 / count_true(board.eligible))
        for arm in self.contest.winner:
            out[arm] += 1
        for arm in range(len(out)):
            out[arm] = out[arm] / (len(self.contest.winner) + 1) if board.eligible[arm] else 0.0

    def steady(self, board: Board) -> bool:
        return False


def _sampler(strategy: object, setup: Setup) -> RowSampler:
    dimension = len(setup.columns)
    contest, cone = new_contest(dimension, SHARE_DRAWS), new_cone(dimension, setup.arms)
    values, chances, among = np.zeros(setup.arms), np.zeros(setup.arms), np.zeros(setup.arms, bool)
    return RowSampler(np.zeros(dimension), values, contest, cone, scalars(Memo), chances, among)


for _kind in (Linear, Logistic):
    VARIANTS["thompson", _kind] = _sampler
    VARIANTS["uniform", _kind] = lambda strategy, setup: Lottery(setup.arms)


@part
class Shortfall(NamedTuple):
    contest: Contest

    def write(self, rows: Rows, survey: Survey, board: Board, out: Floats) -> None:
        self.contest.run(rows, survey.factor, survey.mean, board.eligible)
        target = 0.0
        for value in self.contest.best:
            target += value / len(self.contest.best)
        for arm in range(len(out)):
            out[arm] = (survey.mean[arm] - target) / max(math.sqrt(survey.variance[arm]), 1e-150)


@dataclass(frozen=True)
class TSUCB(RowStrategy):
    """Choose the least (f − mean) / sd, where f averages the best x·θ over `draws` of θ (Baek and Farias 2023).

    The draws are a function of the rewards so far, so the choice has a probability of 1 unless rows tie.
    """

    draws: int = 100

    name = "ts-ucb"
    needs = (Linear, Logistic, SparseLinear)

    def __post_init__(self) -> None:
        object.__setattr__(self, "draws", whole_number("draws", self.draws, most=MOST_DRAWS))

    def build(self, setup: Setup) -> RowIndexer:
        return row_indexer(Shortfall(new_contest(len(setup.columns), self.draws)), setup)
