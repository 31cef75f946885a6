"""What is believed of arms whose rewards depend on a context."""

import math
from typing import Any, NamedTuple

import numpy as np

from armwise.models.belief import Belief
from armwise.models.contexts.encoding import Encoder, new_encoder
from armwise.models.contexts.hierarchy import COMMON, LEVEL, Hierarchy, Shape, refit
from armwise.models.contexts.spreads import LOGIT_LEVEL, estimate
from armwise.models.features.summary import GROWTH, Summary, count_scores, fade_scores, let_pass, offset_row
from armwise.models.linear import FeatureModel
from armwise.numerics.compilation import call
from armwise.numerics.parts import inlined, kernel, part
from armwise.numerics.state import Flags, Floats, carry, scalars


@part
class Contextual(NamedTuple):
    detail: Floats  # the context in hand
    encoder: Encoder
    regression: Hierarchy
    sign: float  # −1 when minimising, as coefficients are on the scale of scores
    moments: Belief
    sums: Floats  # this and the rest are room for `estimate`
    freedom: Floats
    rows: Floats

    def hear(self, arm: int, score: float) -> bool:
        _hear(self, arm, score, 1.0, 0.0)
        return True

    def hear_totals(self, batch: Belief) -> None:
        """Totals have no context, so the scene refuses them."""

    def favourite(self, guess: int, out: Flags, estimate: Floats) -> int:
        """The best arm at the average context."""
        for arm in range(len(estimate)):
            estimate[arm] = self.regression.moments(arm, self.regression.centre, self.regression.loading)[0]
        for arm in range(len(estimate)):
            guess = arm if estimate[arm] > estimate[guess] else guess
        return guess

    def carry(self, old: Any) -> None:
        """Rewards from before a matrix's first context count as having had an empty one."""
        if isinstance(old, Contextual):
            for pair in zip(old, self, strict=True):
                carry(*pair)
        elif old.moments.pulls.any():
            call(_adopt, self, old.moments)


def _adopt(self: Contextual, moments: Belief) -> None:
    for arm in range(len(moments.pulls)):
        if moments.pulls[arm] > 0:
            _hear(self, arm, moments.average[arm], moments.pulls[arm], moments.squares[arm])


@kernel
def _hear(self: Contextual, arm: int, score: float, count: float, squares: float) -> None:
    """Take in `count` scores in the context in hand, with this average and these squared deviations."""
    regression, fit = self.regression, self.regression.fit
    self.encoder.encode(self.detail, True)
    x = self.encoder.x[: self.encoder.tally.used]
    if _fade(self) or self.encoder.tally.stretched:
        regression.widen(len(x))
        self.encoder.measure(regression.centre, regression.scale)
        refit(regression)
    weight, target = count, score
    if fit.logistic:
        mean, own, shared = regression.moments(arm, x, regression.loading)
        weight, target = offset_row(fit, mean, own + shared, score, count)
    regression.learn(arm, x, target, weight)
    self.moments.merge(arm, count, score, squares)
    count_scores(fit, score, count, squares)
    fit.residual += squares
    due = min(GROWTH * fit.heard_then, fit.heard_then + fit.half_life / 2)
    if fit.heard >= due or fit.squares > 2 * fit.squares_then:
        for _ in range(2):  # each estimate leans on the last fit
            settled = estimate(regression, self.sums, self.freedom, self.rows)
            self.encoder.measure(regression.centre, regression.scale)
            refit(regression)
            if settled:
                break
        fit.heard_then, fit.squares_then = fit.heard, fit.squares


@inlined
def _fade(self: Contextual) -> bool:
    """Let one score's worth of time pass, and say whether the data has lost weight."""
    kept, data = let_pass(self.regression.fit, 1.0), self.regression.data
    if kept == 1:
        return False
    for arm in range(len(data)):
        self.moments.pulls[arm] *= kept
        for row in data[arm]:
            for j in range(len(row)):
                row[j] *= math.sqrt(kept)
    fade_scores(self.regression.fit, kept)
    return True


def arm_traits(columns: Floats | None, arms: int) -> Floats:
    """A row for each arm: a 1, then those of its features that vary, standardised to a mean square length of 1."""
    columns = np.zeros((0, arms)) if columns is None else columns
    varying = columns[columns.std(axis=1) > 1e-12 * abs(columns).max(axis=1)]
    centred = varying - varying.mean(axis=1, keepdims=True)
    scaled = centred / centred.std(axis=1, keepdims=True) / math.sqrt(max(len(varying), 1))
    traits = np.ascontiguousarray(np.column_stack([np.ones(arms), scaled.T]))
    traits.flags.writeable = False
    return traits


def new_contextual(
    model: FeatureModel,
    traits: Floats,
    categorical: tuple[bool, ...],
    room: int,
    *,
    minimize: bool = False,
    half_life: float | None = None,
) -> Contextual:
    """The posterior before any data, with room for so many columns of context."""
    arms, size = len(traits), room * traits.shape[1]
    noise, default = 1.0 if model.logistic else model.noise_variance, model.prior_variance is None
    fit = scalars(Summary, logistic=model.logistic, learns_noise=math.isnan(noise), learns_spread=default)
    fit.noise, fit.half_life = 1.0 if math.isnan(noise) else noise, half_life or math.inf
    spreads = np.full((3, 2), 1.0 if default else model.prior_variance)
    if default and model.logistic:
        spreads[COMMON, LEVEL] = LOGIT_LEVEL
    centre, scale, white, lean = np.zeros((4, room))
    centre[0] = 1.0
    data, factors = (
        np.zeros((arms, room, room + 1)),
        np.zeros((0 if model.effects == "shared" else arms, room, room + 1)),
    )
    theta, lifted, loading = np.zeros((3, size))
    factors[:, 0, 0] = spreads[-1, LEVEL] ** -0.5
    shared, first = np.zeros((size, size + 1)), np.arange(traits.shape[1])
    shared[first, first] = spreads[np.minimum(first, 1), LEVEL] ** -0.5
    scratch = white, lean, lifted, loading, np.zeros(room + 1), np.zeros(size + 1)
    shape = scalars(Shape, columns=1)
    regression = Hierarchy(fit, shape, traits, spreads, centre, scale, data, factors, shared, theta, *scratch)
    detail, encoder = np.full(len(categorical), math.nan), new_encoder(categorical, room)
    sign, moments = -1.0 if minimize else 1.0, model.belief(arms, minimize)
    sums, freedom = np.zeros((2, *spreads.shape))
    return Contextual(detail, encoder, regression, sign, moments, sums, freedom, np.zeros((2, room)))
