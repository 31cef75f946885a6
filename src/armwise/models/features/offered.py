"""A regression whose rows change from one ask to the next."""

import math
from typing import Any, NamedTuple

import numpy as np

from armwise.models.belief import Belief
from armwise.models.features.regression import Regression
from armwise.models.features.rows import STEEPEST, Survey
from armwise.numerics.factor import Factor, copy_into, project
from armwise.numerics.parts import inlined, kernel, part
from armwise.numerics.state import Flags, Floats, Ints, carry


class Shelf:
    rows: int  # on offer, from the first column
    offers: int  # so far


@part
class Offered(NamedTuple):
    """A decision's detail is the chosen row's number, its features and its label, or NaN if the rows were fixed."""

    regression: Regression
    sign: float
    moments: Belief
    fixed: Floats  # the columns that the experiment began with
    unweighted: Factor  # Σxxᵀ under the logistic link, for GLM-UCB
    detail: Floats
    shelf: Shelf
    columns: Floats  # of the offer in hand
    labels: Floats

    def take(self, row: int) -> None:
        d = len(self.columns)
        self.detail[0] = row
        copy_into(self.columns[:, row], self.detail[1 : d + 1])
        copy_into(self.labels[row], self.detail[d + 1 :])

    def hear(self, arm: int, score: float) -> bool:
        x = self.detail[1 : len(self.columns) + 1]
        if math.isnan(self.detail[0]):
            copy_into(self.fixed[:, arm], x)
        self.fade(1.0)
        self.moments.learn(arm, score)
        self.learn(x, score, 1.0, 0.0)
        return False

    def hear_totals(self, batch: Belief) -> None:
        """Of a split that was made while the rows were fixed."""
        self.fade(batch.draws())
        for arm in range(len(batch.pulls)):
            n, average, squares = batch.pulls[arm], batch.average[arm], batch.squares[arm]
            if n > 0:
                self.moments.merge(arm, n, average, squares)
                self.learn(self.fixed[:, arm], average, n, squares)

    def learn(self, x: Floats, score: float, count: float, squares: float) -> None:
        self.regression.learn(x, score, count, squares)
        if self.regression.fit.logistic:
            self.unweighted.add(x, 0.0, math.sqrt(count))

    def fade(self, count: float) -> None:
        kept = self.regression.fade(count)
        if kept < 1:
            self.unweighted.assign(self.unweighted.root, math.sqrt(kept))

    def favourite(self, guess: int, out: Flags, estimate: Floats) -> int:
        return guess

    def carry(self, old: Any) -> None:
        """From fixed rows, or from less room. Before any score the regression is its prior, which may have changed."""
        carry(old.moments, self.moments)
        if isinstance(old, Offered):
            carry((old.shelf, old.unweighted), (self.shelf, self.unweighted))
        elif self.regression.fit.logistic:
            root = np.linalg.qr((old.columns * np.sqrt(old.moments.pulls)).T, "r")
            self.unweighted.root[: len(root), :-1] = root
        if old.regression.fit.heard:
            carry(old.regression, self.regression)


@part
class Offer(NamedTuple):
    """What a policy for fixed rows sees in place of `Rows`."""

    regression: Regression
    columns: Floats
    unweighted: Factor
    waiting: Factor  # Σxxᵀ of pending asks

    def survey(self, survey: Survey, pending: Ints) -> None:
        _survey(self, survey)

    def rows_change(self) -> bool:
        return True


@kernel
def _survey(self: Offer, survey: Survey) -> None:
    regression, fit = self.regression, self.regression.fit
    rate = (fit.weight * fit.average + 0.5) / (fit.weight + 1)
    weight = STEEPEST if survey.flat else rate * (1 - rate) if fit.logistic else 1 / fit.noise
    if survey.flat:
        survey.factor.assign(regression.prior, 1 / math.sqrt(fit.spread))
        _join(survey.factor, self.unweighted, weight)
    else:
        survey.factor.assign(regression.factor.root, 1.0)
    _join(survey.factor, self.waiting, weight)
    project(self.columns, regression.theta, survey.mean)
    survey.measure(self.columns)


@inlined
def _join(factor: Factor, other: Factor, weight: float) -> None:
    for row in other.root:
        factor.add(row, 0.0, math.sqrt(weight))
