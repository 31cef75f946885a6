"""The published methods for a pool, which stop by their own proofs.

A **heat** finds arms within ε of its members' best, on rewards of its own, and is wrong with at most its risk. There is
one heat of all the arms, or one for each group and then a final among their winners. The rule says how many more
rewards it wants of each arm, as that arm's urgency.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from armwise.board import Board, Setup
from armwise.goals.any_of_top import AnyOfTop
from armwise.goals.top_fraction import GROUP_RISK, TopFraction
from armwise.models.belief import Belief
from armwise.numerics.factor import fill
from armwise.numerics.kl_bounds import kl_upper
from armwise.numerics.parts import kernel, part
from armwise.numerics.state import Floats, Ints, integers, scalars

METHODS = ("kl", "hoeffding", "median", "kl union", "hoeffding union")
_KL, _HOEFFDING, _MEDIAN = range(3)


class Heat:
    number: int  # of heats begun
    left: int  # members, which come first in `members`
    wanted: float  # rewards until the next look
    epsilon: float
    risk: float
    horizon: float  # under the union over rounds, the t that the bounds were worked out for


@part
class Heats(NamedTuple):
    method: int
    union: bool
    k: int
    m: int
    groups: int  # 0 if there is only the final
    epsilon: float  # of each heat
    risk: float  # of the final
    heat: Heat
    members: Ints
    winners: Ints
    pulls: Floats
    total: Floats
    lower: Floats
    upper: Floats

    def weigh(self, arm: int, score: float, tag: int, seen: Any, board: Board) -> None:
        heat = self.heat
        if heat.number == 0:
            _begin(self, board)
        wanted = board.urgency[arm] > 0
        if math.isnan(score) or not (wanted or (board.open[arm] and self.method != _MEDIAN)):
            return
        self.pulls[arm] += 1
        self.total[arm] += score
        self.lower[arm] = math.nan
        if wanted:
            board.urgency[arm] -= 1
            heat.wanted -= 1
        if heat.wanted == 0 and (_halve(self, board) if self.method == _MEDIAN else _compare(self, board)):
            _end(self, seen, board)

    def weigh_totals(self, batch: Belief, weights: Floats, seen: Any, board: Board) -> None:
        """Pools take no totals, so this serves LUCB on a list of arms."""
        if self.heat.number == 0:
            _begin(self, board)
        for arm in range(len(weights)):
            if batch.pulls[arm] > 0:
                self.pulls[arm] += batch.pulls[arm]
                self.total[arm] += batch.pulls[arm] * batch.average[arm]
                self.lower[arm] = math.nan
        self.heat.wanted = 0.0
        for arm in range(len(weights)):
            board.urgency[arm] = self.pulls[arm] == 0
            self.heat.wanted += board.urgency[arm]
        if self.heat.wanted == 0 and _compare(self, board):
            _end(self, seen, board)

    def steer(self, batch: Belief, board: Board) -> None:
        pass

    def review(self, seen: Any, board: Board) -> None:
        """The best guess goes by averages that are marked down for few rewards."""
        for arm in range(len(board.estimate)):
            board.estimate[arm] = seen.average[arm] - 0.5 / math.sqrt(max(seen.pulls[arm], 1e-9))
        if board.now.answer < 0:
            for arm in range(len(board.estimate)):
                board.chosen[arm], board.open[arm] = False, True
            for _ in range(self.k):
                best = -1
                for arm in range(len(board.estimate)):
                    if not board.chosen[arm] and (best < 0 or board.estimate[arm] > board.estimate[best]):
                        best = arm
                board.chosen[best] = True
            board.mark(board.estimate)

    def shortfall(self, arm: int, seen: Any, board: Board) -> float:
        return math.inf


@kernel
def _begin(self: Heats, board: Board) -> None:
    heat, arms = self.heat, len(self.members)
    size, final = arms // max(self.groups, 1), heat.number == self.groups
    heat.left = self.groups if final and self.groups > 0 else size
    for place in range(heat.left):
        self.members[place] = self.winners[place] if final and self.groups > 0 else heat.number * size + place
    heat.number, heat.epsilon, heat.risk = heat.number + 1, self.epsilon, self.risk if final else GROUP_RISK
    if self.method == _MEDIAN:
        heat.epsilon, heat.risk = heat.epsilon / 4, heat.risk / 2
    _restart(self, board)


@kernel
def _restart(self: Heats, board: Board) -> None:
    heat = self.heat
    quota = np.ceil(2 * math.log(3 / heat.risk) / heat.epsilon**2) if self.method == _MEDIAN else 1.0
    for arm in range(len(self.members)):
        board.open[arm], board.urgency[arm], self.pulls[arm], self.total[arm] = False, 0.0, 0.0, 0.0
    for arm in self.members[: heat.left]:
        board.open[arm], board.urgency[arm] = True, quota
    heat.wanted = quota * heat.left


@kernel
def _end(self: Heats, seen: Any, board: Board) -> None:
    if self.heat.number <= self.groups:
        self.winners[self.heat.number - 1] = self.members[0]
        _begin(self, board)
    elif board.now.held:  # look again after one more reward
        board.urgency[self.members[0]] = self.heat.wanted = 1.0
    else:
        for arm in range(len(self.members)):
            board.chosen[arm] = False
        for arm in self.members[: self.k]:
            board.chosen[arm] = True
        board.settle(seen.average)


@kernel
def _rank(self: Heats, places: int) -> None:
    """Put the members with the best averages first, in order. Among equals the one that was ahead stays so."""
    members = self.members
    for place in range(places):
        best = place
        for other in range(place + 1, self.heat.left):
            one, two = members[other], members[best]
            if self.total[one] * self.pulls[two] > self.total[two] * self.pulls[one]:
                best = other
        members[place], members[best] = members[best], members[place]


@kernel
def _halve(self: Heats, board: Board) -> bool:
    heat = self.heat
    _rank(self, (heat.left + 1) // 2)
    heat.left, heat.epsilon, heat.risk = (heat.left + 1) // 2, heat.epsilon * 3 / 4, heat.risk / 2
    if heat.left > 1:
        _restart(self, board)
    return heat.left == 1


@kernel
def _compare(self: Heats, board: Board) -> bool:
    """LUCB-k-m: the lowest bound of the first k, the rarest of the next m − k, and the highest bound of the rest."""
    heat, members = self.heat, self.members
    _rank(self, self.m)
    if self.union and board.now.rounds > heat.horizon:
        heat.horizon = board.now.rounds * 1.1
        fill(self.lower, math.nan)
    weakest, rarest, strongest = members[0], members[self.m - 1], members[heat.left - 1]
    for place in range(heat.left):
        arm = members[place]
        if math.isnan(self.lower[arm]):
            _bound(self, arm)
        if place < self.k:
            weakest = arm if self.lower[arm] < self.lower[weakest] else weakest
        elif place < self.m:
            rarest = arm if self.pulls[arm] < self.pulls[rarest] else rarest
        elif place == self.m or self.upper[arm] > self.upper[strongest]:
            strongest = arm
    if self.upper[strongest] - self.lower[weakest] < heat.epsilon:
        return True
    board.urgency[weakest] = board.urgency[strongest] = 1.0
    heat.wanted = 2.0
    if self.m > self.k:
        board.urgency[rarest], heat.wanted = 1.0, 3.0
    return False


@kernel
def _bound(self: Heats, arm: int) -> None:
    n = self.pulls[arm]
    average = min(max(self.total[arm] / n, 0.0), 1.0)
    looks = 1.25 * self.heat.horizon**4 if self.union else 2 * math.sqrt(n)
    level = math.log(looks * self.heat.left / self.heat.risk) / n
    if self.method == _HOEFFDING:
        self.lower[arm], self.upper[arm] = average - math.sqrt(level / 2), average + math.sqrt(level / 2)
    else:
        self.lower[arm], self.upper[arm] = 1 - kl_upper(1 - average, level), kl_upper(average, level)


def heats(setup: Setup) -> Heats:
    """Only the two-stage method is given `TopFraction` itself. The others get the question among the slots."""
    goal, k = setup.question, getattr(setup.goal, "k", 1)
    m, groups = goal.m if isinstance(goal, AnyOfTop) else k, goal.groups if isinstance(goal, TopFraction) else 0
    share = 0.5 if groups else 1.0
    state = scalars(Heat), integers(setup.arms), integers(groups)
    union, method = divmod(METHODS.index(setup.stopping.threshold), 3)
    return Heats(
        method,
        union == 1,
        k,
        m,
        groups,
        share * setup.epsilon,
        share * goal.delta,
        *state,
        *np.zeros((4, setup.arms)),
    )
