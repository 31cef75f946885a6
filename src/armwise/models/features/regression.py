"""A Gaussian posterior on coefficients θ. It works on feature vectors, and knows nothing of arms."""

import math
from typing import NamedTuple

import numpy as np

from armwise.models.features.logit import sigmoid
from armwise.models.features.summary import (
    GROWTH,
    Summary,
    count_scores,
    fade_scores,
    let_pass,
    offset_row,
    score_sizes,
)
from armwise.numerics.factor import Factor, add_multiple, dot, new_factor
from armwise.numerics.parts import inlined, kernel, part
from armwise.numerics.state import Floats, scalars

_LOGIT_SPREAD = 4.0  # the least variance that a default prior gives to log odds


@part
class Regression(NamedTuple):
    """The mean score at x is x·θ or, under the logistic link, the chance with those log odds.

    If the noise or the prior's scale is learned, or rewards fade, the data has a factor of its own and is joined to the
    prior afresh from time to time. Between those refits the posterior is conjugate.
    """

    fit: Summary
    prior: Floats  # a factor's root
    factor: Factor
    data: Factor
    theta: Floats  # the posterior mean
    work: Floats

    def learn(self, x: Floats, y: float, count: float = 1.0, squares: float = 0.0, more: bool = False) -> float:
        """Take in `count` scores at x, with average y and these squared deviations. Return the row's weight.

        With `more`, another row follows at once, so `theta` may be left for that one to bring up to date.
        """
        return _learn(self, x, y, count, squares, more)

    def fade(self, count: float) -> float:
        """Let `count` scores' worth of time pass, and return the share of its weight that the data keeps."""
        kept = let_pass(self.fit, count)
        if kept < 1:
            _fade(self, kept)
        return kept

    def mean_at(self, x: Floats) -> float:
        """Of x·θ."""
        return dot(self.theta, x)

    def width_at(self, x: Floats) -> float:
        """The standard deviation of x·θ."""
        return math.sqrt(self.factor.whiten(x, self.work))

    def draw(self, rng: np.random.Generator, out: Floats) -> None:
        for j in range(len(out)):
            out[j] = rng.standard_normal()
        self.factor.colour(out)
        add_multiple(out, 1.0, self.theta)

    def expected(self, mean: float) -> float:
        """The mean score where x·θ is `mean`."""
        return sigmoid(mean) if self.fit.logistic else mean

    def weight_at(self, mean: float) -> float:
        """The weight that a row is expected to get where x·θ is `mean`."""
        return sigmoid(mean) * sigmoid(-mean) if self.fit.logistic else 1.0

    def log_volume(self) -> float:
        """ln det(posterior precision) − ln det(prior precision)."""
        total, scale = 0.0, math.sqrt(self.fit.spread)
        for i in range(len(self.theta)):
            total += 2 * math.log(scale * self.factor.root[i, i] / self.prior[i, i])
        return max(total, 0.0)


@kernel
def _learn(self: Regression, x: Floats, y: float, count: float, squares: float, more: bool) -> float:
    fit, weight, target = self.fit, count, y
    if fit.logistic:
        weight, target = offset_row(fit, self.mean_at(x), self.factor.whiten(x, self.work), y, count)
    self.factor.add(x, target, math.sqrt(weight / fit.noise))
    if fit.logistic or not more:
        self.factor.solve(self.theta)
    count_scores(fit, y, count, squares)
    learns = fit.learns_noise or fit.learns_spread
    if learns or fit.half_life < math.inf:
        fit.residual += squares + self.data.add(x, target, math.sqrt(weight))
    if learns and (fit.heard >= GROWTH * fit.heard_then or fit.squares > 2 * fit.squares_then):
        self.factor.solve(self.theta)
        for _ in range(2):  # each estimate leans on the last fit
            _estimate(self)
            refit(self)
        fit.heard_then, fit.squares_then = fit.heard, fit.squares
    return weight


@kernel
def _fade(self: Regression, kept: float) -> None:
    self.data.assign(self.data.root, math.sqrt(kept))
    fade_scores(self.fit, kept)
    if self.fit.learns_noise or self.fit.learns_spread:
        _estimate(self)
    refit(self)


@kernel
def _estimate(self: Regression) -> None:
    """The noise is the residuals' mean square (MacKay 1992), with one more as large as the scores' own spread.

    A default prior expects means as large as the scores, or as the fitted coefficients imply if that is more.
    """
    fit, d = self.fit, len(self.theta)
    variance, size = score_sizes(fit)
    if fit.learns_noise:
        used = 0.0  # degrees of freedom
        for i in range(d):
            used += self.factor.whiten(self.data.root[i, :d], self.work) / fit.noise if self.data.root[i, i] else 0.0
        misfit = fit.residual + _misfit(self.data.root, self.theta) + variance
        fit.noise = misfit / (max(fit.weight - used, 0.0) + 1)
    if fit.learns_spread:
        fit.spread = max(_LOGIT_SPREAD if fit.logistic else size, _misfit(self.prior, self.theta) / d)


@inlined
def _misfit(root: Floats, theta: Floats) -> float:
    total = 0.0
    for i in range(len(theta)):
        total += (dot(theta, root[i]) - root[i, len(theta)]) ** 2
    return total


@kernel
def refit(self: Regression) -> None:
    fit, d = self.fit, len(self.theta)
    self.factor.assign(self.prior, 1 / math.sqrt(fit.spread))
    for i in range(d):
        self.factor.add(self.data.root[i, :d], self.data.root[i, d], 1 / math.sqrt(fit.noise))
    self.factor.solve(self.theta)
    fit.refits += 1


def new_regression(
    mean: Floats, root: Floats, noise: float, *, logistic: bool, learns_spread: bool, half_life: float | None
) -> Regression:
    """The prior has this mean, and precision rootᵀroot for an upper triangular root. A `noise` of NaN is learned."""
    d, learns_noise, spread = len(mean), math.isnan(noise), _LOGIT_SPREAD if logistic and learns_spread else 1.0
    fit = scalars(Summary, logistic=logistic, learns_noise=learns_noise, learns_spread=learns_spread, spread=spread)
    fit.noise, fit.half_life = 1.0 if learns_noise else noise, half_life or math.inf
    prior = np.ascontiguousarray(np.column_stack([root, root @ mean]))
    prior.flags.writeable = False
    factor = Factor(prior / math.sqrt(spread), np.zeros(d + 1))
    return Regression(fit, prior, factor, new_factor(d), mean.copy(), np.zeros(d))
