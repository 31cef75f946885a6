"""Try the open arms once each, in a random order, and repeat."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from armwise.board import Board, Setup
from armwise.goals.above import Above
from armwise.models.belief import Belief
from armwise.models.gaussian import Gaussian
from armwise.numerics.draws import below
from armwise.numerics.parts import kernel, part
from armwise.numerics.state import Floats, Ints, integers, scalars
from armwise.policies.policy import Strategy
from armwise.policies.questions.betting import contested_shares

_REVISIT = 32  # without examples, ruled-out arms share one round in this many
_RAREST = 0.1  # the least share of rounds that an open arm joins


class Lap:
    started: int  # rounds so far
    members: int
    left: int  # of them not yet handed out, which come first in the queue
    revisited: int  # the last closed arm to be let in


@part
class Runner(NamedTuple):
    epsilon: float
    examples: int  # 0 if there are none
    exact: bool
    single: bool  # the answer is one arm
    revisits: bool
    lap: Lap
    credit: Floats  # towards each arm's next turn
    queue: Ints
    place: Ints  # of each arm in the queue

    def choose(self, belief: Belief, board: Board, rng: np.random.Generator) -> int:
        lap = self.lap
        if lap.left == 0:
            _start(self, board)
        board.now.probability = 1 / lap.members
        board.now.tag = 2 * (lap.started - 1) + (lap.left == 1)
        return int(self.queue[below(lap.left, rng)])

    def assigned(self, arm: int, board: Board) -> None:
        """In a replay there has been no `choose`, and the round may have had other members."""
        lap, tag = self.lap, board.now.tag
        if lap.started != (tag >> 1) + 1:
            lap.started = tag >> 1
            _start(self, board)
        if self.place[arm] < lap.left and self.queue[self.place[arm]] == arm:
            lap.left -= 1
            moved = self.queue[lap.left]
            self.queue[self.place[arm]], self.place[moved] = moved, self.place[arm]
        if tag & 1:
            lap.left = 0
        board.now.exhausted = lap.left == 0 and lap.started == self.examples

    def learned(self, arm: int, belief: Belief, board: Board) -> None:
        pass

    def shares(self, belief: Belief, board: Board, out: Floats) -> None:
        contested_shares(self.epsilon, self.single, board, out)

    def steady(self, board: Board) -> bool:
        return True


@kernel
def _start(self: Runner, board: Board) -> None:
    lap, arms, leader = self.lap, len(board.open), board.now.leader if self.single else -1
    lap.started += 1
    lap.left = 0
    if self.single:
        _enter_rivals(self, board)
    for arm in range(0 if self.single else arms):
        if board.urgency[arm] > 0:
            _enter(self, arm)
    if self.revisits and lap.started % _REVISIT == 0:
        most = 2 * lap.left
        for _ in range(arms):
            if lap.left == most:
                break
            lap.revisited = (lap.revisited + 1) % arms
            if not board.open[lap.revisited] and lap.revisited != leader:
                _enter(self, lap.revisited)
    lap.members = lap.left


@kernel
def _enter_rivals(self: Runner, board: Board) -> None:
    lap, arms, leader = self.lap, len(board.open), board.now.leader
    closest = math.inf
    for arm in range(arms):
        if board.open[arm] and arm != leader:
            closest = min(closest, board.distance(arm, self.epsilon))
    # Distant rivals wait while the leader is being found, unless the examples could run out on them.
    patient = self.examples == 0 or 4 * lap.started < self.examples
    for arm in range(arms):
        # A total over the listed examples needs them all, even from an arm that is within epsilon of today's leader.
        if arm == leader or (self.exact and not board.out[arm]):
            _enter(self, arm)
        elif board.open[arm]:
            pace = 2 * ((1 + closest) / (1 + board.distance(arm, self.epsilon))) ** 2 if patient else 1.0
            self.credit[arm] += max(pace, _RAREST) if pace < 1 else 1.0
            if self.credit[arm] >= 1:
                self.credit[arm] -= 1
                _enter(self, arm)


@kernel
def _enter(self: Runner, arm: int) -> None:
    self.queue[self.lap.left], self.place[arm] = arm, self.lap.left
    self.lap.left += 1


@dataclass(frozen=True)
class Rounds(Strategy):
    """Give the arms that are still in contention one turn a round, in a random order. A round shares one example.

    For `Best`, arms far behind sit some rounds out, since they are beaten sooner once the true leader is known.
    """

    name = "rounds"
    design = "rounds"

    def objection(self, setup: Setup) -> str | None:
        if setup.earns:
            return super().objection(setup)
        if setup.model.bounded or isinstance(setup.model, Gaussian):
            return setup.question.crowded(setup.arms)
        return "needs bounded or Gaussian rewards"

    def build(self, setup: Setup) -> Runner:
        queue, place = integers((2, setup.arms))
        # An arm that is settled wrongly can leave two others tied for its place. Against a threshold it cannot.
        revisits = setup.examples is None and not isinstance(setup.goal, Above)
        settings = setup.epsilon, setup.examples or 0, setup.exact, setup.goal.single, revisits
        return Runner(*settings, scalars(Lap), np.zeros(setup.arms), queue, place)
