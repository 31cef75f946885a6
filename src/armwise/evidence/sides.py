"""Settle each arm's side of a threshold on its own rewards, once and for all.

Scores in [0, 1] are bet on. The wealth for "above m" is an average of Π(1 + f(x/m − 1)) over fixed fractions f, and
that for "below" is the same in 1 − x. At most one of an arm's two claims is wrong, so each needs K/δ. Other scores
use rule 3's mixture.
"""

import math
from typing import NamedTuple, cast

import numpy as np

from armwise.board import Board, Setup
from armwise.evidence.round_bets import ROUNDING
from armwise.evidence.wealth import MOST_AT_RISK
from armwise.goals.above import Bar
from armwise.goals.judge import Judge
from armwise.models.belief import Belief
from armwise.numerics.divergences import least_growth
from armwise.numerics.parts import kernel, part
from armwise.numerics.state import Flags, Floats, scalars

_FRACTIONS = MOST_AT_RISK * 0.5 ** np.arange(20)
_SMALL = 0.1  # standard deviations: the stakes for smaller gaps than this get less weight
_LEAST_MEAN = 1e-12


class Tally:
    settled: int


@part
class Sides(NamedTuple):
    bar: Bar
    judge: Judge
    population: int  # the number of examples, if the question is about them alone; otherwise 0
    tally: Tally
    edges: Floats  # for failing and for passing, the mean of 1 − x or of x that must be exceeded
    log: Floats  # [arm, side, fraction]: the wealth times its weight. Empty for scores without bounds
    total: Floats  # [arm, side]
    guessed: Flags

    def weigh(self, arm: int, score: float, tag: int, seen: Belief, board: Board) -> None:
        if board.open[arm] and not math.isnan(score):
            _bet(self, arm, 1.0, score, 0.0, tag >> 1)
            _try(self, arm, seen, board)

    def weigh_totals(self, batch: Belief, weights: Floats, seen: Belief, board: Board) -> None:
        for arm in range(len(weights)):
            if board.open[arm]:
                _bet(self, arm, batch.pulls[arm], batch.average[arm], batch.squares[arm], 0)
                _try(self, arm, seen, board)

    def steer(self, batch: Belief, board: Board) -> None:
        pass

    def review(self, seen: Belief, board: Board) -> None:
        self.bar.guess(seen, self.guessed)
        for arm in range(len(board.open)):
            board.chosen[arm] = self.guessed[arm] if board.open[arm] else board.chosen[arm]
        board.mark(seen.average)

    def shortfall(self, arm: int, seen: Belief, board: Board) -> float:
        return math.inf


@kernel
def _bet(self: Sides, arm: int, n: float, average: float, squares: float, lap: int) -> None:
    for side in range(2 if len(self.log) else 0):
        mean, null = average if side else 1 - average, self.edges[side]
        if self.population > 0:  # an example that the arm missed counts against the claim
            null = (self.population * null - self.total[arm, side]) / (self.population - lap)
        null = max(null, _LEAST_MEAN)
        for k in range(len(_FRACTIONS)):
            self.log[arm, side, k] += least_growth(n, mean, squares, _FRACTIONS[k] / null, null)
        self.total[arm, side] += n * mean


@kernel
def _evidence(self: Sides, arm: int, seen: Belief, board: Board) -> float:
    """For the side that `board.chosen` gives the arm."""
    side = int(board.chosen[arm])
    if self.bar.safe(arm, board.chosen, seen):
        return math.inf
    if not (seen.trusts(arm) and self.bar.fits(arm, board.chosen, seen)) and self.population == 0:
        return 0.0
    if len(self.log) == 0:
        return self.judge.against(arm, self.bar.edge(arm, board.chosen), seen)
    excess = self.total[arm, side] - self.population * self.edges[side]
    if self.population > 0 and excess > (ROUNDING if side else -2 * ROUNDING):
        return math.inf
    wealth = 0.0
    for k in range(len(_FRACTIONS)):
        wealth += math.exp(min(self.log[arm, side, k] - self.judge.threshold, 1.0))
    return self.judge.threshold + math.log(max(wealth, 1e-300))


@kernel
def _try(self: Sides, arm: int, seen: Belief, board: Board) -> None:
    most = -math.inf
    for passes in (False, True):
        board.chosen[arm] = passes
        most = max(most, _evidence(self, arm, seen, board))
        if most >= self.judge.threshold and not board.now.held:
            board.open[arm], board.urgency[arm], board.now.stale = False, 0.0, True
            self.tally.settled += 1
            break
    board.need[arm] = max(1 - most / self.judge.threshold, 0.0)
    if self.tally.settled == len(board.open):
        board.settle(seen.average)


def _log_weights(edge: float) -> Floats:
    """Even over the logs of the gaps that the fractions suit, from a small one up to one standard deviation."""
    edge = min(max(edge, _LEAST_MEAN), 1 - _LEAST_MEAN)
    gaps = _FRACTIONS * math.sqrt((1 - edge) / edge)
    weights = np.minimum(gaps / _SMALL, 1) ** 0.75 * np.minimum(1 / gaps, 1)
    return np.asarray(np.log(weights / weights.sum()))


def sides(setup: Setup) -> Sides:
    bar, arms = cast(Bar, setup.puzzle()), setup.arms
    edges = np.array([1 - bar.threshold - bar.epsilon, bar.threshold])
    log = np.tile([_log_weights(edge) for edge in edges], (arms if setup.model.bounded else 0, 1, 1))
    state = scalars(Tally), edges, log, np.zeros((arms, 2)), np.zeros(arms, bool)
    return Sides(bar, setup.judge(setup.goal.delta), setup.population, *state)
