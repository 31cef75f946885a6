"""Optimism over a confidence set that is made from an online predictor's forecasts."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from armwise.board import Board, Setup
from armwise.errors import ArmwiseError, real_number
from armwise.models.belief import Belief
from armwise.models.features.rows import Rows, Survey
from armwise.models.linear import Linear
from armwise.numerics.factor import Factor, dot
from armwise.numerics.parts import kernel, part
from armwise.numerics.state import Floats, scalars
from armwise.policies.features.index import RowIndexer, row_indexer
from armwise.policies.sparse.lasso import Lasso, LassoStrategy, new_lasso

MOST_FEATURES = 2000  # it keeps five d × d matrices
_PENALTY = 2.0


class Account:
    """Rewards of one row that come together are one observation, weighted by their count."""

    observations: float
    loss: float  # the predictor's
    scatter: float  # of the observations about their rows' averages, which every θ loses
    ridge: float  # the least loss + |θ|² of any θ
    forecasts: float  # their sum of squares
    regret: float  # B
    radius: float


@part
class Reach(NamedTuple):
    scale: float
    account: Account

    def write(self, rows: Rows, survey: Survey, board: Board, out: Floats) -> None:
        for arm in range(len(out)):
            out[arm] = survey.mean[arm] + self.scale * self.account.radius * math.sqrt(survey.variance[arm])


@part
class Converter(NamedTuple):
    indexer: RowIndexer
    account: Account
    lasso: Lasso  # the predictor
    forecasts: Rows  # a ridge regression on what it said
    rewards: Factor  # the same on the rewards
    norm: float
    sparsity: int
    price: float  # 8 ln(1/δ)

    def choose(self, belief: Any, board: Board, rng: np.random.Generator) -> int:
        return self.indexer.choose(self.forecasts, board, rng)

    def assigned(self, arm: int, board: Board) -> None:
        pass

    def learned(self, arm: int, belief: Any, board: Board) -> None:
        heard = self.lasso.tally.heard
        for row in range(len(self.lasso.counts)):
            if belief.moments.pulls[row] > self.lasso.counts[row]:
                _observe(self, row, belief.moments)
        if self.lasso.tally.heard > heard:
            self.lasso.improve(1, 3)
            _measure(self)

    def shares(self, belief: Any, board: Board, out: Floats) -> None:
        self.indexer.shares(self.forecasts, board, out)

    def steady(self, board: Board) -> bool:
        return False


@kernel
def _observe(self: Converter, arm: int, moments: Belief) -> None:
    lasso, account, x = self.lasso, self.account, self.lasso.columns[:, arm]
    before, count = lasso.counts[arm], moments.pulls[arm] - lasso.counts[arm]
    surprise = (moments.average[arm] - lasso.average[arm]) * moments.pulls[arm] / count
    reward, forecast = lasso.average[arm] + surprise, dot(lasso.theta, x)
    account.observations += 1
    account.loss += count * (reward - forecast) ** 2
    account.scatter += before * count / (before + count) * surprise * surprise
    account.ridge += self.rewards.add(x, reward, math.sqrt(count))
    account.forecasts += count * forecast * forecast
    self.forecasts.mass[arm] += self.forecasts.regression.learn(x, forecast, count, 0.0)
    lasso.take(arm, moments)


@kernel
def _measure(self: Converter) -> None:
    account, root, square = self.account, self.forecasts.regression.factor.root, self.norm * self.norm
    floor = max(account.scatter + self.lasso.least_loss(self.norm, self.sparsity), account.ridge - square)
    account.regret = account.loss - floor
    noise = account.loss / account.observations if math.isnan(self.lasso.noise) else self.lasso.noise
    spent = account.forecasts - dot(root[:, len(root)], root[:, len(root)])  # by the ellipsoid's centre
    account.radius = math.sqrt(max(square + 2 * account.regret + noise * self.price - spent, 0.0))


@dataclass(frozen=True)
class SparseOptimism(LassoStrategy):
    """Choose the highest x·θ over an online-to-confidence set (Abbasi-Yadkori, Pál and Szepesvári 2012).

    An online lasso forecasts each reward. The set is {θ: |θ|² + Σ(forecast − x·θ)² ≤ `norm`² + 2B + 8σ² ln(1/`delta`)},
    where B is a certified bound on the regret that the lasso has had, against every θ with length at most `norm` and
    the model's sparsity. If the truth is among those and the noise is σ-sub-Gaussian, the set holds it at all times
    with chance 1 − `delta`. That is approximate if the model leaves out the noise.

    `scale` multiplies the ellipsoid's radius. Below 1 it earns far more, and nothing is proven.
    """

    delta: float = 0.05
    norm: float = 1.0
    scale: float = 1.0

    name = "sparse-optimism"

    def __post_init__(self) -> None:
        object.__setattr__(self, "delta", real_number("delta", self.delta, above=0, most=1))
        for name in ("norm", "scale"):
            object.__setattr__(self, name, real_number(name, getattr(self, name), above=0, below=1e60))

    def build(self, setup: Setup) -> Converter:
        columns, account = setup.columns, scalars(Account, radius=self.norm)
        if (d := len(columns)) > MOST_FEATURES:
            raise ArmwiseError(
                f"The policy {self.name!r} takes at most {MOST_FEATURES:,} features, not {d:,}. Use 'auto'."
            )
        lasso = new_lasso(columns, _PENALTY, setup.model.noise_variance)
        fits = Linear(1, 1).on(columns).posterior(setup.arms), Factor(np.eye(d, d + 1), np.zeros(d + 1))
        sparsity, price = math.ceil(getattr(setup.model, "sparsity", None) or d), -8 * math.log(self.delta)
        return Converter(
            row_indexer(Reach(self.scale, account), setup), account, lasso, *fits, self.norm, sparsity, price
        )
