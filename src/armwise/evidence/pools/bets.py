"""Bet against each candidate of a pool on its own rewards, at a level that needs only one good one to stand.

A candidate's upper bound is a mean at which bets against it have multiplied a wealth by 1/α. It is then wrong with
chance α, which is large, but every good candidate's must be wrong for the highest bound to fall below the quantile.
Only the lower bounds pay for a union. The verdict comes when no rival's upper bound is ε above a lower one.
"""

import math
from typing import NamedTuple

import numpy as np

from armwise.board import Board, Setup
from armwise.goals.top_fraction import LAPSE, TopFraction
from armwise.models.belief import Belief
from armwise.numerics.divergences import least_growth
from armwise.numerics.parts import kernel, part
from armwise.numerics.state import Floats

_BOLDEST = 0.9  # the share of a wealth that one bet can lose
_STRIDE = 2.5  # between stakes
_CAUTION = 1.0  # standard errors taken off an average to choose the leader
_FAVOUR = 0.5  # of the leader's best share of the samples, as it may not last


@part
class PoolBets(NamedTuple):
    epsilon: float
    lapse: float  # ln(1/α)
    level: float  # of the lower bounds
    caution: float
    favour: float
    against: Floats  # stakes
    backing: Floats
    draws: Floats  # how often the pool has given each candidate
    lower: Floats
    upper: Floats

    def weigh(self, arm: int, score: float, tag: int, seen: Belief, board: Board) -> None:
        if math.isnan(score):
            return
        n, average, squares = seen.pulls[arm], seen.average[arm], seen.squares[arm]
        level = self.lapse * self.draws[arm]
        self.upper[arm] = 1 - _raised(1 - self.upper[arm], n, 1 - average, squares, self.against, level)
        self.lower[arm] = _raised(self.lower[arm], n, average, squares, self.backing, self.level)
        board.estimate[arm] = average - self.caution * math.sqrt((squares + 0.5) / (n + 1) / n)
        _look(self, seen, board)

    def weigh_totals(self, batch: Belief, weights: Floats, seen: Belief, board: Board) -> None:
        pass

    def steer(self, batch: Belief, board: Board) -> None:
        pass

    def review(self, seen: Belief, board: Board) -> None:
        pass

    def shortfall(self, arm: int, seen: Belief, board: Board) -> float:
        worst = 0.0
        for rival in range(len(self.upper)):
            worst = max(worst, self.upper[rival] - self.lower[arm]) if rival != arm else worst
        return worst

    def repeated(self, arm: int) -> None:
        """A candidate that the pool gave c times stands for c draws, so its bound must hold with chance 1 − αᶜ."""
        self.draws[arm] += 1
        self.upper[arm] = 1.0


@kernel
def _raised(bound: float, n: float, average: float, squares: float, stakes: Floats, level: float) -> float:
    """The lower bound, or a higher mean at which the wealth reaches the level."""
    low, high = max(bound, 1e-12), average
    if low >= high or not _reaches(low, n, average, squares, stakes, level):
        return bound
    for _ in range(8):
        middle = (low + high) / 2
        low, high = (middle, high) if _reaches(middle, n, average, squares, stakes, level) else (low, middle)
    return low


@kernel
def _reaches(mean: float, n: float, average: float, squares: float, stakes: Floats, level: float) -> bool:
    """Whether the average of Π(1 + f(x/mean − 1)) over the stakes f does."""
    total = 0.0
    for stake in stakes:
        total += math.exp(min(least_growth(n, average, squares, stake / mean, mean) - level, 10.0))
    return total >= len(stakes)


@kernel
def _look(self: PoolBets, seen: Belief, board: Board) -> None:
    """Give the verdict, or want a reward of the leader or of the rival with the highest bound."""
    leader, surest, arms = -1, 0, len(self.upper)
    for arm in range(arms):
        if seen.pulls[arm] > 0 and (leader < 0 or board.estimate[arm] > board.estimate[leader]):
            leader = arm
        surest = arm if self.lower[arm] > self.lower[surest] else surest
    rival, effort, blocked = 1 if leader == 0 else 0, 0.0, False
    for arm in range(arms):
        board.open[arm] = self.upper[arm] > self.lower[leader] + self.epsilon or arm == leader
        board.urgency[arm] = 0.0
        blocked = blocked or (arm != surest and self.upper[arm] > self.lower[surest] + self.epsilon)
        if arm != leader:
            effort += seen.pulls[arm] * math.sqrt(seen.pulls[arm])
            rival = arm if self.upper[arm] > self.upper[rival] else rival
    if not (blocked or board.now.held):
        board.now.answer = surest
    board.now.leader, owed = leader, (self.favour * effort) ** (2 / 3) - seen.pulls[leader]
    board.urgency[leader if owed > 0 else rival] = max(owed, 1.0)


def _stakes(least: float) -> Floats:
    return np.geomspace(least, _BOLDEST, math.ceil(math.log(_BOLDEST / least) / math.log(_STRIDE)) + 1)


def pool_bets(setup: Setup) -> PoolBets:
    """A bound narrows as √(level / n), so the leader's n^1.5 is best in proportion to the sum of its rivals'."""
    goal, arms, epsilon = setup.goal, setup.arms, setup.epsilon
    assert isinstance(goal, TopFraction)
    lapse, level = -math.log(LAPSE), math.log(arms / (goal.delta - goal.all_lapse(arms)))
    steering = _CAUTION, _FAVOUR * math.sqrt((level + 1) / (lapse + 1))
    stakes = _stakes(0.8 * epsilon), _stakes(0.4 * epsilon)
    return PoolBets(epsilon, lapse, level, *steering, *stakes, np.ones(arms), np.zeros(arms), np.ones(arms))
