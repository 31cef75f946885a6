"""Evidence on the CVaR of scores that are bounded, or have a bounded moment."""

import math
from typing import NamedTuple

import numpy as np

from armwise.models.tails.bets import Stakes, new_stakes
from armwise.models.tails.curves import IMPOSSIBLE, ROOT, VALUE, Curves
from armwise.models.tails.sketch import COUNT, GREATEST, LEAST, MEAN, Sketch, count_of
from armwise.models.tails.values import CASH
from armwise.models.tails.wealth import best_far, wealth_over, wealth_under
from armwise.numerics.parts import kernel, part
from armwise.numerics.state import Floats

BINS = 128


@part
class TailMean(NamedTuple):
    """The sketch holds Y = sign · score, so that the tail is always Y's upper one. Its mean is called c."""

    sketch: Sketch
    stakes: Stakes
    sign: float
    bottom: float  # of c, and of the quantile where the tail starts
    top: float
    overrun: Floats  # each arm's sum of |score|^order, less twice what the bound allows

    def add(self, arm: int, score: float) -> float:
        self.sketch.add(arm, self.sign * score, self)
        if self.stakes.order:
            self.overrun[arm] += abs(score) ** self.stakes.order - 2 * self.stakes.limit
        return self.estimate(arm)

    def coarseness(self, share: float, n: float) -> float:
        """Finest at the far end, where values lie furthest apart, and coarse well outside the tail."""
        depth, mass = max(1 - share, 1 / n), self.stakes.mass
        if depth <= mass:
            return math.sqrt(depth / mass)
        return min(1 + ((depth - mass) / (mass / 2 + 4 * math.sqrt(mass / n))) ** 2, 4 / mass)

    def estimate(self, arm: int) -> float:
        return self.sign * _upper_mean(self.sketch.bins[arm, : self.sketch.used[arm]], self.stakes.mass)

    def ready(self, arm: int) -> bool:
        """Scores that belie the bound on their moment would otherwise give a quick and worthless verdict."""
        return bool(self.overrun[arm] <= 0)

    def under(self, arm: int, x: float) -> float:
        return _against(self, arm, self.sign * x, -self.sign)

    def over(self, arm: int, x: float) -> float:
        return _against(self, arm, self.sign * x, self.sign)

    def snap(self, arm: int, x: float) -> float:
        return x

    def draw(self, arm: int, curves: Curves) -> None:
        _draw(self, arm, curves)

    def support(self) -> tuple[float, float]:
        return (self.bottom, self.top) if self.sign > 0 else (-self.top, -self.bottom)


@kernel
def _upper_mean(bins: Floats, mass: float) -> float:
    """Values are taken to be spread evenly in the bin where the tail starts."""
    whole = mass * count_of(bins)
    left, shortfall, greatest = whole, 0.0, bins[len(bins) - 1, GREATEST]
    for k in range(len(bins) - 1, -1, -1):
        taken = min(bins[k, COUNT], left)
        reach = min(bins[k, GREATEST] - bins[k, MEAN], bins[k, MEAN] - bins[k, LEAST])
        shortfall += taken * (greatest - bins[k, MEAN] - reach * (1 - taken / bins[k, COUNT]))
        left -= taken
        if left <= 0:
            break
    return float(greatest - shortfall / whole)


@kernel
def _against(self: TailMean, arm: int, claim: float, side: float) -> float:
    """The log wealth against c being past the claim, on the `side` −1 or 1."""
    bins, stakes = self.sketch.bins[arm, : self.sketch.used[arm]], self.stakes
    if claim >= self.top if side > 0 else claim <= self.bottom:
        return math.inf
    if side * (claim - _upper_mean(bins, stakes.mass)) < 0:
        return CASH
    stakes.lay(bins)
    if side < 0:
        return wealth_under(stakes, bins, claim)
    z = _point(self, _settle(self, claim, side, _start(stakes), False)[1])
    return wealth_over(stakes, claim, z, self.bottom, self.top)


@kernel
def _draw(self: TailMean, arm: int, curves: Curves) -> None:
    bins, steps = self.sketch.bins[arm, : self.sketch.used[arm]], curves.steps()
    centre, nodes = _upper_mean(bins, self.stakes.mass), curves.nodes[arm]
    self.stakes.lay(bins)
    for side in (-1.0, 1.0):
        edge, place = max(self.top, centre) if side > 0 else min(self.bottom, centre), _start(self.stakes)
        for step in range(steps + 1):
            claim, divergence = centre + (edge - centre) * curves.away(min(step, steps - 1)), IMPOSSIBLE
            if step < steps and edge != centre:
                inside = claim - (claim - centre) * 1e-6 if step == steps - 1 else claim
                divergence, place = _settle(self, inside, side, place, curves.fineness > 1)
            k = steps + 1 + step if side * self.sign > 0 else steps - step
            nodes[k, VALUE] = self.sign * claim
            nodes[k, ROOT] = self.sign * side * math.sqrt(min(max(divergence, 0.0), IMPOSSIBLE))
    curves.used[arm] = 2 * steps + 2


@kernel
def _start(stakes: Stakes) -> int:
    """The point where the tail starts."""
    left = stakes.mass * stakes.laid.n
    for k in range(stakes.laid.points - 1, 0, -1):
        left -= stakes.counts[k]
        if left < 0:
            return k
    return 0


@kernel
def _point(self: TailMean, place: int) -> float:
    return float(self.stakes.points[place]) if place >= 0 else min(self.bottom, self.stakes.points[0])


@kernel
def _settle(self: TailMean, claim: float, side: float, place: int, thorough: bool) -> tuple[float, int]:
    """The least divergence to a law with this c, and the point z where its tail starts, searching on from `place`.

    Upwards it is a maximum over z with one peak. Downwards it is a minimum, whose first dip will do unless `thorough`.
    """
    stakes, best, found, misses = self.stakes, -math.inf, place, 0
    while -1 <= place < stakes.laid.points and (misses < 2 or (thorough and side < 0)):
        z, growth = _point(self, place), math.inf
        if side > 0 and stakes.order:
            growth = best_far(stakes, claim, z, self.top, 0.01 if thorough else 0.3)[0]
        elif side > 0 and z >= self.top:
            break
        elif side > 0 or z < claim:
            stakes.offer_over(claim, z) if side > 0 else stakes.offer_under(claim, z, place + 1)
            growth = stakes.growth(stakes.best_stake())
        if side * growth > best:
            best, found, misses = side * growth, place, 0
        elif growth < math.inf:
            misses += 1
        place += int(side)
    return side * best / stakes.laid.n, found


def bounded_tail_mean(sketch: Sketch, mass: float, sign: float) -> TailMean:
    bottom, top = min(sign, 0.0), max(sign, 0.0)
    arms, bins, _ = sketch.bins.shape
    return TailMean(sketch, new_stakes(mass, 0.0, top, bins), sign, bottom, top, np.zeros(arms))


def heavy_tail_mean(sketch: Sketch, mass: float, sign: float, order: float, bound: float) -> TailMean:
    """Hölder's and Markov's inequalities bound c and the quantile."""
    bottom, top = -((bound / (1 - mass)) ** (1 / order)), (bound / mass) ** (1 / order)
    arms, bins, _ = sketch.bins.shape
    return TailMean(sketch, new_stakes(mass, order, bound, bins), sign, bottom, top, np.zeros(arms))
