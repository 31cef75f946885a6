"""Intervals for a mean of weighted rewards, which are mostly 0 and now and then huge."""

import math
from collections.abc import Callable
from functools import cache
from statistics import NormalDist

import numpy as np

from armwise.numerics.state import Floats, Ints

_STAKES = 0.9 * 3.0 ** -np.arange(9)
_STEPS = 1 << 13  # to which a value is rounded, in each doubling


def likelihood_interval(
    values: Floats, least: float, most: float, delta: float, copies: Ints | None = None
) -> tuple[float, float]:
    """The empirical-likelihood interval (Owen) for a mean, each end with one more value that is as bad as can be.

    Plain empirical likelihood stays within the values seen, so it misses whenever a rare large one has not come up.
    The added value does for it what Clopper and Pearson's added success does for a rate. The value that most favours
    the other end counts half, as a correction for continuity. The pull of both fades as 1/n.
    """
    points, seen = np.unique(values, return_counts=True)
    if copies is not None:
        seen = np.bincount(np.searchsorted(points, values), copies).astype(int)
    counts, z = np.append(seen.astype(float), 1.0), -NormalDist().inv_cdf(delta / 2)
    return -_upper(-np.append(points, least), counts, z), _upper(np.append(points, most), counts, z)


def by_slate(values: Floats, mean: float, slate: Ints | None) -> Floats:
    """A value for each slate, whose rows depend on each other: the first-order expansion of Σ values / Σ rows."""
    if slate is None:
        return values
    sums = np.bincount(slate, values - mean)
    return mean + sums * len(sums) / len(values)


def _upper(points: Floats, counts: Floats, z: float) -> float:
    """The greatest mean whose log likelihood ratio is z²/2. The best weights are in proportion to 1 / (1 − s y)."""
    counts = counts - 0.5 * (np.arange(len(counts)) == points[:-1].argmin())
    n = counts.sum()
    mean = float(counts @ points / n)
    if not (reach := float(points.max()) - mean) > 1e-13 * abs(mean):
        return mean
    y = (points - mean) / reach

    @cache
    def excess(s: float) -> float:
        tilt = -s * y
        ratio = counts @ np.log1p(tilt) + n * math.log1p(-(counts @ (tilt / (1 + tilt))) / n)
        return math.sqrt(2 * max(ratio, 0.0)) - z

    high = min(2 * z / math.sqrt(counts @ y**2), 0.5)
    while excess(high) < 0 and high < 1 - 1e-15:
        high = (1 + high) / 2
    weights = counts / (1 - (_root(excess, 0, high) if excess(high) > 0 else high) * y)
    return mean + reach * float(weights @ y / weights.sum())


def betting_interval(weights: Floats, scores: Floats, positions: Ints, delta: float) -> tuple[float, float]:
    """An interval for the target's mean score that holds at every size of log, however the logger adapted.

    Weighted scores are never negative, and given the past their mean is at most the target's, even where the log
    lacks an arm. So a bet on them gives the lower end, and a bet on weight × (1 − score) gives the upper one.
    The rows of one slate depend on each other, so each position has its own bets. Its part of `delta` is fixed in
    advance: one that followed the counts would move the threshold from look to look.
    """
    counts = np.bincount(positions)
    places, counts = np.flatnonzero(counts), counts[counts > 0]
    low = high = 0.0
    for place, share in zip(places.tolist(), (counts / counts.sum()).tolist(), strict=True):
        risk = delta / ((place + 1) * (place + 2)) if places[-1] else delta
        rows = positions == place if places[-1] else slice(None)
        weight, score = weights[rows], scores[rows]
        low += share * _lower(weight * score, risk / 2)
        high += share * _lower(weight * (1 - score), risk / 2)
    return low, 1 - high


def _lower(values: Floats, delta: float) -> float:
    """The greatest mean m in [0, 1] against which the average over stakes λ of ∏(1 − λ + λ x / m) reaches 1 / δ."""
    distinct, seen = np.unique(values, return_counts=True)
    fraction, exponent = np.frexp(distinct)
    points, first = np.unique(np.ldexp(np.floor(fraction * _STEPS) / _STEPS, exponent), return_index=True)
    counts = np.add.reduceat(seen, first)

    @cache
    def excess(log_mean: float) -> float:  # rounding the values down only loses wealth
        wealth = np.log1p(np.outer(_STAKES, points * math.exp(-log_mean) - 1)) @ counts
        return float(np.logaddexp.reduce(wealth)) + math.log(delta / len(_STAKES))

    if excess(-40) <= 0:
        return 0.0
    return 1.0 if excess(0) >= 0 else math.exp(_root(excess, -40, 0))


def _root(function: Callable[[float], float], a: float, b: float) -> float:
    """Where the sign changes, by Ridders' method. Importing SciPy's solvers takes longer than most backtests."""
    at_a, at_b = function(a), function(b)
    for _ in range(100):
        at_middle = function(middle := (a + b) / 2)
        step = (middle - a) * at_middle / (math.sqrt(at_middle**2 - at_a * at_b) or 1.0)
        at_root = function(root := middle + (step if at_a > at_b else -step))
        if abs(at_root) < 1e-9 or abs(b - a) < 1e-12 * abs(root):
            break
        if at_middle * at_root < 0:
            a, at_a = middle, at_middle
        elif at_a * at_root > 0:
            a, at_a = b, at_b
        b, at_b = root, at_root
    return root
