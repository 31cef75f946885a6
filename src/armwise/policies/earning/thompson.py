"""Thompson sampling, without drawing for arms that cannot win.

A cut lies low in the leader's posterior. An arm whose mass above it is small has that tail bounded by an exponential,
and is drawn only when one shared clock says that a proposal from the bound is due. If nothing lands above the cut,
those arms are drawn from below it. The choice has exactly the distribution of drawing them all.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from armwise.board import Board, Setup
from armwise.models.independent.posterior import Posterior
from armwise.models.independent.quadrature import Quadrature, new_quadrature
from armwise.numerics.parts import inlined, kernel, part
from armwise.numerics.state import Floats, Ints, scalars
from armwise.policies.policy import EarningStrategy

_DEPTH = 2.0  # the cut's distance below the leader's mean, in its standard deviations
_SLACK = 0.7  # it moves when it is this far from there
_FAR = 0.3  # the most mass under an arm's bound for it to be left to the clock


class Cut:
    value: float
    leader: int  # the arm that it follows; −1 until there is one
    near: int  # how many arms are always drawn
    hazard: float  # of all the others together


@part
class Sampler(NamedTuple):
    cut: Cut
    near: Ints
    hazard: Floats  # −ln(1 − mass under the arm's bound); negative for an arm that is always drawn
    quadrature: Quadrature

    def choose(self, belief: Posterior, board: Board, rng: np.random.Generator) -> int:
        cut, winner, best = self.cut, -1, -math.inf
        board.now.probability = math.nan
        for k in range(cut.near):
            if board.eligible[self.near[k]]:
                theta = belief.of(self.near[k]).sample(rng)
                if theta > best:
                    winner, best = self.near[k], theta
        clock = rng.standard_exponential()
        for arm in range(len(self.hazard) if clock < cut.hazard else 0):
            clock -= max(self.hazard[arm], 0.0)
            if clock < 0:
                clock = rng.standard_exponential()
                theta = _above(arm, cut.value, belief, rng) if board.eligible[arm] else -math.inf
                if theta > best:
                    winner, best = arm, theta
        for arm in range(len(self.hazard) if best <= cut.value else 0):
            if self.hazard[arm] >= 0 and board.eligible[arm]:
                theta = _below(arm, cut.value, belief, rng)
                if theta > best:
                    winner, best = arm, theta
        return winner

    def assigned(self, arm: int, board: Board) -> None:
        pass

    def learned(self, arm: int, belief: Posterior, board: Board) -> None:
        cut = self.cut
        if arm < 0 or cut.leader < 0:
            _move_cut(self, belief)
            return
        law = belief.of(arm)
        moved = (law.mean() - cut.value) / law.sd() - _DEPTH
        if moved > _SLACK or (arm == cut.leader and moved < -_SLACK):
            _move_cut(self, belief)
        elif law.mean() < cut.value or self.hazard[arm] >= 0:
            self.hazard[arm] = _hazard(arm, cut.value, belief)
            _tally(self)

    def shares(self, belief: Posterior, board: Board, out: Floats) -> None:
        self.quadrature.chances(belief, board.eligible, out)

    def steady(self, board: Board) -> bool:
        return True


@kernel
def _move_cut(self: Sampler, posterior: Posterior) -> None:
    cut = self.cut
    cut.value = -math.inf
    for arm in range(len(self.hazard)):
        law = posterior.of(arm)
        if law.mean() - _DEPTH * law.sd() > cut.value:
            cut.value, cut.leader = law.mean() - _DEPTH * law.sd(), arm
    for arm in range(len(self.hazard)):
        self.hazard[arm] = _hazard(arm, cut.value, posterior)
    _tally(self)


@inlined
def _hazard(arm: int, cut: float, posterior: Posterior) -> float:
    law = posterior.of(arm)
    decay = law.decay(cut)
    if not 0 < decay < math.inf:
        return -1.0
    mass = math.exp(law.log_shape(cut) + law.log_scale()) / decay
    return -math.log1p(-mass) if mass < _FAR else -1.0


@inlined
def _tally(self: Sampler) -> None:
    near, total = 0, 0.0
    for arm in range(len(self.hazard)):
        if self.hazard[arm] < 0:
            self.near[near] = arm
            near += 1
        else:
            total += self.hazard[arm]
    self.cut.near, self.cut.hazard = near, total


@inlined
def _above(arm: int, cut: float, posterior: Posterior, rng: np.random.Generator) -> float:
    """Propose from the bound. A rejection means that the draw is below the cut."""
    law, height = posterior.of(arm), rng.standard_exponential()
    theta = cut + height / law.decay(cut)
    return theta if law.log_shape(theta) - law.log_shape(cut) + height > -rng.standard_exponential() else -math.inf


@kernel
def _below(arm: int, cut: float, posterior: Posterior, rng: np.random.Generator) -> float:
    while True:
        theta = posterior.of(arm).sample(rng)
        if theta <= cut:
            return theta


def new_sampler(arms: int) -> Sampler:
    cut = scalars(Cut, value=-math.inf, leader=-1, near=arms)
    return Sampler(cut, np.arange(arms), np.full(arms, -1.0), new_quadrature(arms))


@dataclass(frozen=True)
class Thompson(EarningStrategy):
    """Draw each arm's mean from its posterior and choose the highest (Thompson 1933).

    Each arm's chance is its chance of being best, so delays and batches need no care.
    """

    name = "thompson"
    split = "shares"

    def build(self, setup: Setup) -> Sampler:
        return new_sampler(setup.arms)
