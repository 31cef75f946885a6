"""The closest rival of a move: for some value θ, the move falls to θ and another rises to θ + ε.

To pull a node down takes all its children where we choose, and any one where the opponent does; to push it up, the
reverse. So at each θ the cost is a recursion of sums and minima. It is not convex in θ, so θ is found by branch and
bound. The leaves' tangents bound an interval: their sums and minima are concave, and so least at one of its ends.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from armwise.goals.question import Rival
from armwise.goals.trees.tree import Shape
from armwise.numerics.parts import inlined, kernel
from armwise.numerics.state import Flags, Floats, Ints, integers, scalars

_HALVINGS = 30
_MOST_TRIES = 400
_SMALL = 100  # leaves, up to which the search is all but exact


class Hunt:
    live: int  # how many nodes may have to move
    first: int  # the answer's nodes run from here
    end: int  # to just before here
    taken: int  # how many leaves the rival rests on


class Search(NamedTuple):
    shape: Shape
    epsilon: float
    tolerance: float
    hunt: Hunt
    values: Floats  # of the nodes, by the estimates
    live: Ints
    marked: Flags
    costs: Floats  # of a node: at the middle of an interval, and by the tangents at its two ends
    cheapest: Ints  # a node's child. The last entry is the root's, among the other moves
    taken: Ints
    intervals: Floats  # a stack


def new_search(shape: Shape, epsilon: float) -> Search:
    nodes, leaves = len(shape.arm), int(shape.arm.max()) + 1
    marks = np.zeros(nodes), integers(nodes), np.zeros(nodes, bool), np.zeros((nodes + 1, 3)), integers(nodes + 1)
    tolerance = 1e-4 if leaves <= _SMALL else 0.02
    return Search(shape, epsilon, tolerance, scalars(Hunt), *marks, integers(leaves), np.zeros((_HALVINGS + 2, 2)))


@kernel
def closest_rival(self: Search, seen: Any, weights: Floats, move: int, rival: Rival) -> float:
    """`self.values` must be up to date."""
    starts, (bottom, top) = self.shape.starts, seen.family.support()
    self.hunt.first, self.hunt.end = starts[move], starts[move + 1]
    for arm in range(len(weights)):
        rival.means[arm], rival.gains[arm] = seen.average[arm], 0.0
    own, other = self.values[starts[move]], -math.inf
    for k in range(len(starts) - 1):
        other = self.values[starts[k]] if k != move and self.values[starts[k]] > other else other
    if self.epsilon >= top - bottom:
        return math.inf
    if not -math.inf < other - self.epsilon < own:
        _tie(self, weights, other, rival)
        return 0.0
    low = max(other - self.epsilon, bottom)
    high = max(min(own, top - self.epsilon), low)
    _gather(self, low, high)
    theta = _branch_and_bound(self, seen, weights, low, high)
    _cost(self, seen, weights, theta, 0.0)
    _take(self)
    theta, cost = _polish(self, seen, weights, low, high), 0.0
    for node in self.taken[: self.hunt.taken]:
        arm = self.shape.arm[node]
        rival.means[arm] = _place(self, seen, node, theta)
        rival.gains[arm] = _gain(seen, arm, rival.means[arm])
        cost += weights[arm] * rival.gains[arm]
    return cost


@inlined
def _falls(self: Search, node: int) -> bool:
    return bool(self.hunt.first <= node < self.hunt.end)


@inlined
def _needs_all(self: Search, node: int) -> bool:
    return node >= 0 and bool(self.shape.ours[node] == _falls(self, node))


@inlined
def _place(self: Search, seen: Any, node: int, theta: float) -> float:
    if _falls(self, node):
        return float(min(self.values[node], theta))
    return float(max(self.values[node], min(theta + self.epsilon, seen.family.support()[1])))


@inlined
def _gain(seen: Any, arm: int, mean: float) -> float:
    return 0.0 if mean == seen.average[arm] else float(min(seen.gain(arm, mean), 1e100))


@inlined
def _slope(seen: Any, arm: int, mean: float) -> float:
    return float(
        (mean - seen.average[arm]) / max(seen.family.variance(seen.pulls[arm], seen.squares[arm], mean), 1e-150)
    )


@kernel
def _gather(self: Search, low: float, high: float) -> None:
    """List the nodes, but for those below one that is in place at every θ of the range."""
    for node in range(len(self.marked)):
        self.marked[node] = False
    node = live = 0
    while node < len(self.values):
        value = self.values[node]
        moves = value >= low if _falls(self, node) else value <= high + self.epsilon
        if moves or not _needs_all(self, self.shape.parent[node]):
            self.live[live], live, node = node, live + 1, node + 1
        else:
            node = self.shape.after[node]
    self.hunt.live = live


@kernel
def _cost(self: Search, seen: Any, weights: Floats, theta: float, reach: float) -> tuple[float, float]:
    """The cost at θ, and a bound on the least cost within `reach` of it."""
    costs, first = self.costs, self.hunt.first
    costs[-1, 0] = costs[-1, 1] = costs[-1, 2] = math.inf
    for node in self.live[: self.hunt.live]:
        costs[node, 0] = costs[node, 1] = costs[node, 2] = 0.0 if _needs_all(self, node) else math.inf
    for k in range(self.hunt.live - 1, -1, -1):
        node = self.live[k]
        arm, above = self.shape.arm[node], self.shape.parent[node]
        if arm >= 0:
            mean = _place(self, seen, node, theta)
            cost, tilt = weights[arm] * _gain(seen, arm, mean), weights[arm] * reach * _slope(seen, arm, mean)
            costs[node, 0], costs[node, 1], costs[node, 2] = cost, cost - tilt, cost + tilt
        if _needs_all(self, above):
            for end in range(3):
                costs[above, end] += costs[node, end]
        elif node != first:
            if costs[node, 0] <= costs[above, 0]:
                self.cheapest[above] = node
            for end in range(3):
                costs[above, end] = min(costs[above, end], costs[node, end])
    return costs[first, 0] + costs[-1, 0], min(costs[first, 1] + costs[-1, 1], costs[first, 2] + costs[-1, 2])


@kernel
def _branch_and_bound(self: Search, seen: Any, weights: Floats, low: float, high: float) -> float:
    stack, size, finest = self.intervals, 1, (high - low) * 2.0**-_HALVINGS
    least, best = math.inf, (low + high) / 2
    stack[0, 0], stack[0, 1] = best, (high - low) / 2
    for _ in range(_MOST_TRIES):
        size -= 1
        theta, reach = stack[size, 0], stack[size, 1]
        cost, bound = _cost(self, seen, weights, theta, reach)
        if cost < least:
            least, best = cost, theta
        if max(bound, 0.0) < least * (1 - self.tolerance) and reach > finest:
            for side in (-0.5, 0.5):
                stack[size, 0], stack[size, 1] = theta + side * reach, reach / 2
                size += 1
        if size == 0:
            break
    return best


@kernel
def _take(self: Search) -> None:
    """List the leaves that the last `_cost` rested on."""
    self.hunt.taken = 0
    for node in self.live[: self.hunt.live]:
        above = self.shape.parent[node]
        picked = node == self.hunt.first or _needs_all(self, above) or self.cheapest[above] == node
        self.marked[node] = picked and (above < 0 or self.marked[above])
        if self.marked[node] and self.shape.arm[node] >= 0:
            self.taken[self.hunt.taken] = node
            self.hunt.taken += 1


@kernel
def _polish(self: Search, seen: Any, weights: Floats, low: float, high: float) -> float:
    """The best θ for those leaves, whose cost has one minimum."""
    for _ in range(_HALVINGS):
        theta, slope = (low + high) / 2, 0.0
        for node in self.taken[: self.hunt.taken]:
            arm = self.shape.arm[node]
            slope += weights[arm] * _slope(seen, arm, _place(self, seen, node, theta))
        if slope == 0:
            break
        low, high = (theta, high) if slope < 0 else (low, theta)
    return (low + high) / 2


@kernel
def _tie(self: Search, weights: Floats, other: float, rival: Rival) -> None:
    """Nothing need move. On each side, of the leaves that set the value, it is the lightest that needs samples."""
    ours = theirs = -1
    for node in range(len(self.values)):
        above, arm, value = self.shape.parent[node], self.shape.arm[node], self.values[node]
        if above < 0:
            self.marked[node] = node == self.hunt.first or not value < other
        else:
            self.marked[node] = self.marked[above] and (value == self.values[above] or math.isnan(value))
        if arm >= 0 and self.marked[node] and _falls(self, node):
            ours = arm if ours < 0 or weights[arm] < weights[ours] else ours
        elif arm >= 0 and self.marked[node]:
            theirs = arm if theirs < 0 or weights[arm] < weights[theirs] else theirs
    rival.gains[ours] = rival.gains[theirs] = 1e-300
