"""Which row is best under each of many draws of θ, and the variance form of information that follows from it."""

import functools
import math
from typing import NamedTuple

import numpy as np

from armwise.models.appraisal import Appraisal
from armwise.models.features.rows import Rows, Survey
from armwise.numerics.factor import Factor, add_multiple, dot, fill
from armwise.numerics.parts import kernel, part
from armwise.numerics.state import Flags, Floats, Ints, integers

MOST_DRAWS = 4096
_POOL = 262_139  # a prime, so that successive stretches do not fall into step
_HOPELESS = 5.0  # a row this many standard deviations behind the leader wins under 3 draws in ten million


@part
class Contest(NamedTuple):
    """The draws come from a fixed pool of normals, at a place set by how many scores have been heard.

    So they are a function of the log, and a replay finds the same figures.
    """

    pool: Floats
    best: Floats  # the highest x·θ of each draw
    winner: Ints
    values: Floats
    white: Floats
    leader: Floats

    def start(self, rows: Rows, j: int) -> int:
        """Where the pool holds coordinate j of every draw, before it is given the posterior's covariance."""
        return (int(rows.regression.fit.heard) % _POOL * len(self.white) + j) * len(self.best) % _POOL

    def run(self, rows: Rows, factor: Factor, mean: Floats, eligible: Flags) -> None:
        _run(self, rows, factor, mean, eligible)


@kernel
def _run(self: Contest, rows: Rows, factor: Factor, mean: Floats, eligible: Flags) -> None:
    leader, best, winner, values = -1, self.best, self.winner, self.values
    for arm in range(len(mean)):
        leader = arm if eligible[arm] and (leader < 0 or mean[arm] > mean[leader]) else leader
    factor.whiten(rows.columns[:, leader], self.leader)
    fill(best, -math.inf)
    for arm in range(len(mean)):
        if not eligible[arm]:
            continue
        apart = factor.whiten(rows.columns[:, arm], self.white) + dot(self.leader, self.leader)
        if (mean[leader] - mean[arm]) ** 2 > _HOPELESS**2 * max(apart - 2 * dot(self.white, self.leader), 0.0):
            continue
        fill(values, mean[arm])
        for j in range(len(self.white)):
            add_multiple(values, self.white[j], self.pool[self.start(rows, j) :])
        for m in range(len(values)):
            winner[m] = arm if values[m] > best[m] else winner[m]
            best[m] = max(values[m], best[m])


@functools.cache
def normal_pool() -> Floats:
    pool = np.resize(np.random.default_rng(0).standard_normal(_POOL), _POOL + MOST_DRAWS)
    pool.flags.writeable = False
    return pool


def new_contest(dimension: int, draws: int) -> Contest:
    return Contest(normal_pool(), np.zeros(draws), integers(draws), np.zeros(draws), *np.zeros((2, dimension)))


@part
class RowAppraiser(NamedTuple):
    """Algorithm 6 of Russo and Van Roy (2018): group the draws by their best row. A row's gain is xᵀLx, where L is
    the covariance of the groups' mean θ. All of it is in whitened coordinates.
    """

    survey: Survey
    contest: Contest
    group: Ints  # of each row that won a draw
    sums: Floats  # of each group's draws
    centre: Floats
    between: Floats  # L

    def appraise(self, posterior: Rows, pending: Ints, eligible: Flags, out: Appraisal) -> None:
        self.survey.refresh(posterior, pending)
        self.contest.run(posterior, self.survey.factor, self.survey.mean, eligible)
        _group(self, posterior, out.chance)
        _appraise(self, posterior, out)


@kernel
def _group(self: RowAppraiser, rows: Rows, chance: Floats) -> None:
    winner, groups = self.contest.winner, 0
    fill(chance, 0.0)
    for arm in winner:
        if chance[arm] == 0:
            self.group[arm], groups = groups, groups + 1
            fill(self.sums[self.group[arm]], 0.0)
        chance[arm] += 1
    for j in range(len(self.centre)):
        normals, total = self.contest.pool[self.contest.start(rows, j) :], 0.0
        for m in range(len(winner)):
            self.sums[self.group[winner[m]], j] += normals[m]
            total += normals[m]
        self.centre[j] = total / len(winner)
        fill(self.between[j], 0.0)
    for arm in range(len(chance)):
        if chance[arm] > 0:
            shift, wins = self.sums[self.group[arm]], chance[arm]
            for j in range(len(shift)):
                shift[j] = shift[j] / wins - self.centre[j]
            chance[arm] = wins / len(winner)
            for j in range(len(shift)):
                add_multiple(self.between[j], chance[arm] * shift[j], shift)


@kernel
def _appraise(self: RowAppraiser, rows: Rows, out: Appraisal) -> None:
    white, highest = self.contest.white, 0.0
    for value in self.contest.best:
        highest += value / len(self.contest.best)
    for arm in range(len(out.gain)):
        self.survey.factor.whiten(rows.columns[:, arm], white)
        gain = 0.0
        for j in range(len(white)):
            gain += white[j] * dot(white, self.between[j])
        out.gain[arm] = max(gain, 0.0)
        out.regret[arm] = max(highest - self.survey.mean[arm] - dot(white, self.centre), 0.0)


def new_appraiser(survey: Survey, draws: int) -> RowAppraiser:
    arms, d = len(survey.mean), len(survey.direction)
    sums = np.zeros((min(arms, draws), d))
    return RowAppraiser(survey, new_contest(d, draws), integers(arms), sums, np.zeros(d), np.zeros((d, d)))
