"""The lasso on fixed rows, by coordinate descent from each row's count and average."""

import math
from typing import NamedTuple

import numpy as np

from armwise.board import Setup
from armwise.models.belief import Belief
from armwise.models.linear import FeatureModel
from armwise.numerics.factor import dot
from armwise.numerics.parts import kernel, part
from armwise.numerics.state import Floats, Ints, integers, scalars
from armwise.policies.features.index import RowStrategy

_SETTLED = 1e-14  # of the sum of squares: a sweep that gains less than this is the last


class Tally:
    rows: int  # that have been tried
    heard: float


@part
class Lasso(NamedTuple):
    """Minimises RSS/n + penalty · σ √(ln d / n) · Σ sⱼ|θⱼ|, where sⱼ is feature j's root mean square in the data.

    If σ is not given it is the residuals' root mean square, which makes this the square-root lasso.
    """

    columns: Floats
    level: float  # penalty · √(ln d) / 2
    noise: float  # σ², or NaN
    tally: Tally
    tried: Ints
    counts: Floats
    average: Floats
    squares: Floats
    residual: Floats  # of each tried row's average
    energy: Floats  # each feature's sum of squares
    theta: Floats

    def take(self, arm: int, moments: Belief) -> None:
        """Catch up with a row that has new rewards."""
        more, x = moments.pulls[arm] - self.counts[arm], self.columns[:, arm]
        if self.counts[arm] == 0:
            self.tried[self.tally.rows] = arm
            self.tally.rows += 1
        self.tally.heard += more
        self.counts[arm], self.average[arm] = moments.pulls[arm], moments.average[arm]
        self.squares[arm], self.residual[arm] = moments.squares[arm], moments.average[arm] - dot(self.theta, x)
        for j in range(len(x)):
            self.energy[j] += more * x[j] * x[j]

    def slope(self, j: int) -> float:
        """Feature j's inner product with the residuals."""
        total, feature = 0.0, self.columns[j]
        for arm in self.tried[: self.tally.rows]:
            total += self.counts[arm] * self.residual[arm] * feature[arm]
        return total

    def improve(self, passes: int, sweeps: int) -> None:
        """Each pass sweeps every coefficient once, and then those that are not 0 up to so many times."""
        _improve(self, passes, sweeps)

    def least_loss(self, norm: float, sparsity: int) -> float:
        """A floor under Σ count · (average − x·θ)², for all θ of at most this length and number of entries.

        For the residuals r, Cauchy and Schwarz give |y − Xθ| · |r| ≥ r·y − θ·Xᵀr. That holds however rough the fit.
        """
        along = length = steepest = slopes = 0.0
        for arm in self.tried[: self.tally.rows]:
            along += self.counts[arm] * self.residual[arm] * self.average[arm]
            length += self.counts[arm] * self.residual[arm] ** 2
        for j in range(len(self.theta)):
            square = self.slope(j) ** 2
            steepest, slopes = max(steepest, square), slopes + square
        along -= norm * math.sqrt(min(sparsity * steepest, slopes))
        return along * (along / length) if along > 0 and length > 0 else 0.0


@kernel
def _improve(self: Lasso, passes: int, sweeps: int) -> None:
    for _ in range(passes):
        if _sweep(self, True):
            return
        for _ in range(sweeps):
            if _sweep(self, False):
                break


@kernel
def _sweep(self: Lasso, everything: bool) -> bool:
    """Return whether it has settled."""
    tried, misfit, gain = self.tried[: self.tally.rows], 0.0, 0.0
    for arm in tried:
        misfit += self.squares[arm] + self.counts[arm] * self.residual[arm] ** 2
    sd = math.sqrt(misfit / self.tally.heard if math.isnan(self.noise) else self.noise)
    for j in range(len(self.theta)):
        if self.energy[j] > 0 and (everything or self.theta[j] != 0):
            pull = self.slope(j) + self.energy[j] * self.theta[j]
            kept = max(abs(pull) - self.level * sd * math.sqrt(self.energy[j]), 0.0)
            step = math.copysign(kept, pull) / self.energy[j] - self.theta[j]
            self.theta[j] += step
            gain += self.energy[j] * step * step
            for k in range(len(tried) if step != 0 else 0):
                self.residual[tried[k]] -= step * self.columns[j, tried[k]]
    return gain <= _SETTLED * misfit


def new_lasso(columns: Floats, penalty: float, noise: float) -> Lasso:
    d, arms = columns.shape
    counts, average, squares, residual = np.zeros((4, arms))
    level, rows = penalty * math.sqrt(math.log(d)) / 2, (integers(arms), counts, average, squares, residual)
    return Lasso(columns, level, noise, scalars(Tally), *rows, np.zeros(d), np.zeros(d))


class LassoStrategy(RowStrategy):
    """A policy that fits its own lasso, and takes only the noise and the sparsity from the model."""

    def objection(self, setup: Setup) -> str | None:
        if not setup.earns:
            return super().objection(setup)
        if not isinstance(setup.model, FeatureModel) or setup.model.logistic:
            return "needs arms with features, under the model SparseLinear or Linear"
        return "cannot forget, so it takes no half_life" if setup.earn.half_life else None

    def refusal(self, setup: Setup) -> str | None:
        return self.objection(setup) or (None if setup.scene.plain else "needs one fixed matrix of features")
