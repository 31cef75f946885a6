"""What every regression keeps of its scores besides θ: their moments, how they fade, and when to refit."""

import math
from typing import Any

from armwise.models.features.logit import logistic_row
from armwise.numerics.parts import inlined

GROWTH = 1.25  # what is learned of the noise and the prior is renewed whenever the data has grown by this factor
_FADES = 16  # old rewards lose their weight in this many steps for each half-life
_TINY = 1e-150


class Summary:
    logistic: bool
    learns_noise: bool
    learns_spread: bool
    half_life: float
    noise: float  # the variance of a score; 1 under the logistic link, whose rows carry their own weights
    spread: float  # the prior's covariance is multiplied by this
    heard: float  # scores so far
    weight: float  # of them all, after fading
    average: float
    squares: float  # about the average
    residual: float  # the least sum of squares that any θ leaves
    unfaded: float
    refits: int
    heard_then: float  # at the last refit
    squares_then: float
    offset: float  # added to the log odds of the score in hand, for its position in a slate
    row_weight: float  # of the row that stood for the last logistic score
    row_target: float


@inlined
def count_scores(fit: Summary, average: float, count: float, squares: float) -> None:
    step = (average - fit.average) / (fit.weight + count)
    fit.squares += squares + step * step * fit.weight * count * (fit.weight + count)
    fit.average += step * count
    fit.weight += count
    fit.heard += count


@inlined
def score_sizes(fit: Summary) -> tuple[float, float]:
    """The scores' variance and their mean square. Neither is ever 0, so both can scale a prior."""
    variance = fit.squares / max(fit.weight, _TINY)
    size = variance + fit.average**2 if variance + fit.average**2 > _TINY else 1.0
    return variance if variance > 1e-24 * size else size, size


@inlined
def offset_row(fit: Summary, mean: float, variance: float, average: float, count: float) -> tuple[float, float]:
    """`logistic_row` for x·θ, where the log odds are that plus the fit's offset."""
    fit.row_weight, fit.row_target = logistic_row(mean + fit.offset, variance, average, count)
    return fit.row_weight, fit.row_target - fit.offset


@inlined
def share_kept(count: float, half_life: float) -> float:
    return max(math.pow(0.5, count / half_life), 1e-30)


@inlined
def let_pass(fit: Any, count: float) -> float:
    """Let `count` scores' worth of time pass. Return the share of its weight that the data keeps: 1 between steps."""
    fit.unfaded += count
    if fit.unfaded * _FADES < fit.half_life:
        return 1.0
    kept, fit.unfaded = share_kept(fit.unfaded, fit.half_life), 0.0
    return kept


@inlined
def fade_scores(fit: Summary, kept: float) -> None:
    fit.weight, fit.squares, fit.residual = kept * fit.weight, kept * fit.squares, kept * fit.residual
