"""Top-two sampling."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from armwise.board import Board, Setup
from armwise.models.belief import Belief
from armwise.numerics.draws import lowest
from armwise.numerics.parts import inlined, kernel, part
from armwise.numerics.state import Floats, scalars
from armwise.policies.policy import Chooser, Strategy
from armwise.policies.questions.challenge import challenge
from armwise.policies.questions.sampling import least_asks

_EXACT_ARMS = 32
_REFRESH = 1 / 64  # with more arms, rivals' indices follow the leader only when its count has grown by this share


class Lead:
    arm: int
    count: float  # its asks when the indices were last computed; negative if they must be computed again
    asks: float  # of all arms
    ready: int  # every arm before this one is trusted


@part
class TopTwoChooser(NamedTuple):
    epsilon: float
    lead: Lead
    cost: Floats  # each rival's index

    def choose(self, belief: Belief, board: Board, rng: np.random.Generator) -> int:
        lead, now, arms = self.lead, board.now, len(self.cost)
        now.tag, now.probability = 0, 1.0
        floor = least_asks(arms, lead.asks)
        if lead.ready < arms or floor > 0:
            rarest = _rarest(belief, board)
            if lead.ready < arms or _asks(rarest, belief, board) <= floor:
                return rarest
        leader = now.leader
        if arms <= _EXACT_ARMS:
            _refresh(self, belief, board)
        challenger = lowest(self.cost)
        own, other = _transport(self, challenger, belief, board)
        coin = own / (own + other) if 0 < own + other < math.inf else 0.5
        heads = rng.random() < coin
        now.probability = coin if heads else 1 - coin
        return leader if heads else challenger

    def assigned(self, arm: int, board: Board) -> None:
        self.lead.asks += 1
        if arm != self.lead.arm:
            self.cost[arm] += 1 / (board.received[arm] + board.pending[arm])  # spreads asks while rewards are pending

    def learned(self, arm: int, belief: Belief, board: Board) -> None:
        lead, arms = self.lead, len(self.cost)
        if arm < 0 or not belief.trusts(arm):
            lead.count, lead.ready = -1.0, min(lead.ready, max(arm, 0))
        while lead.ready < arms and belief.trusts(lead.ready):
            lead.ready += 1
        if arms <= _EXACT_ARMS or lead.ready < arms:
            return
        if board.now.leader != lead.arm or _asks(lead.arm, belief, board) > lead.count * (1 + _REFRESH):
            _refresh(self, belief, board)
        else:
            _index(self, arm, belief, board)

    def shares(self, belief: Belief, board: Board, out: Floats) -> None:
        pass

    def steady(self, board: Board) -> bool:
        return False


@kernel
def _refresh(self: TopTwoChooser, belief: Belief, board: Board) -> None:
    self.lead.arm, self.lead.count = board.now.leader, _asks(board.now.leader, belief, board)
    for arm in range(len(self.cost)):
        _index(self, arm, belief, board)


@inlined
def _asks(arm: int, belief: Belief, board: Board) -> float:
    return float(belief.pulls[arm] + board.pending[arm])


@kernel
def _rarest(belief: Belief, board: Board) -> int:
    rarest, fewest = 0, math.inf
    for arm in range(len(board.pending)):
        if _asks(arm, belief, board) < fewest:
            rarest, fewest = arm, _asks(arm, belief, board)
    return rarest


@kernel
def _transport(self: TopTwoChooser, rival: int, belief: Belief, board: Board) -> tuple[float, float]:
    """The leader's and the rival's parts of the cost of moving the rival ahead, counting asks that are pending."""
    leader = self.lead.arm
    if belief.average[rival] - self.epsilon >= belief.average[leader]:
        return 0.0, 0.0
    bottom, top = belief.family.support()
    mean = max(min(belief.meeting(leader, rival, self.epsilon), top - self.epsilon - 1e-12), bottom + 1e-12)
    own = belief.divergence(leader, mean) * _asks(leader, belief, board) / belief.pulls[leader]
    return own, belief.divergence(rival, mean + self.epsilon) * _asks(rival, belief, board) / belief.pulls[rival]


@kernel
def _index(self: TopTwoChooser, arm: int, belief: Belief, board: Board) -> None:
    if arm == self.lead.arm:
        self.cost[arm] = math.inf
    else:
        own, other = _transport(self, arm, belief, board)
        self.cost[arm] = min(own + other, 1e300) + math.log(_asks(arm, belief, board))


@dataclass(frozen=True)
class TopTwo(Strategy):
    """Sample the arm with the best average or its closest challenger (EB-TCI, Jourdan et al. 2022).

    The challenger has the least Z + ln N, where Z is the log likelihood ratio against its being ahead. The leader is
    taken with a chance equal to its share of Z (You et al. 2023), and no arm falls below √t − K/2 asks. Its verdict
    rests on totals alone, so it assumes steady means and takes about three times the samples of "auto".
    """

    name = "top-two"
    split = "optimal"

    def build(self, setup: Setup) -> Chooser:
        if not setup.duelling:
            return challenge(setup)
        return TopTwoChooser(setup.epsilon, scalars(Lead, count=-1), np.zeros(setup.arms))
