"""What it costs to move each arm's quantile or CVaR to any value. It steers the sampling, and no proof rests on it."""

import math
from typing import NamedTuple

import numpy as np

from armwise.models.tails.sketch import first_reaching
from armwise.numerics.parts import inlined, kernel, part
from armwise.numerics.state import Floats, Ints, integers

VALUE, ROOT = range(2)
IMPOSSIBLE = 900.0  # the divergence that stands for an infinite one
_NODES, _STEPS, _NEAREST = 192, 20, 1e-4


@part
class Curves(NamedTuple):
    """The square root of the divergence, negative below the estimate, is linear between nodes and level past them.

    Two nodes at one value make a jump, and the later one holds there.
    """

    nodes: Floats  # by arm, node and field
    used: Ints
    fineness: int  # 1 in an experiment

    def put(self, arm: int, value: float, side: float, divergence: float) -> None:
        """Add a node after the others, on the `side` −1 or 1 of the estimate."""
        k = min(self.used[arm], self.nodes.shape[1] - 1)
        self.nodes[arm, k, VALUE] = value if k == 0 else max(value, self.nodes[arm, k - 1, VALUE])
        self.nodes[arm, k, ROOT] = side * math.sqrt(min(max(divergence, 0.0), IMPOSSIBLE))
        self.used[arm] = k + 1

    def steps(self) -> int:
        """How many nodes a smooth curve has on each side."""
        return _STEPS * self.fineness

    def away(self, step: int) -> float:
        """The share of its reach at which a smooth curve has this node: 0, and then growing geometrically to 1."""
        return float(_NEAREST ** (1 - step / (self.steps() - 1))) if step else 0.0

    def crossing(self, high: int, low: int, margin: float, lead: float, trail: float) -> tuple[float, float, float]:
        """The cheapest x, at these weights, with `high` at most x and `low` over x + margin; and their divergences."""
        lead, trail = (lead, trail) if lead + trail > 0 else (1.0, 1.0)
        return _crossing(self.nodes[high, : self.used[high]], self.nodes[low, : self.used[low]], margin, lead, trail)


@kernel
def _crossing(high: Floats, low: Floats, margin: float, lead: float, trail: float) -> tuple[float, float, float]:
    j = max(first_reaching(low, ROOT, 1e-300) - 1, 0)
    x = low[j, VALUE] - margin
    i = first_reaching(high, VALUE, x)
    drop = min(_line(high, i, x, 0.0)[0], 0.0) ** 2  # just short of x, `low` need not move
    least, found = lead * drop, (x, drop, 0.0)
    for _ in range(len(high) + len(low) + 1):
        while i < len(high) and high[i, VALUE] <= x:
            i += 1
        while j < len(low) and low[j, VALUE] - margin <= x:
            j += 1
        end = min(high[i, VALUE] if i < len(high) else math.inf, low[j, VALUE] - margin if j < len(low) else math.inf)
        width = end - x if end < math.inf else 0.0
        (own, own_rise), (other, other_rise) = _line(high, i, x, width), _line(low, j, x + margin, width)
        bend = lead * own_rise**2 + trail * other_rise**2
        share = min(max(-(lead * own * own_rise + trail * other * other_rise) / bend, 0.0), 1.0) if bend > 0 else 0.0
        drop, climb = min(own + share * own_rise, 0.0) ** 2, max(other + share * other_rise, 0.0) ** 2
        if lead * drop + trail * climb < least:
            least, found = lead * drop + trail * climb, (x + share * width, drop, climb)
        if own >= 0 or end == math.inf or trail * max(other, 0.0) ** 2 > least:
            break
        x = end
    return found


@inlined
def _line(nodes: Floats, after: int, x: float, width: float) -> tuple[float, float]:
    """The root at x, which lies just before node `after`, and its rise over `width`."""
    if after == 0 or after == len(nodes):
        return nodes[max(after - 1, 0), ROOT], 0.0
    run, rise = nodes[after, VALUE] - nodes[after - 1, VALUE], nodes[after, ROOT] - nodes[after - 1, ROOT]
    if not run > 0:
        return nodes[after, ROOT], 0.0
    return nodes[after - 1, ROOT] + rise * ((x - nodes[after - 1, VALUE]) / run), rise * (width / run)


def new_curves(arms: int, fineness: int = 1) -> Curves:
    return Curves(np.zeros((arms, _NODES * fineness, 2)), integers(arms, 1), fineness)
