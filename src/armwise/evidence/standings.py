"""Estimates of the arms that a drift common to all of them cannot bias.

They choose leaders, stakes and shares, so they decide how soon a verdict comes and never whether it is right.
Scores are compared within a block of draws, by taking out the block's level. Arms are then shrunk towards their
common mean by empirical Bayes, under a heavy-tailed prior so that one arm far ahead of thousands is believed.
"""

import math
from typing import NamedTuple

import numpy as np

from armwise.board import Board, Setup
from armwise.models.belief import Belief
from armwise.numerics.parts import kernel, part
from armwise.numerics.state import Floats, scalars

_PRIOR = 1 / 16  # variance of arms' log odds before any data: two arms differ by about a third
_PRIOR_ARMS = 10.0  # how many arms' worth of weight that guess has
_TAIL = 12.0  # degrees of freedom of the prior
_FASTEST = 3.0  # the most by which the fitted spread is multiplied or divided in a block; a full step can oscillate
_OWN_NOISE = 8.0  # scores before an arm's own variance counts as much as the pooled one
_HOPE = 1.2  # 8/π would make `edge` exact at a gap of zero; less measures better, as leaders are overrated


class Levels:
    draws: float
    level: float  # of the last block
    recent: float  # smoothed over the last sixteenth of the draws
    centre: float  # the arms' common mean
    spread: float  # the variance of arms around it, in units of the noise


@part
class Standings(NamedTuple):
    bounded: bool
    revives: bool  # ruled-out arms are still sampled, and may lead
    epsilon: float
    levels: Levels
    block: Floats  # rows: count, sum and sum of squares of this block's scores
    sums: Floats  # the same for all earlier blocks, each less its level
    variance: Floats  # of one score
    dispersion: Floats  # that variance as a share of the most that its mean allows

    def observe(self, arm: int, n: float, total: float, squares: float) -> None:
        self.block[0, arm] += n
        self.block[1, arm] += total
        self.block[2, arm] += squares

    def observe_all(self, batch: Belief) -> None:
        for arm in range(len(batch.pulls)):
            n, average = batch.pulls[arm], batch.average[arm]
            self.observe(arm, n, n * average, batch.squares[arm] + n * average * average)

    def edge(self, arm: int, opponent: int, board: Board) -> float:
        gap = board.estimate[opponent] - board.estimate[arm] + (0.0 if arm == board.now.leader else self.epsilon)
        return hoped(gap, board.error[arm] + board.error[opponent])

    def centre_of(self, arm: int, opponent: int, w: float, board: Board) -> float:
        return self.rate(w * board.estimate[opponent] + (1 - w) * board.estimate[arm])

    def pair_noise(self, arm: int, opponent: int, w: float, centre: float) -> float:
        return centre * (1 - centre) * self.pair_dispersion(arm, opponent, w)

    def pair_dispersion(self, arm: int, opponent: int, w: float) -> float:
        return float(w * self.dispersion[arm] + (1 - w) * self.dispersion[opponent])

    def rate(self, estimate: float) -> float:
        """The mean score that a standing implies at present."""
        margin = 0.5 / (self.levels.draws + 1)
        return min(max(estimate + self.levels.recent, margin), 1 - margin)

    def widest(self, estimate: float) -> float:
        """The variance of 0/1 scores at this standing; a constant when scores have no bounds."""
        rate = self.rate(estimate) if self.bounded else 0.5
        return rate * (1 - rate)

    def close_block(self, inertia: float, board: Board) -> None:
        """Absorb the block, whose level is fitted as if `inertia` more draws had shown the last one."""
        _absorb(self, inertia, board.estimate)
        _fit_noise(self, board.estimate)
        _shrink(self, board.estimate, board.error)
        # Certificates of epsilon belong to one leader, so a new one must be worth the loss.
        sitting = board.now.leader
        best = board.estimate[sitting] + self.epsilon / 2 if self.revives or not board.out[sitting] else -math.inf
        for arm in range(len(board.out)):
            if board.estimate[arm] > best and (self.revives or not board.out[arm]):
                board.now.leader, best = arm, board.estimate[arm]
        board.now.stale = True


@kernel
def hoped(gap: float, variance: float) -> float:
    """Roughly the mean of a gap with this estimate and variance, given that it is positive."""
    return float(gap + math.sqrt(gap * gap + _HOPE * variance)) / 2


