"""What each action would cost, and teach about the best action, under a list of hypotheses. The sums are exact."""

import math
from typing import NamedTuple

import numpy as np

from armwise.models.appraisal import Appraisal
from armwise.models.finite.weights import Weights
from armwise.numerics.parts import inlined, kernel, part
from armwise.numerics.state import Flags, Floats, Ints, integers

_NOISE = 1e-12  # a gain below this share of the best action's entropy is rounding
_LEAST_KEPT = 1e-6  # of a gain, so that an outcome that never comes cannot shut its action out


@part
class Informer(NamedTuple):
    """An `Appraiser`. A group is the hypotheses that share a best action, kept as a linked list.

    The likeliest group is summed apart from the rest, which keeps the gains accurate when it is nearly certain. Each
    pending ask is taken to remove its share of the doubt that the ones before it leave.
    """

    variance: bool
    first: Ints  # by action: a hypothesis of its group, or −1
    groups: Ints  # the actions that have one
    next: Ints  # by hypothesis
    top: Floats  # its best mean score
    lead: Floats  # by outcome: its chance jointly with the likeliest group,
    rest: Floats  # with all the others,
    joint: Floats  # and with the group at hand
    seen: Ints  # the outcomes that have a chance

    def appraise(self, posterior: Weights, pending: Ints, eligible: Flags, out: Appraisal) -> None:
        count = _group(self, posterior, eligible, out.chance)
        entropy, rest = 0.0, 0.0
        for group in self.groups[1:count]:
            rest += out.chance[group]
            entropy -= out.chance[group] * math.log(out.chance[group])
        entropy -= (1 - rest) * math.log1p(-rest)
        for arm in range(len(eligible)):
            out.regret[arm], out.gain[arm] = _costs(self, posterior, arm, count, out.chance)
            if count > 1 and eligible[arm] and (pending[arm] > 0 or not self.variance):
                information = entropy - _doubt_left(self, posterior, arm, count)
                information = information if information > _NOISE * entropy else 0.0
                kept = max(math.pow(1 - information / entropy, float(pending[arm])), _LEAST_KEPT)
                out.gain[arm] = kept * (out.gain[arm] if self.variance else information)


@kernel
def _group(self: Informer, posterior: Weights, eligible: Flags, chance: Floats) -> int:
    """List the groups, the likeliest first, and say how many there are."""
    count = 0
    for arm in range(len(chance)):
        chance[arm], self.first[arm] = 0.0, -1
    for h in range(len(posterior.weight)):
        if posterior.weight[h] > 0:
            arm = posterior.choice(h, eligible)
            if self.first[arm] < 0:
                self.groups[count] = arm
                count += 1
            self.next[h], self.top[h] = self.first[arm], posterior.means[h, arm]
            self.first[arm] = h
            chance[arm] += posterior.weight[h]
    for k in range(count):
        if chance[self.groups[k]] > chance[self.groups[0]]:
            self.groups[0], self.groups[k] = self.groups[k], self.groups[0]
    return count


@inlined
def _costs(self: Informer, posterior: Weights, arm: int, count: int, chance: Floats) -> tuple[float, float]:
    """The expected regret, and the variance of the mean score given the best action."""
    regret, origin, shift, squares = 0.0, 0.0, 0.0, 0.0
    for k in range(count):
        group, mean = self.groups[k], 0.0
        h = self.first[group]
        while h >= 0:
            regret += posterior.weight[h] * (self.top[h] - posterior.means[h, arm])
            mean += posterior.weight[h] / chance[group] * posterior.means[h, arm]
            h = self.next[h]
        origin = mean if k == 0 else origin
        gap = mean - origin if abs(mean - origin) > _NOISE else 0.0
        shift, squares = shift + chance[group] * gap, squares + chance[group] * gap * gap
    return max(regret, 0.0), max(squares - shift * shift, 0.0)


@inlined
def _doubt_left(self: Informer, posterior: Weights, arm: int, count: int) -> float:
    """The entropy of the best action given the arm's outcome."""
    seen = _add(self, posterior, arm, self.groups[0], self.lead, self.rest, 0)
    for group in self.groups[1:count]:
        seen = _add(self, posterior, arm, group, self.rest, self.lead, seen)
    doubt = 0.0
    for group in self.groups[1:count]:
        end = _add(self, posterior, arm, group, self.joint, self.joint, seen)
        for y in self.seen[seen:end]:
            doubt += self.joint[y] * (math.log(self.lead[y] + self.rest[y]) - math.log(self.joint[y]))
            self.joint[y] = 0.0
    for y in self.seen[:seen]:
        lead, rest = self.lead[y], self.rest[y]
        if lead > 0:
            doubt += lead * (math.log1p(rest / lead) if rest < lead else math.log(lead + rest) - math.log(lead))
        self.lead[y] = self.rest[y] = 0.0
    return doubt


@inlined
def _add(self: Informer, posterior: Weights, arm: int, group: int, sums: Floats, other: Floats, seen: int) -> int:
    """Add a group's chances of each outcome to `sums`. List from `seen` on those that neither array had."""
    table, h = posterior.table, self.first[group]
    while h >= 0:
        for k in range(table.start[arm, h], table.start[arm, h + 1]):
            y, mass = table.outcome[k], posterior.weight[h] * table.chance[k]
            if mass > 0 and sums[y] == 0 and other[y] == 0:
                self.seen[seen] = y
                seen += 1
            sums[y] += mass
        h = self.next[h]
    return seen


def informer(hypotheses: int, arms: int, outcomes: int, variance: bool) -> Informer:
    lists = integers(arms), integers(arms), integers(hypotheses)
    lead, rest, joint = np.zeros((3, outcomes))
    return Informer(variance, *lists, np.zeros(hypotheses), lead, rest, joint, integers(2 * outcomes))
