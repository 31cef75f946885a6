"""Indices of the form mean + bonus, for arms with features. Under `Logistic` all but GLM-UCB rank the log odds."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from armwise.board import Board, Setup
from armwise.errors import real_number
from armwise.models.features.rows import Rows, Survey
from armwise.models.independent.laws import NormalLaw
from armwise.models.linear import Linear, Logistic
from armwise.numerics.parts import part
from armwise.numerics.special import ndtri
from armwise.numerics.state import Floats
from armwise.policies.earning.bounds import Clock, clock
from armwise.policies.earning.horizon_index import Retirement, retirement_value
from armwise.policies.features.index import RowIndexer, RowStrategy, row_indexer
from armwise.policies.policy import VARIANTS


@part
class Widths(NamedTuple):
    """The bonus is √level standard deviations or, for a `quantile`, leaves exp(−level) of the posterior above it."""

    clock: Clock
    quantile: bool = False
    linked: bool = False  # it is added to the mean reward, and not to x·θ

    def write(self, rows: Rows, survey: Survey, board: Board, out: Floats) -> None:
        level = self.clock.level(board.now.rounds)
        widths = -ndtri(math.exp(-level)) if self.quantile else math.sqrt(level)
        for arm in range(len(out)):
            mean = rows.regression.expected(survey.mean[arm]) if self.linked else survey.mean[arm]
            out[arm] = mean + widths * math.sqrt(survey.variance[arm])


@part
class RowRetirement(NamedTuple):
    """The horizon index of each row's own posterior. It is solved only for rows that could have the highest."""

    rule: Retirement

    def write(self, rows: Rows, survey: Survey, board: Board, out: Floats) -> None:
        regression, level, widest, first = rows.regression, self.rule.level(board.now.rounds), 0.0, -1
        for variance in survey.variance:
            widest = max(widest, variance)
        most = level * self.rule.revealed(widest * regression.weight_at(0.0) / regression.fit.noise)
        widths = 1.001 * retirement_value(NormalLaw(0.0, 1.0), most)
        for arm in range(len(out)):
            out[arm] = survey.mean[arm] + widths * math.sqrt(survey.variance[arm])
            first = arm if board.eligible[arm] and (first < 0 or out[arm] > out[first]) else first
        best = self.value(rows, survey, first, level)
        for arm in range(len(out)):
            if board.eligible[arm] and out[arm] >= best:
                out[arm] = self.value(rows, survey, arm, level)
                best = max(best, out[arm])

    def value(self, rows: Rows, survey: Survey, arm: int, level: float) -> float:
        mean, variance = survey.mean[arm], survey.variance[arm]
        doubt = variance * rows.regression.weight_at(mean) / rows.regression.fit.noise
        widths = retirement_value(NormalLaw(0.0, 1.0), level * self.rule.revealed(doubt))
        return float(mean + widths * math.sqrt(variance))


for _kind in (Linear, Logistic):
    VARIANTS["bayes-ucb", _kind] = lambda strategy, setup: row_indexer(Widths(clock(setup), quantile=True), setup)
    VARIANTS["gp-ucb", _kind] = lambda strategy, setup: row_indexer(Widths(strategy.beta(setup)), setup)
    VARIANTS["horizon-index", _kind] = lambda strategy, setup: row_indexer(RowRetirement(strategy.rule(setup)), setup)


@dataclass(frozen=True)
class LinUCB(RowStrategy):
    """Choose the highest posterior mean + `widths` · sd of x·θ (Li, Chu, Langford and Schapire 2010).

    With `widths` chosen for the problem and the horizon, it is Russo and Van Roy's (2014) tuned UCB. It has no
    guarantee.
    """

    widths: float = 2.0

    name = "linucb"
    needs = (Linear, Logistic)

    def __post_init__(self) -> None:
        object.__setattr__(self, "widths", real_number("widths", self.widths, least=0, below=1e6))

    def build(self, setup: Setup) -> RowIndexer:
        return row_indexer(Widths(clock(setup, 0.0, self.widths**2)), setup)


@dataclass(frozen=True)
class GLMUCB(RowStrategy):
    """Choose the highest σ(x·estimate) + √(`exploration` · ln t · xᵀM⁻¹x) (Filippi, Cappé, Garivier, Szepesvári 2010).

    M is Σxxᵀ plus four times the prior's precision. The estimate is the online one, and the bonus is far below the
    one that the paper's proof needs, so there is no guarantee. The default is Hoeffding's bound at a chance of 1/t.
    """

    exploration: float = 0.5

    name = "glm-ucb"
    needs = (Logistic,)

    def __post_init__(self) -> None:
        object.__setattr__(self, "exploration", real_number("exploration", self.exploration, above=0, below=1e6))

    def build(self, setup: Setup) -> RowIndexer:
        return row_indexer(Widths(clock(setup, self.exploration / 4), linked=True), setup, flat=True)
