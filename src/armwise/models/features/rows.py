"""A regression whose arms are the fixed rows of a matrix, and each row's mean and variance under it."""

import math
from typing import NamedTuple

import numpy as np

from armwise.models.belief import Belief
from armwise.models.features.regression import Regression
from armwise.numerics.factor import STRIP, Factor, copy_into, new_factor, project
from armwise.numerics.parts import inlined, kernel, part
from armwise.numerics.state import Flags, Floats, Ints, scalars

_CANCELLED = 1e-3  # a variance that subtraction has brought down to this share is worked out afresh
STEEPEST = 0.25  # the logistic link's greatest slope


@part
class Rows(NamedTuple):
    regression: Regression
    columns: Floats  # the matrix, with a row for each feature
    sign: float  # −1 when minimising, as θ is on the scale of scores
    mass: Floats  # the weight that each row has in the regression
    moments: Belief

    def hear(self, arm: int, score: float) -> bool:
        self.fade(1.0)
        self.moments.learn(arm, score)
        self.mass[arm] += self.regression.learn(self.columns[:, arm], score, 1.0, 0.0)
        return True

    def hear_totals(self, batch: Belief) -> None:
        self.fade(batch.draws())
        for arm in range(len(self.mass)):
            n, average, squares = batch.pulls[arm], batch.average[arm], batch.squares[arm]
            if n > 0:
                self.moments.merge(arm, n, average, squares)
                self.mass[arm] += self.regression.learn(self.columns[:, arm], average, n, squares)

    def fade(self, count: float) -> None:
        kept = self.regression.fade(count)
        for arm in range(len(self.mass) if kept < 1 else 0):
            self.mass[arm] *= kept
            self.moments.pulls[arm] *= kept

    def survey(self, survey: "Survey", pending: Ints) -> None:
        _refresh(survey, self, pending)

    def favourite(self, guess: int, out: Flags, estimate: Floats) -> int:
        project(self.columns, self.regression.theta, estimate)
        for arm in range(len(estimate)):
            guess = arm if estimate[arm] > estimate[guess] else guess
        return guess


class Surveyed:
    refits: int  # of the regression when the survey began; −1 before that


@part
class Survey(NamedTuple):
    """The mean and variance of x·θ for every row, as if pending asks had returned their means.

    A round changes the variances by one rank, which costs O(Kd) where working them out costs O(Kd²).
    """

    flat: bool  # every score has the link's greatest weight, as in GLM-UCB
    surveyed: Surveyed
    factor: Factor
    counted: Floats  # each row's weight in the factor
    mean: Floats
    variance: Floats
    anchor: Floats  # each variance when it was last worked out in full
    direction: Floats
    change: Floats
    strip: Floats

    def refresh(self, rows: Rows, pending: Ints) -> None:
        rows.survey(self, pending)

    def measure(self, columns: Floats) -> None:
        """Work out every variance in full, under the survey's factor as it stands."""
        _measure(self, columns)


@kernel
def _refresh(self: Survey, rows: Rows, pending: Ints) -> None:
    project(rows.columns, rows.regression.theta, self.mean)
    afresh, grown = self.surveyed.refits != rows.regression.fit.refits, 0
    for arm in range(len(pending)):
        more = _mass(self, rows, arm, pending[arm]) - self.counted[arm]
        afresh, grown = afresh or more < 0, grown + (1 if more > 0 else 0)
    if afresh or grown > len(rows.columns):
        _begin(self, rows, pending)
        return
    for arm in range(len(pending)):
        mass = _mass(self, rows, arm, pending[arm])
        if mass > self.counted[arm]:
            _narrow(self, rows, arm, (mass - self.counted[arm]) / rows.regression.fit.noise)
            self.counted[arm] = mass


@inlined
def _mass(self: Survey, rows: Rows, arm: int, pending: int) -> float:
    if self.flat:
        return float(STEEPEST * (rows.moments.pulls[arm] + pending))
    return float(rows.mass[arm] + (pending * rows.regression.weight_at(self.mean[arm]) if pending else 0.0))


@kernel
def _begin(self: Survey, rows: Rows, pending: Ints) -> None:
    fit = rows.regression.fit
    self.surveyed.refits = fit.refits
    self.factor.assign(rows.regression.prior, 1 / math.sqrt(fit.spread))
    for arm in range(len(pending)):
        self.counted[arm] = _mass(self, rows, arm, pending[arm])
        if self.counted[arm] > 0:
            self.factor.add(rows.columns[:, arm], 0.0, math.sqrt(self.counted[arm] / fit.noise))
    self.measure(rows.columns)


@kernel
def _measure(self: Survey, columns: Floats) -> None:
    for first in range(0, len(self.variance), STRIP):
        variance = self.variance[first : first + STRIP]
        for j in range(len(columns)):
            copy_into(columns[j, first:], self.strip[j, : len(variance)])
        self.factor.whiten_strip(self.strip, variance, self.change[: len(variance)])
    copy_into(self.variance, self.anchor)


@kernel
def _narrow(self: Survey, rows: Rows, arm: int, precision: float) -> None:
    shrink = precision / (1 + precision * self.factor.whiten(rows.columns[:, arm], self.direction))
    self.factor.colour(self.direction)
    project(rows.columns, self.direction, self.change)
    self.factor.add(rows.columns[:, arm], 0.0, math.sqrt(precision))
    for k in range(len(self.variance)):
        self.variance[k] -= shrink * self.change[k] * self.change[k]
        if self.variance[k] < _CANCELLED * self.anchor[k]:
            self.variance[k] = self.anchor[k] = self.factor.whiten(rows.columns[:, k], self.direction)


def new_survey(columns: Floats, flat: bool = False) -> Survey:
    dimension, arms = columns.shape
    counted, mean, variance, anchor, change = np.zeros((5, arms))
    surveyed, factor = scalars(Surveyed, refits=-1), new_factor(dimension)
    direction, strip = np.zeros(dimension), np.zeros((dimension, min(arms, STRIP)))
    return Survey(flat, surveyed, factor, counted, mean, variance, anchor, direction, change, strip)