@kernel
def runner_up(estimate: Floats, leader: int) -> int:
    """The arm with the highest estimate, leaving out `leader`."""
    best = 1 if leader == 0 else 0
    for arm in range(len(estimate)):
        if estimate[arm] > estimate[best] and arm != leader:
            best = arm
    return best


@kernel
def _absorb(self: Standings, inertia: float, estimate: Floats) -> None:
    levels, n, excess = self.levels, 0.0, 0.0
    for arm in range(len(estimate)):
        n += self.block[0, arm]
        excess += self.block[1, arm] - self.block[0, arm] * estimate[arm]
    if n == 0:
        return
    levels.level += (excess - n * levels.level) / (n + min(inertia, levels.draws))
    levels.recent += (excess - n * levels.recent) / (n + max(levels.draws / 16, min(levels.draws + 1, 64.0)))
    levels.draws += n
    for arm in range(len(estimate)):
        count, total = self.block[0, arm], self.block[1, arm]
        self.sums[0, arm] += count
        self.sums[1, arm] += total - count * levels.level
        self.sums[2, arm] += self.block[2, arm] - levels.level * (2 * total - count * levels.level)
        self.block[0, arm] = self.block[1, arm] = self.block[2, arm] = 0.0


@kernel
def _fit_noise(self: Standings, estimate: Floats) -> None:
    room = self.widest(self.levels.centre) if self.bounded else 1e-100
    found = room
    for arm in range(len(estimate)):
        n = self.sums[0, arm]
        self.variance[arm] = max(self.sums[2, arm] - self.sums[1, arm] ** 2 / n, 0.0) if n > 1 else 0.0
        found += self.variance[arm]
        room += max(n - 1, 0.0) * self.widest(estimate[arm])
    most = 1.0 if self.bounded else math.inf
    for arm in range(len(estimate)):
        unit = self.widest(estimate[arm])
        # Rare successes say little of a variance, so the pooled one's weight is counted in successes.
        weight = _OWN_NOISE / 4
        own = (self.variance[arm] + weight * found / room) / (max(self.sums[0, arm] - 1, 0.0) * unit + weight)
        self.dispersion[arm] = min(max(own, 1e-200), most)
        self.variance[arm] = self.dispersion[arm] * unit


@kernel
def _shrink(self: Standings, estimate: Floats, error: Floats) -> None:
    """One step of Fisher scoring for the arms' common mean and spread, then each arm's posterior."""
    levels = self.levels
    unit = self.widest(levels.centre)
    guess = _PRIOR * unit
    total, weights, excess, squared_weights, noise = 0.0, 0.0, _PRIOR_ARMS * guess, _PRIOR_ARMS, 0.0
    for arm in range(len(estimate)):
        noise += self.dispersion[arm] * unit / len(estimate)
    for arm in range(len(estimate)):
        n = self.sums[0, arm]
        if n > 0:
            weight = n * levels.spread / (n * levels.spread + 1)
            average = self.sums[1, arm] / n
            total += weight * average
            weights += weight
            excess += weight * weight * ((average - levels.centre) ** 2 / noise - 1 / n)
            squared_weights += weight * weight
    if weights > 0:
        levels.centre = total / weights
    fitted = min(max(excess / squared_weights, levels.spread / _FASTEST), levels.spread * _FASTEST)
    levels.spread = max(fitted, guess / 2)
    for arm in range(len(estimate)):
        n = self.sums[0, arm]
        deviation = self.sums[1, arm] / n - levels.centre if n > 0 else 0.0
        beyond = max(deviation * deviation - max(noise, self.variance[arm]) / max(n, 1.0), 0.0) / noise
        own = max(beyond * n * levels.spread / (n * levels.spread + 1), levels.spread)
        prior = (_TAIL * levels.spread + own) / (_TAIL + 1)  # the variance that a Student prior gives this arm
        estimate[arm] = levels.centre + deviation * n / (n + 1 / prior)
        error[arm] = self.variance[arm] / (n + 1 / prior)


def new_standings(setup: Setup, revives: bool) -> Standings:
    levels = scalars(Levels, recent=0.5, spread=_PRIOR / 4)
    block, sums = np.zeros((2, 3, setup.arms))
    variance, dispersion = np.full(setup.arms, 0.25), np.ones(setup.arms)
    return Standings(setup.model.bounded, revives, setup.epsilon, levels, block, sums, variance, dispersion)
