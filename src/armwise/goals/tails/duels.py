"""The best arm by a quantile or a CVaR. A rival puts the answer's value at some x, and another's past x + epsilon."""

import math
from typing import Any, NamedTuple

import numpy as np

from armwise.goals.judge import Judge
from armwise.goals.question import Rival
from armwise.models.tails.curves import VALUE
from armwise.models.tails.values import Tail
from armwise.numerics.parts import kernel, part
from armwise.numerics.state import Flags, Floats, scalars

_LOOKS = 128  # at the stopping condition, each time that the samples double
_FINEST = 2.0**-12  # the smallest step of the search, as a share of the gap between the estimates
_MOST_STEPS = 4000
_COST, _LEAD, _TRAIL, _DUE = range(4)


class Search:
    leader: int
    due: float  # the leader's, which tells one drawing of its curve from another
    nearest: int


@part
class TailDuels(NamedTuple):
    epsilon: float
    sampling: bool  # it is only shown one belief, as that grows, and its weights are asks
    last: Search
    duels: Floats  # for each arm, its duel's last cost, with the two weights and the curve that gave it

    def guess(self, seen: Any, chosen: Flags) -> None:
        best = 0
        for arm in range(len(chosen)):
            chosen[arm] = False
            if (seen.pulls[arm] > 0, seen.average[arm]) > (seen.pulls[best] > 0, seen.average[best]):
                best = arm
        chosen[best] = True

    def closest(self, seen: Any, weights: Floats, chosen: Flags, rival: Rival) -> float:
        return _closest(self, seen, weights, _leader(chosen), rival)

    def proven(self, seen: Any, chosen: Flags, judge: Judge) -> bool:
        leader, stride = _leader(chosen), 1
        while 2 * _LOOKS * stride <= judge.last.draws:
            stride *= 2
        if judge.last.draws % stride:
            return False
        for _ in range(len(chosen)):
            rival = judge.last.blocker
            if rival != leader and not beats(seen, leader, rival, self.epsilon, judge.level()):
                return False
            judge.last.blocker = (rival + 1) % len(chosen)
        return True

    def doubt(self, seen: Any, chosen: Flags, judge: Judge, open: Flags) -> None:
        """An arm is out only once it is shown to be no better than the leader, with no tolerance."""
        leader = _leader(chosen)
        for arm in range(len(open)):
            open[arm] = arm == leader or not beats(seen, leader, arm, 0.0, judge.level())


def tail_duels(epsilon: float, arms: int) -> TailDuels:
    return TailDuels(epsilon, False, scalars(Search, leader=-1), np.zeros((arms, 4)))


@kernel
def _leader(chosen: Flags) -> int:
    for arm in range(len(chosen)):
        if chosen[arm]:
            return arm
    return 0


@kernel
def _closest(self: TailDuels, seen: Tail, weights: Floats, leader: int, rival: Rival) -> float:
    for arm in range(len(weights)):
        rival.means[arm], rival.gains[arm] = seen.average[arm], 0.0
    nearest = _nearest(self, seen, weights, leader)
    x, own, other = seen.curves.crossing(leader, nearest, self.epsilon, weights[leader], weights[nearest])
    rival.means[leader] = min(x, seen.average[leader])
    rival.means[nearest] = max(x + self.epsilon, seen.average[nearest])
    rival.gains[leader], rival.gains[nearest] = max(own, 1e-300), max(other, 1e-300)  # both are in play
    return float(weights[leader] * own + weights[nearest] * other)


@kernel
def _nearest(self: TailDuels, seen: Tail, weights: Floats, leader: int) -> int:
    """A duel's cost only rises with its weights until a curve is drawn again, so an earlier cost can rule it out."""
    last, duels, lead, first = self.last, self.duels, weights[leader], self.last.nearest
    remembered = self.sampling and leader == last.leader and seen.due[leader] == last.due
    least, nearest = math.inf, len(weights)
    for k in range(-1, len(weights)):  # the last nearest comes first, as it is usually still near
        arm = first if k < 0 else k
        if arm == leader or k == first:
            continue
        more, other_more = lead - duels[arm, _LEAD], weights[arm] - duels[arm, _TRAIL]
        if remembered and duels[arm, _DUE] == seen.due[arm] and min(more, other_more) >= 0:
            floor = duels[arm, _COST] * (1 - 1e-9 if more + other_more > 0 else 1.0)  # for rounding
            if floor > least or (floor == least and arm > nearest):
                continue
        _, own, other = seen.curves.crossing(leader, arm, self.epsilon, lead, weights[arm])
        cost = duels[arm, _COST] = lead * own + weights[arm] * other
        duels[arm, _LEAD], duels[arm, _TRAIL], duels[arm, _DUE] = lead, weights[arm], seen.due[arm]
        if nearest == len(weights) or cost < least or (cost == least and arm < nearest):
            least, nearest = cost, arm
    last.leader, last.due, last.nearest = leader, seen.due[leader], nearest
    return nearest


@kernel
def beats(seen: Tail, leader: int, rival: int, margin: float, level: float) -> bool:
    """Whether the evidence excludes every pair of laws with the rival's value more than `margin` ahead.

    If the leader's value is in [low, end), then it is under `end` and the rival's is over `low` + margin. So that sum
    bounds the evidence on the whole step, and the steps cover the line.
    """
    if not (seen.trusts(leader) and seen.trusts(rival)):
        return False
    gauge, lead, trail = seen.family, seen.pulls[leader], seen.pulls[rival]
    x, own, other = seen.curves.crossing(leader, rival, margin, lead, trail)
    if lead * own + trail * other < level:
        return False
    step = max(abs(seen.average[leader] - seen.average[rival]) + margin, 1e-11 * abs(x), 1e-200)
    finest = step * _FINEST
    if gauge.under(leader, gauge.snap(leader, x + finest)) + gauge.over(rival, x + margin) < level:
        return False
    low, floor = seen.curves.nodes[leader, 0, VALUE], gauge.under(leader, math.inf)
    if gauge.under(leader, low) + gauge.over(rival, -math.inf) < level:
        return False
    step, held = max(x - step - low, step), gauge.over(rival, low + margin)
    for _ in range(_MOST_STEPS):
        if held + floor >= level:
            return True
        end = gauge.snap(leader, min(low + step, x) if low < x else low + step)  # tied values are told apart only at x
        if end > low and gauge.under(leader, end) + held >= level:
            low, held, step = end, gauge.over(rival, end + margin), min(1.5 * step, max(abs(x - end), step) * 1.25)
        elif step < finest:
            return False
        else:
            step /= 2
    return False
