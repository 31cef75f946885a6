"""Send a rival's samples to the leaf that might refute it fastest.

Where a rival needs all of a node's children, any one can refute it. A child that merely looked harmless at first would
otherwise be left alone, while its siblings did the work slowly.
"""

import math
from typing import Any, NamedTuple

from armwise.goals.question import Rival
from armwise.goals.trees.rival import Search
from armwise.numerics.parts import kernel
from armwise.numerics.state import Floats, Ints


class Probe(NamedTuple):
    daring: float  # a leaf's hope is its average, moved by √(daring · ln(samples of its side)) standard errors
    hopes: Floats  # of each node
    leaves: Ints  # the arm that each node's hope comes from


@kernel
def redirect(self: Probe, search: Search, seen: Any, weights: Floats, rival: Rival) -> None:
    """After `closest_rival`, on each side, give the most hopeful leaf the evidence of those with more samples."""
    shape = search.shape
    for move in range(len(shape.starts) - 1):
        first, end = shape.starts[move], shape.starts[move + 1]
        heaviest = -1
        for arm in shape.arm[first : end if search.marked[first] else first]:
            if arm >= 0 and rival.gains[arm] > 0 and (heaviest < 0 or weights[arm] > weights[heaviest]):
                heaviest = arm
        if heaviest >= 0:
            noise = seen.family.variance(seen.pulls[heaviest], seen.squares[heaviest], rival.means[heaviest])
            best = _hopeful(self, search, seen, weights, move, self.daring * noise * math.log1p(weights[heaviest]))
            for arm in shape.arm[first:end]:
                if arm >= 0 and weights[arm] > weights[best]:
                    rival.gains[best] += rival.gains[arm] * weights[arm] / weights[best]
                    rival.gains[arm] = 0.0


@kernel
def _hopeful(self: Probe, search: Search, seen: Any, weights: Floats, move: int, doubt: float) -> int:
    """Minimax on hopes, keeping to the children that the rival chose."""
    shape = search.shape
    first, end = shape.starts[move], shape.starts[move + 1]
    falls = first == search.hunt.first
    for node in range(first, end):
        self.leaves[node] = shape.arm[node]
    for node in range(end - 1, first - 1, -1):
        arm, above = shape.arm[node], shape.parent[node]
        if arm >= 0:
            self.hopes[node] = (seen.average[arm] if falls else -seen.average[arm]) + math.sqrt(doubt / weights[arm])
        if above < 0:
            break
        needs_all = shape.ours[above] == falls
        kept = needs_all or search.marked[node] or not search.marked[above]
        if kept and (self.leaves[above] < 0 or (self.hopes[node] > self.hopes[above]) == needs_all):
            self.hopes[above], self.leaves[above] = self.hopes[node], self.leaves[node]
    return int(self.leaves[first])
