"""Bets against a claim about the CVaR c = min over z of z + E(Y − z)₊ / mass, which is the mean of Y's upper tail.

Each stakes a share of the wealth on an asset that is never negative, and has a mean of at most 1 if the claim holds.
They are the dual forms of the least divergence to such a law (Agrawal, Koolen and Juneja 2021).
"""

import math
from typing import NamedTuple

import numpy as np

from armwise.models.tails.sketch import COUNT, GREATEST, LEAST, MEAN
from armwise.numerics.parts import kernel, part
from armwise.numerics.state import Floats, scalars


class Laid:
    points: int
    assets: int
    n: float
    bound: float  # on the moment: the stated one, or the scores' own if that is larger


@part
class Stakes(NamedTuple):
    """Scratch for one arm. Each bin's count is split between its two ends so as to keep its mean.

    The log wealth from a score is concave within a bin, so that can only lower it.
    """

    mass: float
    order: float  # of the bounded moment, or 0 for scores that end at `limit`
    limit: float  # the greatest Y, or the bound on E|Y|^order
    laid: Laid
    points: Floats
    counts: Floats
    powers: Floats  # at each point, the tangent to |y|^order at its bin's mean
    assets: Floats
    held: Floats  # how many scores paid each of those

    def lay(self, bins: Floats) -> None:
        _lay(self, bins)

    def offer_under(self, claim: float, z: float, first: int) -> None:
        """If c ≤ claim with its minimum at z: (Y − z)₊ / (mass · (claim − z)). Points before `first` pay nothing."""
        slope, rest, assets = 1 / (claim - z), self.laid.n, 0
        for k in range(first, self.laid.points):
            self.assets[assets] = max(1 + (self.points[k] - claim) * slope, 0.0) / self.mass
            self.held[assets], rest, assets = self.counts[k], rest - self.counts[k], assets + 1
        self.close(assets, 0.0, rest)

    def offer_over(self, claim: float, z: float) -> None:
        """If c ≥ claim and Y ≤ limit, for any z: limit − max(Y, z), over the most that its mean can be."""
        price, rest, assets = self.limit - z - self.mass * (claim - z), self.laid.n, 0
        for k in range(self.laid.points - 1, -1, -1):
            if self.points[k] <= z:
                break
            self.assets[assets] = max(self.limit - self.points[k], 0.0) / price
            self.held[assets], rest, assets = self.counts[k], rest - self.counts[k], assets + 1
        self.close(assets, (self.limit - z) / price, rest)

    def close(self, assets: int, asset: float, rest: float) -> None:
        self.assets[assets], self.held[assets] = asset, rest
        self.laid.assets = assets + (1 if rest > 1e-14 * self.laid.n else 0)

    def growth(self, stake: float) -> float:
        """The log wealth from staking this share on the asset on offer."""
        return _growth(self.assets[: self.laid.assets], self.held, stake)

    def best_stake(self) -> float:
        return _best_stake(self.assets[: self.laid.assets], self.held)

    def heavy_growth(self, claim: float, z: float, far: float) -> float:
        """If c ≥ claim under the moment bound: from staking all on an asset that is worthless only at Y = `far`."""
        return _heavy_growth(self, claim, z, far)


@kernel
def _lay(self: Stakes, bins: Floats) -> None:
    points, n, moment = 0, 0.0, 0.0
    for k in range(len(bins)):
        count, least, greatest = bins[k, COUNT], bins[k, LEAST], bins[k, GREATEST]
        mean = min(max(bins[k, MEAN], least), greatest)
        upper = count * ((mean - least) / (greatest - least)) if greatest > least else 0.0
        slope = math.copysign(abs(mean) ** (self.order - 1), mean) if self.order else 0.0
        for end in range(2 if greatest > least else 1):
            self.points[points], self.counts[points] = (greatest, upper) if end else (least, count - upper)
            self.powers[points] = slope * (mean + self.order * (self.points[points] - mean))
            points += 1
        n, moment = n + count, moment + count * slope * mean
    self.laid.points, self.laid.n, self.laid.bound = points, n, max(self.limit, moment / n)


@kernel
def _growth(assets: Floats, held: Floats, stake: float) -> float:
    total = 0.0
    for k in range(len(assets) if stake > 0 else 0):
        change = stake * (assets[k] - 1)
        if not change > -1:
            return -math.inf
        total += held[k] * math.log1p(change)
    return total


@kernel
def _best_stake(assets: Floats, held: Floats) -> float:
    """Newton's method from 0, kept inside a bracket."""
    stake, low, high, most = 0.0, 0.0, 1.0, 1 - 1e-9
    for _ in range(60):
        slope = bend = 0.0
        for k in range(len(assets)):
            pull = (assets[k] - 1) / (1 + stake * (assets[k] - 1))
            slope, bend = slope + held[k] * pull, bend + held[k] * pull * pull
        low, high = (stake, high) if slope > 0 else (low, stake)
        if high == 0 or low == most or not bend > 0:
            break
        target = stake + slope / bend
        if abs(target - stake) <= 1e-4 * min(stake, 1 - stake):
            break
        stake = target if low < target < min(high, most) else most if high == 1 else (low + high) / 2
    return stake


@kernel
def _heavy_growth(self: Stakes, claim: float, z: float, far: float) -> float:
    """The asset is |Y|^r / (r · far^(r−1)) − (Y − z)₊ + base, which Young's inequality keeps from being negative."""
    base, weight = far * (1 - 1 / self.order) - z, far ** (1 - self.order) / self.order
    price, total = self.laid.bound * weight - self.mass * (claim - z) + base, 0.0
    if base < 0 or not price > 0:
        return -math.inf
    for k in range(self.laid.points):
        change = ((self.powers[k] - self.laid.bound) * weight - max(self.points[k] - z, 0.0)) / price
        change += self.mass * (claim - z) / price
        if not change > -1:
            return -math.inf
        total += self.counts[k] * math.log1p(change)
    return total


def new_stakes(mass: float, order: float, limit: float, bins: int) -> Stakes:
    return Stakes(mass, order, limit, scalars(Laid), *np.zeros((5, 2 * bins + 1)))
