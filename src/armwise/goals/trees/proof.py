"""Whether the evidence shows that no other move beats this one. docs/trees.md has the proof."""

import math
from typing import Any, NamedTuple

import numpy as np

from armwise.goals.judge import Judge
from armwise.goals.trees.tree import Shape
from armwise.numerics.divergences import log_add
from armwise.numerics.parts import kernel
from armwise.numerics.state import Floats

_FINEST = 2.0**-10  # the smallest step of the search, as a share of its range


class Proof(NamedTuple):
    shape: Shape
    pooled: bool  # leaves' martingales may be multiplied. Otherwise the strongest leaf speaks for each side
    evidence: Floats


class Claim(NamedTuple):
    """That some move from `first` to just before `end`, other than `move`, is more than `margin` ahead of it."""

    move: int
    first: int
    end: int
    margin: float


@kernel
def refutes(self: Proof, claim: Claim, values: Floats, seen: Any, judge: Judge) -> bool:
    """Cover every value θ that the move could have with steps, on each of which the evidence reaches the level.

    That against the move being as low as θ only falls with θ, and that against a rival being as high as θ + margin
    only rises. So a step's two ends bound it.
    """
    starts, (bottom, top), level = self.shape.starts, seen.family.support(), judge.level()
    if claim.margin >= top - bottom:
        return True
    own, other = values[starts[claim.move]], -math.inf
    for move in range(claim.first, claim.end):
        other = values[starts[move]] if move != claim.move and values[starts[move]] > other else other
    if not -math.inf < other - claim.margin < own:
        return False
    low = max(other - claim.margin, bottom)
    high = max(min(own, top - claim.margin), low)
    below, beyond = -math.inf if low > bottom else low, math.inf if high < top - claim.margin else high
    step, finest = (high - low) / 2, (high - low) * _FINEST
    rising = _rivals(self, claim, low, seen, judge)
    start = low
    while start < high:
        end = min(start + step, high)
        falling, risen = _against(self, claim.move, end, True, seen, judge), _rivals(self, claim, end, seen, judge)
        if end > start and falling + rising >= level:
            start, rising, step = end, risen, 1.5 * step
        elif step < finest or end == start or not falling + risen >= level:
            return False
        else:
            step /= 2
    left = _against(self, claim.move, low, True, seen, judge) + _rivals(self, claim, below, seen, judge)
    return left >= level and _against(self, claim.move, beyond, True, seen, judge) + rising >= level


@kernel
def _rivals(self: Proof, claim: Claim, theta: float, seen: Any, judge: Judge) -> float:
    least, bar = math.inf, min(theta + claim.margin, seen.family.support()[1])
    for move in range(claim.first, claim.end):
        if move != claim.move:
            least = min(least, _against(self, move, bar, False, seen, judge))
    return least


@kernel
def _against(self: Proof, move: int, bar: float, at_most: bool, seen: Any, judge: Judge) -> float:
    """The least evidence, over the move's certificates, against its value being at most `bar`, or else at least."""
    shape, evidence = self.shape, self.evidence
    first, end = shape.starts[move], shape.starts[move + 1]
    for node in range(first, end):
        evidence[node] = math.inf if shape.ours[node] != at_most else 0.0 if self.pooled else -math.inf
    for node in range(end - 1, first - 1, -1):
        arm, above = shape.arm[node], shape.parent[node]
        if arm >= 0:
            mean = min(seen.average[arm], bar) if at_most else max(seen.average[arm], bar)
            evidence[node] = judge.against(arm, mean, seen) if seen.trusts(arm) else -math.inf
        if above < 0:
            break
        if shape.ours[above] != at_most:
            evidence[above] = min(evidence[above], evidence[node])
        elif self.pooled:
            evidence[above] += _hedged(evidence[node], shape.children[above])
        else:
            evidence[above] = max(evidence[above], evidence[node])
    return float(evidence[first])


@kernel
def _hedged(evidence: float, siblings: int) -> float:
    """Stake one part in `siblings` on a child and keep the rest, so that children with nothing to show cost little."""
    return evidence if siblings == 1 else log_add(evidence, math.log(siblings - 1)) - math.log(siblings)


def largest_certificate(shape: Shape, at_most: bool) -> int:
    """The most leaves that it can take to show that a move's value is at most some bar, or else at least."""
    sizes = (shape.arm >= 0).astype(int).tolist()
    for node in np.flatnonzero(shape.parent >= 0)[::-1].tolist():
        above = shape.parent[node]
        sizes[above] = sizes[above] + sizes[node] if shape.ours[above] == at_most else max(sizes[above], sizes[node])
    return int(max(sizes))
