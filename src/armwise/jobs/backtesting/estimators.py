"""Estimates of a target's mean reward. Each is the mean of base + slope × reward over the rows."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from armwise.jobs.backtesting.grouping import Alike
from armwise.jobs.backtesting.intervals import by_slate, likelihood_interval
from armwise.numerics.state import Floats, Ints
from armwise.results.backtest import Estimate


class Terms(NamedTuple):
    base: Floats | float
    slope: Floats


def effective_size(weights: Floats) -> float:
    """Kish's (Σw)² / Σw²: how many rows of equal weight would be as precise."""
    if not weights.any():
        return 0.0
    scaled = weights / weights.max()
    return float(scaled.sum() ** 2 / (scaled @ scaled))


def inverse_propensity(weights: Floats) -> Terms:
    """Horvitz and Thompson's mean of weight × reward, which is unbiased."""
    return Terms(0.0, weights)


def self_normalised(weights: Floats, rewards: Floats) -> Terms:
    """Hájek's Σ weight × reward / Σ weight, as its first-order expansion, whose mean is that very ratio."""
    slope = weights / weights.mean()
    return Terms(np.average(rewards, weights=weights) * (1 - slope), slope)


def doubly_robust(weights: Floats, logged: Floats, direct: Floats) -> Terms:
    """A model's prediction for the target, plus its weighted error on the logged arm (Dudík, Langford and Li)."""
    return Terms(direct - weights * logged, weights)


@dataclass(frozen=True)
class Scale:
    """The range of the rewards, the share of the target's traffic on which the log is silent, and each row's slate."""

    low: float
    high: float
    delta: float
    missing: float = 0.0
    slate: Ints | None = None
    alike: Alike | None = None  # without slates, rows whose terms and rewards are equal

    def estimate(self, terms: Terms, rewards: Floats, size: float) -> Estimate:
        """The difference is taken row by row, so that what the target and the log share cancels."""
        if self.alike is not None:
            base, slope, rewards = (column[self.alike.first] for column in np.broadcast_arrays(*terms, rewards))
            terms = Terms(base, slope)
        value, low, high = self._measure(terms, rewards)
        gain, least, most = self._measure(Terms(terms.base, terms.slope - 1), rewards)
        below = self.missing * max(max(low, 0.0) - self.low, 0.0)
        above = self.missing * max(self.high - min(high, 0.0), 0.0)
        low, high = _within(low - below, value, high + above, self.low, self.high)
        least, most = _within(least - below, gain, most + above, self.low - self.high, self.high - self.low)
        return Estimate(value, low, high, gain, least, most, size)

    def _measure(self, terms: Terms, rewards: Floats) -> tuple[float, float, float]:
        """The worst further row or slate is one of those seen, with its rewards moved to an end of the range."""
        values = terms.base + terms.slope * rewards
        ends = [terms.base + end * terms.slope for end in (self.low, self.high)]
        copies = None if self.alike is None else self.alike.copies
        mean = float(np.average(values, weights=copies))
        seen, least, most = (by_slate(one, mean, self.slate) for one in (values, np.minimum(*ends), np.maximum(*ends)))
        return mean, *likelihood_interval(seen, least.min(), most.max(), self.delta, copies)


def _within(low: float, value: float, high: float, least: float, most: float) -> tuple[float, float]:
    """Cut an interval to what is possible, though not so as to lose its estimate."""
    return max(low, min(least, value)), min(high, max(most, value))
