"""Bound the errors ξ in the pairs' mean outcomes, at all times and jointly.

For any stakes η, one for each pair, |ξ| ≤ (price + t + ψ(ηR) · Σ deviations² / R²) / (nη), where R is an outcome's
range, ψ(x) = −ln(1 − x) − x (Fan et al. 2015), and the pairs' shares t ≥ 0 sum to at most ln(1/δ) + 2.
"""

import math
from typing import NamedTuple

import numpy as np

from armwise.models.mdps.process import Process
from armwise.numerics.parts import inlined, kernel
from armwise.numerics.state import Floats, Ints, integers

_STAKES = 16  # of each sign, each half the last
_HIGHEST = 0.75
_IDLE = 2.0  # what all the pairs together are staked, and so the most that those with nothing to show can cost


class Errors(NamedTuple):
    """A terminal state's row stays at 0."""

    radii: Floats  # the most that |ξ| can be
    spreads: Floats  # the most that the standard deviation of the outcomes seen can be
    free: Floats  # for each stake, the bound with t = 0
    rates: Floats  # and its growth with t
    best: Ints  # the stake with the least `free`
    stakes: Ints  # scratch, for the rows that an advantage depends on
    rows: Ints
    effects: Floats


def new_errors(rows: int, states: int) -> Errors:
    (free, rates), (stakes, terms) = np.zeros((2, rows, _STAKES)), integers((2, states + 1))
    return Errors(np.zeros(rows), np.zeros(rows), free, rates, integers(rows), stakes, terms, np.zeros(states + 1))


@kernel
def _price(pairs: int) -> float:
    return math.log(2 * _STAKES * pairs / _IDLE)


def share_apart(pairs: int, delta: float) -> float:
    """Of the evidence that one pair's bound takes, the share that is its own price."""
    return _price(pairs) / (_price(pairs) + _IDLE - math.log(delta))


@kernel
def bound_errors(self: Errors, samples: Floats, reach: float, level: float) -> None:
    """Tighten `radii`, given those that are there and `spreads`."""
    price = _price(len(samples))
    for k in range(_STAKES):
        stake = _HIGHEST / 2**k
        risk = stake * reach
        curve = (-math.log1p(-risk) - risk) / (risk * reach) if risk < 1 else 0.0
        for arm in range(len(samples)):
            rate, square = 1 / (samples[arm] * stake), self.spreads[arm] ** 2 + self.radii[arm] ** 2
            self.rates[arm, k], self.free[arm, k] = rate, price * rate + curve * square if risk < 1 else math.inf
            self.best[arm] = k if k == 0 or self.free[arm, k] < self.free[arm, self.best[arm]] else self.best[arm]
    for arm in range(len(samples)):
        for k in range(_STAKES):
            self.radii[arm] = min(self.radii[arm], self.free[arm, k] + (level + _IDLE) * self.rates[arm, k])


@kernel
def worst_advantage(self: Errors, process: Process, arm: int, level: float) -> float:
    """Any stakes give a bound. From the best for t = 0, raise that of the row to which the shared t would go."""
    solution, terms = process.solution, len(self.rows)
    for term in range(terms):
        row = solution.policy[term] if term < terms - 1 else arm
        self.rows[term], self.stakes[term] = row, self.best[row]
        self.effects[term] = abs(process.effects[arm, term]) if term < terms - 1 else 1.0
    least = math.inf
    for _ in range(terms * _STAKES):
        free, rate, steepest = _terms(self)
        if not free < least:
            break
        least = min(least, free + (level + _IDLE) * rate)
        if self.stakes[steepest] == 0:
            break
        self.stakes[steepest] -= 1
    return float(solution.advantages[arm] + min(least, 1e100))


@inlined
def _terms(self: Errors) -> tuple[float, float, int]:
    free, rate, steepest = 0.0, 0.0, 0
    for term in range(len(self.rows)):
        row, k, effect = self.rows[term], self.stakes[term], self.effects[term]
        free += effect * self.free[row, k] if effect > 0 else 0.0
        if effect * self.rates[row, k] > rate:
            rate, steepest = effect * self.rates[row, k], term
    return free, rate, steepest
