"""Learn which arms refute a rival at the least regret: the arm player of the game for regret."""

from typing import NamedTuple

import numpy as np

from armwise.numerics.adahedge import hedge_step, hedge_weights
from armwise.numerics.factor import copy_into
from armwise.numerics.parts import kernel, part
from armwise.numerics.state import Floats, Ints, integers

_LEARNERS = 64  # past so many arms, rivals share a row and take it from each other
_FIRST_GAP = 1e-6
_DRAFT = -1


@part
class Refuter(NamedTuple):
    """An AdaHedge learner for each rival, whose weights are tracked. A step is drafted in the last row, then kept."""

    pair: Ints  # the leader and the rival that each row serves
    sums: Floats
    gaps: Floats
    owed: Floats  # each arm's proposed turns less those it has had
    weights: Floats

    def draft(self, leader: int, rival: int, gains: Floats) -> int:
        """Name the arm to try. `gains` is the evidence for each unit of regret, scaled to at most 1."""
        return _draft(self, leader, rival, gains)

    def keep(self) -> None:
        self.move(_DRAFT, self.row(self.pair[_DRAFT, 1]))

    def row(self, rival: int) -> int:
        return rival % (len(self.gaps) - 1)

    def move(self, source: int, target: int) -> None:
        self.pair[target, 0], self.pair[target, 1] = self.pair[source, 0], self.pair[source, 1]
        self.gaps[target] = self.gaps[source]
        copy_into(self.sums[source], self.sums[target])
        copy_into(self.owed[source], self.owed[target])


@kernel
def _draft(self: Refuter, leader: int, rival: int, gains: Floats) -> int:
    self.move(self.row(rival), _DRAFT)
    pair, sums, owed, weights = self.pair[_DRAFT], self.sums[_DRAFT], self.owed[_DRAFT], self.weights
    if pair[0] != leader or pair[1] != rival:
        pair[0], pair[1], self.gaps[_DRAFT] = leader, rival, _FIRST_GAP
        for arm in range(len(sums)):
            sums[arm] = owed[arm] = 0.0
    hedge_weights(sums, self.gaps[_DRAFT], weights)
    self.gaps[_DRAFT] = hedge_step(sums, self.gaps[_DRAFT], weights, gains)
    hedge_weights(sums, self.gaps[_DRAFT], weights)  # the rival moved first, so the learner may play after the step
    total, chosen = 0.0, rival
    for arm in range(len(sums)):
        weights[arm] = weights[arm] if gains[arm] > 0 else 0.0
        total += weights[arm]
    for arm in range(len(sums)):
        owed[arm] += weights[arm] / total
    for arm in range(len(sums)):
        chosen = arm if weights[arm] > 0 and owed[arm] > owed[chosen] else chosen
    owed[chosen] -= 1
    return chosen


def new_refuter(arms: int) -> Refuter:
    rows = min(arms, _LEARNERS) + 1
    sums, owed = np.zeros((2, rows, arms))
    return Refuter(integers((rows, 2), -1), sums, np.zeros(rows), owed, np.zeros(arms))
