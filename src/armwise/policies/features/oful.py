"""Optimism over a confidence set for θ."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from armwise.board import Board, Setup
from armwise.errors import real_number, whole_number
from armwise.models.features.ellipsoid import radius_terms
from armwise.models.features.rows import Rows, Survey
from armwise.models.linear import Linear
from armwise.numerics.factor import copy_into, project
from armwise.numerics.parts import inlined, kernel, part
from armwise.numerics.state import Floats, scalars
from armwise.policies.earning.ties import draw_tied, share_tied
from armwise.policies.features.index import RowIndexer, RowStrategy, highest, row_indexer
from armwise.policies.policy import Chooser


@part
class Determinant(NamedTuple):
    price: float
    bias: float
    euclidean: bool  # the bias came from a norm, so it moves with a default prior's scale

    def radius(self, rows: Rows) -> float:
        bias = self.bias / math.sqrt(rows.regression.fit.spread) if self.euclidean else self.bias
        return math.sqrt(rows.regression.log_volume() + self.price) + bias

    def write(self, rows: Rows, survey: Survey, board: Board, out: Floats) -> None:
        _reach(survey, self.radius(rows), out)


@inlined
def _reach(survey: Survey, radius: float, out: Floats) -> None:
    for arm in range(len(out)):
        out[arm] = survey.mean[arm] + radius * math.sqrt(survey.variance[arm])


class Switches:
    made: int
    log_volume: float  # at the last
    refits: int
    radius: float
    offers: int  # the board's count when the indices were written


@part
class Sticky(NamedTuple):
    """Keeps the ellipsoid until the determinant has grown. It is renewed on learning, which a replay repeats."""

    indexer: RowIndexer
    rule: Determinant
    centre: Floats  # its shape is the survey's factor, which is refreshed only at a switch
    growth: float  # ln(1 + C)
    switches: Switches

    def ties(self, belief: Rows, board: Board) -> int:
        if self.switches.made == 0:
            self.indexer.evaluate(belief, board)
        elif self.switches.offers != board.now.offers:
            survey, self.switches.offers = self.indexer.survey, board.now.offers
            project(belief.columns, self.centre, survey.mean)
            survey.measure(belief.columns)
            _reach(survey, self.switches.radius, self.indexer.values)
        return highest(self.indexer.values, board.eligible, self.indexer.tied)

    def choose(self, belief: Rows, board: Board, rng: np.random.Generator) -> int:
        return draw_tied(self.indexer.tied, self.ties(belief, board), board, rng)

    def assigned(self, arm: int, board: Board) -> None:
        pass

    def learned(self, arm: int, belief: Rows, board: Board) -> None:
        last, volume, refits = self.switches, belief.regression.log_volume(), belief.regression.fit.refits
        if last.made == 0 or volume > last.log_volume + self.growth or refits != last.refits:
            last.made, last.log_volume, last.refits = last.made + 1, volume, refits
            last.radius, last.offers = self.rule.radius(belief), board.now.offers
            copy_into(belief.regression.theta, self.centre)
            self.indexer.evaluate(belief, board)

    def shares(self, belief: Rows, board: Board, out: Floats) -> None:
        share_tied(self.indexer.tied, self.ties(belief, board), out)

    def steady(self, board: Board) -> bool:
        return self.switches.made > 0


@dataclass(frozen=True)
class OFUL(RowStrategy):
    """Choose the highest x·θ over the confidence ellipsoid (Abbasi-Yadkori, Pál and Szepesvári 2011).

    With V = λI + Σxxᵀ and λ = noise_sd² / prior_variance, its radius in the norm of V is
    noise_sd · √(ln det(V/λ) + 2 ln(1/`delta`)) + √λ · `norm`. If the noise is sub-Gaussian and θ is within `norm` of
    the prior mean, it holds θ at all times with chance 1 − `delta`. Without a `norm`, θ is taken to be drawn from the
    prior. A model that learns its noise or its prior makes this approximate.

    With `switch` = C, the ellipsoid is renewed only when det V has grown by a factor of 1 + C: O(d log T) times.
    """

    delta: float = 0.05
    norm: float | None = None
    switch: float | None = None

    name = "oful"

    def __post_init__(self) -> None:
        object.__setattr__(self, "delta", real_number("delta", self.delta, above=0, most=1))
        for name in ("norm", "switch"):
            if getattr(self, name) is not None:
                object.__setattr__(self, name, real_number(name, getattr(self, name), above=0, below=1e60))

    def build(self, setup: Setup) -> Chooser:
        assert isinstance(setup.model, Linear)
        prior = setup.model.prior_root(setup.model.sizes)
        rule = Determinant(*radius_terms(prior, self.delta, self.norm), self.norm is not None)
        if self.switch is None:
            return row_indexer(rule, setup)
        return Sticky(row_indexer(rule, setup), rule, np.zeros(len(prior)), math.log1p(self.switch), scalars(Switches))


@kernel
def ball_square(rounds: float, d: int, delta: float) -> float:
    """β, the square of `ConfidenceBall`'s radius, after so many rounds."""
    t = max(rounds + 1, 2.0)
    level = math.log(t * t / delta)
    return max(128 * d * math.log(t) * level, (8 / 3 * level) ** 2)


@part
class Ball(NamedTuple):
    delta: float
    cornered: bool

    def write(self, rows: Rows, survey: Survey, board: Board, out: Floats) -> None:
        d = len(rows.columns)
        beta = ball_square(board.now.rounds, d, self.delta)
        for arm in range(len(out)):
            square = survey.variance[arm]
            if self.cornered:
                survey.factor.whiten(rows.columns[:, arm], survey.direction)
                square = 0.0
                for value in survey.direction:
                    square = max(square, d * value * value)
            out[arm] = survey.mean[arm] + math.sqrt(beta * square)


@dataclass(frozen=True)
class ConfidenceBall(RowStrategy):
    """Choose the highest x·θ over a ball round the estimate (Dani, Hayes and Kakade 2008).

    With β = max(128 d ln t ln(t²/`delta`), (8/3 · ln(t²/`delta`))²) and R the triangular root of the posterior's
    precision, `order` 2 is |R(θ − estimate)|₂ ≤ √β, and `order` 1 is the polytope |R(θ − estimate)|₁ ≤ √(dβ) that holds
    it. The prior stands in for the paper's barycentric spanner. Both explore far more than OFUL. The default
    `order` is 2 for a list of arms, and 1 for a set that is reached through an optimiser.
    """

    delta: float = 0.05
    order: int | None = None

    name = "confidence-ball"

    def __post_init__(self) -> None:
        object.__setattr__(self, "delta", real_number("delta", self.delta, above=0, most=1))
        if self.order is not None:
            object.__setattr__(self, "order", whole_number("order", self.order, most=2))

    def build(self, setup: Setup) -> RowIndexer:
        return row_indexer(Ball(self.delta, self.order == 1), setup)
