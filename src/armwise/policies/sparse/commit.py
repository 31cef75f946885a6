"""Explore the sparsity, then commit."""

import hashlib
import math
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from armwise.arms.hosted import Handle, Hosted
from armwise.board import Board, Setup
from armwise.errors import real_number, whole_number
from armwise.numerics.draws import locate, normalise
from armwise.numerics.eigen_design import MOST_RANK, solve, span_of
from armwise.numerics.factor import project
from armwise.numerics.parts import kernel, part
from armwise.numerics.state import Floats, Ints, integers
from armwise.policies.earning.ties import draw_tied, share_tied
from armwise.policies.features.index import highest
from armwise.policies.sparse.lasso import Lasso, LassoStrategy, new_lasso

_TOLERANCE = 0.02
_KEPT = 256
_designs: dict[tuple[Any, ...], tuple[Floats, float]] = {}  # the policies of a study meet the same rows


@part
class Committer(NamedTuple):
    """It has committed once the lasso has data. That happens on learning, which a replay repeats."""

    planner: Hosted  # a simulation draws its rows after this is built, so each run asks for its plan
    plan: Floats  # each row's weight, and then the rewards to explore for; 0 until it is made
    lasso: Lasso
    values: Floats  # each row's chance or, once it has committed, its estimate
    running: Floats
    tied: Ints

    def choose(self, belief: Any, board: Board, rng: np.random.Generator) -> int:
        if self.lasso.tally.heard > 0:
            return draw_tied(self.tied, highest(self.values, board.eligible, self.tied), board, rng)
        _explore(self, board, self.values)
        total = 0.0
        for arm in range(len(self.values)):
            total += self.values[arm]
            self.running[arm] = total
        arm = locate(self.running, rng.random())
        board.now.probability = self.values[arm]
        return arm

    def assigned(self, arm: int, board: Board) -> None:
        pass

    def learned(self, arm: int, belief: Any, board: Board) -> None:
        if self.lasso.tally.heard == 0 and belief.moments.draws() >= _length(self):
            for row in range(len(self.values)):
                if belief.moments.pulls[row] > 0:
                    self.lasso.take(row, belief.moments)
            self.lasso.improve(100, 20)
            project(self.lasso.columns, self.lasso.theta, self.values)

    def shares(self, belief: Any, board: Board, out: Floats) -> None:
        if self.lasso.tally.heard > 0:
            share_tied(self.tied, highest(self.values, board.eligible, self.tied), out)
        else:
            _explore(self, board, out)

    def steady(self, board: Board) -> bool:
        return True


@kernel
def _length(self: Committer) -> float:
    if self.plan[len(self.values)] == 0:
        self.planner.best(self.plan, self.plan)
    return float(self.plan[len(self.values)])


@kernel
def _explore(self: Committer, board: Board, out: Floats) -> None:
    _length(self)
    for arm in range(len(out)):
        out[arm] = self.plan[arm] + 1e-100 if board.eligible[arm] else 0.0
    normalise(out)


def exploring(columns: Floats) -> tuple[Floats, float]:
    """Weights to explore by, and the least eigenvalue that they reach. It is 0 if the rows do not span."""
    d, arms = columns.shape
    if arms < d or d > MOST_RANK or not columns.any():
        return np.full(arms, 1 / arms), 0.0
    key = d, hashlib.sha256(columns.tobytes()).digest()
    if (design := _designs.get(key)) is None:
        found = solve(span := span_of(columns.T), _TOLERANCE)
        if len(_designs) >= _KEPT:
            _designs.clear()
        design = _designs[key] = found.weights, found.lower if len(span.sizes) == d else 0.0
    return design


def greatest_mean(columns: Floats, sparsity: int) -> float:
    """Of |x·θ|, over the rows and all θ of length 1 with so many entries."""
    return math.sqrt(np.sort(columns * columns, axis=0)[-sparsity:].sum(axis=0).max())


@dataclass(frozen=True)
class ExploreThenCommit(LassoStrategy):
    """Draw from the exploratory design, fit a lasso once, and keep to its best row (Hao, Lattimore and Wang 2020).

    It explores until it has `explore` rewards. For a horizon n that is by default (2 ln 2d)^⅓ (nsσL² / (R C_min))^⅔,
    where L is the largest feature and R the largest mean under an s-sparse θ of length 1. If the model leaves out the
    sparsity s or the noise σ, or the rows do not span, it is n^⅔. Rows that do not span get the design that is best
    within their span or, if they are fewer than the features, equal chances.

    The lasso's weight on |θ|₁ is `penalty` · σ √(ln d / rewards), for features of size 1. Both defaults are the
    paper's, and far more cautious than is best.
    """

    explore: int | None = None
    penalty: float = 4.0

    name = "explore-then-commit"
    split = "shares"

    def __post_init__(self) -> None:
        object.__setattr__(self, "penalty", real_number("penalty", self.penalty, least=0, below=1e30))
        if self.explore is not None:
            object.__setattr__(self, "explore", whole_number("explore", self.explore, most=2**53))

    def objection(self, setup: Setup) -> str | None:
        if objection := super().objection(setup):
            return objection
        timed = self.explore or setup.earn.horizon or setup.earn.discount
        return None if timed else "must know how long to explore: give Earn a horizon, or the policy explore="

    def build(self, setup: Setup) -> Committer:
        plan = np.zeros(setup.arms + 1) if setup.simulated else self._plan(setup)
        lasso = new_lasso(setup.columns, self.penalty, setup.model.noise_variance)
        planner, (values, running) = Hosted(Handle(partial(self._plan, setup))), np.zeros((2, setup.arms))
        return Committer(planner, plan, lasso, values, running, integers(setup.arms))

    def _plan(self, setup: Setup, _: Floats | None = None) -> Floats:
        weights, c_min = exploring(setup.columns)
        return np.append(weights, self.explore or _papers_length(setup, c_min))


def _papers_length(setup: Setup, c_min: float) -> int:
    columns, noise, sparsity = setup.columns, setup.model.noise_variance, getattr(setup.model, "sparsity", None)
    horizon = setup.earn.horizon or 1 / (1 - (setup.earn.discount or 0))
    factor = 1.0
    if sparsity is not None and c_min > 0 and not math.isnan(noise):
        error = sparsity * math.sqrt(2 * math.log(2 * len(columns)) * noise) * float(abs(columns).max()) ** 2 / c_min
        factor = error / greatest_mean(columns, math.ceil(sparsity))
    return max(math.ceil(min((horizon * factor) ** (2 / 3), horizon)), 1)
