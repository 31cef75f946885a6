"""A regression for each arm, whose coefficients scatter about those that the arms share.

Arm a's mean at x is x·wₐ, where wₐ = Bᵀgₐ + δₐ for its traits gₐ: a 1, then any features. This is the hybrid model of
Li, Chu, Langford and Schapire (2010). Given B the arms are independent, so the exact posterior is a small factor for
each arm, which holds what its data would say if B were 0, and one factor for B.
"""

import math
from typing import NamedTuple

from armwise.models.features.logit import sigmoid
from armwise.models.features.summary import Summary
from armwise.numerics.factor import Factor, add_multiple, dot, fill
from armwise.numerics.parts import inlined, kernel, part
from armwise.numerics.state import Floats

COMMON, FEATURED, OWN = 0, 1, 2  # the sources of an arm's coefficients: every arm, its features, and itself
LEVEL, SLOPE = 0, 1  # the mean at the average context, and how it changes with the context


class Shape:
    columns: int  # of x that are in use. Every array has room for more, and a factor's last column comes next


@part
class Hierarchy(NamedTuple):
    fit: Summary
    shape: Shape
    traits: Floats  # a row for each arm
    spreads: Floats  # the prior variance for each source, of the level and of all the slopes together
    centre: Floats  # the average x
    scale: Floats
    data: Floats  # each arm's least squares, without a prior
    own: Floats  # each arm's factor; empty if arms have no effects of their own
    shared: Floats  # B's factor. Entry (trait, column) is number column · traits + trait, so that B grows at its end
    theta: Floats  # B's mean
    white: Floats
    lean: Floats  # x·wₐ depends on B through lean·Bᵀgₐ
    lifted: Floats  # gₐ ⊗ lean
    loading: Floats
    work: Floats  # for the arms' factors, and for B's. Each is 0 past the columns in use
    wide_work: Floats

    def expected(self, mean: float) -> float:
        return sigmoid(mean) if self.fit.logistic else mean

    def weight_at(self, mean: float) -> float:
        return sigmoid(mean) * sigmoid(-mean) if self.fit.logistic else 1.0

    def size(self) -> int:
        """How many coefficients B has."""
        return int(self.shape.columns * self.traits.shape[1])

    def factor(self, roots: Floats, arm: int) -> Factor:
        return Factor(roots[arm, : self.shape.columns], self.work)

    def common(self) -> Factor:
        return Factor(self.shared[: self.size()], self.wide_work)

    def moments(self, arm: int, x: Floats, loading: Floats) -> tuple[float, float, float]:
        """The mean of x·wₐ, the variance that is the arm's alone, and the variance that comes from B.

        The covariance of two arms is the dot product of their loadings.
        """
        return _moments(self, arm, x, loading)

    def learn(self, arm: int, x: Floats, y: float, weight: float) -> None:
        self.fit.residual += self.factor(self.data, arm).add(x, y, math.sqrt(weight))
        _take(self, arm, x, y, weight / self.fit.noise)
        self.common().solve(self.theta[: self.size()])

    def coefficients(self, arm: int, inherited: Floats, out: Floats) -> None:
        """Write the means of Bᵀgₐ and of wₐ."""
        d, traits = self.shape.columns, self.traits[arm]
        for j in range(d):
            inherited[j] = out[j] = dot(traits, self.theta[j * len(traits) :])
        if len(self.own):
            factor = self.factor(self.own, arm)
            _pull(self, inherited, self.lean)
            factor.whiten(self.lean, out)
            add_multiple(out[:d], 1.0, factor.root[:, d])
            factor.colour(out)

    def widen(self, columns: int) -> None:
        """Bring more columns into use, which have been 0 so far. `refit` must follow."""
        d, self.shape.columns = self.shape.columns, columns
        for arm in range(len(self.data) if columns > d else 0):
            for i in range(d):
                self.data[arm, i, columns], self.data[arm, i, d] = self.data[arm, i, d], 0.0

    def lift(self, arm: int) -> None:
        traits = self.traits[arm]
        for k in range(len(traits)):
            for j in range(self.shape.columns):
                self.lifted[j * len(traits) + k] = traits[k] * self.lean[j]


@inlined
def _pull(self: Hierarchy, vector: Floats, out: Floats) -> None:
    """Multiply by the prior precision of δ."""
    d = self.shape.columns
    level, slope = dot(self.centre[:d], vector) / self.spreads[OWN, LEVEL], 1 / self.spreads[OWN, SLOPE]
    out[0] = level
    for j in range(1, d):
        out[j] = level * self.centre[j] + slope * self.scale[j] * self.scale[j] * vector[j]


@inlined
def _given(self: Hierarchy, arm: int, x: Floats) -> tuple[float, float]:
    """Given B, x·wₐ has this mean plus lifted·B, and this variance."""
    d, mean, variance = self.shape.columns, 0.0, 0.0
    if len(self.own):
        factor = self.factor(self.own, arm)
        variance = factor.whiten(x, self.white)
        mean = dot(self.white[:d], factor.root[:, d])
        factor.colour(self.white)
        _pull(self, self.white, self.lean)
    else:
        for j in range(d):
            self.lean[j] = x[j]
    self.lift(arm)
    return mean, variance


@kernel
def _moments(self: Hierarchy, arm: int, x: Floats, loading: Floats) -> tuple[float, float, float]:
    mean, variance = _given(self, arm, x)
    return mean + dot(self.theta[: self.size()], self.lifted), variance, self.common().whiten(self.lifted, loading)


@kernel
def _take(self: Hierarchy, arm: int, x: Floats, y: float, precision: float) -> None:
    mean, variance = _given(self, arm, x)
    self.common().add(self.lifted, y - mean, 1 / math.sqrt(variance + 1 / precision))
    if len(self.own):
        self.factor(self.own, arm).add(x, y, math.sqrt(precision))


@kernel
def _write_prior(self: Hierarchy, root: Floats, spreads: Floats, first: int, step: int) -> None:
    level, slope = 1 / math.sqrt(spreads[LEVEL]), 1 / math.sqrt(spreads[SLOPE])
    for j in range(self.shape.columns):
        at = first + j * step
        fill(root[at], 0.0)
        root[at, at] = slope * self.scale[j]
        root[first, at] = level * self.centre[j]


@kernel
def refit(self: Hierarchy) -> None:
    """Join the data to the prior afresh."""
    d, traits = self.shape.columns, self.traits.shape[1]
    for k in range(traits):
        _write_prior(self, self.shared, self.spreads[FEATURED if k else COMMON], k, traits)
    for arm in range(len(self.data)):
        if len(self.own):
            _write_prior(self, self.own[arm], self.spreads[OWN], 0, 1)
        for row in range(d):
            if self.data[arm, row, row] != 0:
                _take(self, arm, self.data[arm, row, :d], self.data[arm, row, d], 1 / self.fit.noise)
    self.common().solve(self.theta[: self.size()])
    self.fit.refits += 1
