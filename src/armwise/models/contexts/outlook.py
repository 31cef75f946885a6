"""Every arm's prospects in the context in hand, and which arm is best under each of many draws of them."""

import math
from typing import NamedTuple

import numpy as np

from armwise.models.contexts.belief import Contextual
from armwise.models.features.contest import MOST_DRAWS, normal_pool
from armwise.numerics.factor import Factor, add_multiple, fill
from armwise.numerics.parts import inlined, kernel, part
from armwise.numerics.state import Flags, Floats, Ints, integers


@part
class Outlook(NamedTuple):
    """Serves the index rules as a `Survey` does. The arms' covariance is diag(own) + factor · factorᵀ."""

    mean: Floats
    variance: Floats
    own: Floats
    factor: Floats

    def refresh(self, belief: Contextual, pending: Ints) -> None:
        """A pending ask narrows its arm as if it had returned its mean at a context that shares one part in d."""
        _refresh(self, belief, pending)

    def look(self, belief: Contextual) -> None:
        _look(self, belief)


@kernel
def _look(self: Outlook, belief: Contextual) -> None:
    belief.encoder.encode(belief.detail, False)
    for arm in range(len(self.mean)):
        self.mean[arm], self.own[arm], shared = belief.regression.moments(arm, belief.encoder.x, self.factor[arm])
        self.variance[arm] = self.own[arm] + shared


@inlined
def _refresh(self: Outlook, belief: Contextual, pending: Ints) -> None:
    regression = belief.regression
    _look(self, belief)
    for arm in range(len(pending)):
        if pending[arm] > 0:
            precision = pending[arm] * regression.weight_at(self.mean[arm]) / regression.fit.noise
            self.variance[arm] /= 1 + self.variance[arm] * precision / regression.shape.columns


@part
class Draws(NamedTuple):
    """Joint draws of the arms' means, from a fixed pool of normals, at a place set by how many rewards there are."""

    pool: Floats
    best: Floats  # the highest mean of each draw
    winner: Ints
    values: Floats
    root: Floats  # of the arms' covariance, if there are few enough arms for that to be the shorter way
    work: Floats

    def run(self, belief: Contextual, outlook: Outlook, eligible: Flags, first: int, last: int) -> None:
        """Find the winners of the draws from `first` up to `last`."""
        _run(self, belief, outlook, eligible, first, last)


@kernel
def _run(self: Draws, belief: Contextual, outlook: Outlook, eligible: Flags, first: int, last: int) -> None:
    arms, size = len(eligible), belief.regression.size()
    start, few = int(belief.regression.fit.heard) * (arms + size), arms <= min(size, len(self.root))
    if few:
        _condense(self, outlook, size)
    best, winner, values = self.best[first:last], self.winner[first:last], self.values[first:last]
    fill(best, -math.inf)
    for arm in range(arms):
        if not eligible[arm]:
            continue
        fill(values, outlook.mean[arm])
        for j in range(arm + 1 if few else size):
            _shake(self, values, self.root[j, arm] if few else outlook.factor[arm, j], start + j, first)
        if not few:
            _shake(self, values, math.sqrt(outlook.own[arm]), start + size + arm, first)
        for m in range(len(values)):
            winner[m] = arm if values[m] > best[m] else winner[m]
            best[m] = max(values[m], best[m])


@inlined
def _shake(self: Draws, values: Floats, sd: float, coordinate: int, first: int) -> None:
    add_multiple(values, sd, self.pool[coordinate * MOST_DRAWS % (len(self.pool) - MOST_DRAWS) + first :])


@inlined
def _condense(self: Draws, outlook: Outlook, size: int) -> None:
    for arm in range(len(self.root)):
        fill(self.root[arm], 0.0)
        self.root[arm, arm] = math.sqrt(outlook.own[arm])
    for j in range(size):
        Factor(self.root, self.work).add(outlook.factor[:, j], 0.0, 1.0)


def new_outlook(arms: int, size: int) -> Outlook:
    return Outlook(np.zeros(arms), np.zeros(arms), np.zeros(arms), np.zeros((arms, size)))


def new_draws(arms: int, draws: int) -> Draws:
    few = arms if arms <= 64 else 0
    room = np.zeros(draws), integers(draws), np.zeros(draws), np.zeros((few, few + 1)), np.zeros(few + 1)
    return Draws(normal_pool(), *room)
