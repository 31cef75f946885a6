"""Means that rise to one peak and then fall.

In every exponential family the best monotone fit pools adjacent violators into blocks at their weighted average. One
pass from each end gives that fit for every prefix and suffix (Stout 2008), and a peak joins one of each.
"""

import math
from typing import NamedTuple

import numpy as np

from armwise.models.shapes.structure import Points, lend_nothing
from armwise.numerics.factor import fill
from armwise.numerics.parts import inlined, kernel, part
from armwise.numerics.state import Floats, Ints, integers, scalars


class Block(NamedTuple):
    weight: float
    level: float
    cost: float


@inlined
def _pooled(points: Points, one: Block, other: Block) -> Block:
    heavy, light = (one, other) if one.weight >= other.weight else (other, one)
    weight = heavy.weight + light.weight
    level = heavy.level + (light.level - heavy.level) * (light.weight / weight)
    moved = heavy.weight * points.divergence(heavy.level, level) + light.weight * points.divergence(light.level, level)
    return Block(weight, level, heavy.cost + light.cost + moved)


@part
class Slope(NamedTuple):
    """Entry n describes the best rising fit to the first n arms from one end, by its top block."""

    order: Ints
    below: Ints  # how many arms lie under that block
    weight: Floats
    level: Floats  # −∞ for no arms
    cost: Floats  # of the whole fit

    def climb(self, points: Points) -> None:
        for n, arm in enumerate(self.order):
            top, below = Block(points.weight[arm], points.average[arm], 0.0), n
            while self.level[below] > top.level:
                top, below = _pooled(points, top, self.block(below)), self.below[below]
            self.below[n + 1], self.weight[n + 1], self.level[n + 1] = below, top.weight, top.level
            self.cost[n + 1] = self.cost[below] + top.cost

    def block(self, n: int) -> Block:
        return Block(self.weight[n], self.level[n], self.cost[n] - self.cost[self.below[n]])

    def write(self, n: int, out: Floats) -> None:
        top = n
        for place in range(n - 1, -1, -1):
            top = top if place >= self.below[top] else self.below[top]
            out[self.order[place]] = self.level[top]


class Least:
    cost: float


@part
class Unimodal(NamedTuple):
    left: Slope
    right: Slope
    place: Ints  # of each arm, from the left
    least: Least

    def fit(self, points: Points, out: Floats) -> None:
        _fit(self, points, out)

    def rival(self, points: Points, fit: Floats, leader: int, arm: int, out: Floats) -> float:
        """The evidence is what the best fit that peaks at `arm` costs beyond the best of all."""
        return max(_peak(self, points, arm, out) - self.least.cost, 0.0)

    def weight(self, points: Points, arm: int) -> float:
        return float(points.weight[arm])

    def lend(self, arm: int, out: Floats) -> None:
        lend_nothing(arm, out)


@kernel
def _fit(self: Unimodal, points: Points, out: Floats) -> None:
    arms, rising = len(out), 0
    for slope in (self.left, self.right):
        slope.climb(points)
    self.least.cost = math.inf
    for n in range(arms + 1):
        if self.left.cost[n] + self.right.cost[arms - n] < self.least.cost:
            rising, self.least.cost = n, self.left.cost[n] + self.right.cost[arms - n]
    self.left.write(rising, out)
    self.right.write(arms - rising, out)


@kernel
def _peak(self: Unimodal, points: Points, arm: int, out: Floats) -> float:
    """The peak absorbs the higher of the blocks beside it until neither is above it."""
    left, right, arms = self.left, self.right, len(out)
    top = Block(points.weight[arm], points.average[arm], 0.0)
    before, after = self.place[arm], arms - 1 - self.place[arm]
    while max(left.level[before], right.level[after]) > top.level:
        if left.level[before] > right.level[after]:
            top, before = _pooled(points, top, left.block(before)), left.below[before]
        else:
            top, after = _pooled(points, top, right.block(after)), right.below[after]
    fill(out, top.level)
    left.write(before, out)
    right.write(after, out)
    return float(top.cost + left.cost[before] + right.cost[after])


def new_unimodal(positions: Floats) -> Unimodal:
    order, room = np.argsort(positions), len(positions) + 1
    left, right = (
        Slope(way.copy(), integers(room), np.zeros(room), np.full(room, -math.inf), np.zeros(room))
        for way in (order, order[::-1])
    )
    return Unimodal(left, right, np.argsort(order), scalars(Least))
