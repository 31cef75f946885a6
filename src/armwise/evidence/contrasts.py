"""Bet against each row of features, with stakes that add up to its difference from the leader.

For any stakes λ that come from earlier draws, Σ λ(y − x·θ) − σ²Σλ²/2 is the log of a supermartingale. Row i's stakes
are steered so that Σ λx = Σⱼ κⱼ(xⱼ − xᵢ) + r, with κ ≥ 0 and r next to nothing. If i is best, θ then enters only
through r·θ, which the fit's confidence set bounds. So the threshold has no term for the dimension or the rows.
"""

import math
from typing import NamedTuple

import numpy as np

from armwise.board import Board, Setup
from armwise.evidence.standings import hoped
from armwise.evidence.wealth import Wealth, new_wealth
from armwise.goals.question import FIT_SHARE
from armwise.models.belief import Belief
from armwise.models.features.fit import Fit, dimensions
from armwise.numerics.factor import Factor, add_multiple, dot, fill, new_factor
from armwise.numerics.parts import kernel, part
from armwise.numerics.state import Floats, Ints, integers, scalars

_GROWTH = 32  # a block is this fraction of the draws before it
_MEMORY = 4  # the coming draws are taken to resemble the last of so many parts of the past
_FRACTION = 0.8  # of Kelly's stake, as the verdict waits for the unluckiest rival
_LEADER_STAKE = 0.5


class Block:
    draws: float
    end: float  # the draws at which it closes
    feedback: float  # how hard stakes pull r towards 0
    remembered: float  # the draws at the last close
    second: int  # the leader's own opponent
    bets: int


@part
class Contrasts(NamedTuple):
    wealth: Wealth
    current: Block
    recent: Floats  # each row's draws, fading
    design: Factor  # D = Σ xxᵀ over those
    bettors: Ints
    stake: Floats
    earned: Floats  # Σ λy
    risked: Floats  # Σ λ²
    drift: Floats  # a row for each arm: r, plus this block's κc
    contrast: Floats  # c, the opponent less the arm
    probe: Floats  # D⁻¹c / cᵀD⁻¹c, which measures κ
    x: Floats
    pull: Floats  # D⁻¹x

    def weigh(self, arm: int, score: float, tag: int, seen: Fit, board: Board) -> None:
        if math.isnan(score):
            return
        if self.current.bets > 0:
            _bet(self, arm, score, seen)
        self.recent[arm] += 1
        self.current.draws += 1
        if self.current.draws >= self.current.end:
            _close(self, seen, board)

    def weigh_totals(self, batch: Belief, weights: Floats, seen: Fit, board: Board) -> None:
        """Totals are not bet on. They narrow the confidence set."""
        _close(self, seen, board)

    def steer(self, batch: Belief, board: Board) -> None:
        pass

    def review(self, seen: Fit, board: Board) -> None:
        if board.now.answer < 0:
            _lead(self, seen, board)

    def shortfall(self, arm: int, seen: Fit, board: Board) -> float:
        if not seen.now.trusted:
            return math.inf
        worst = 0.0
        for rival in range(len(board.out)):
            if rival != arm and not board.out[rival]:
                worst = max(worst, min(self.wealth.bound(arm, rival), seen.most_ahead(rival, arm)))
        return worst


@kernel
def _bet(self: Contrasts, arm: int, score: float, seen: Fit) -> None:
    x, pull, block = self.x, self.pull, self.current
    for j in range(len(x)):
        x[j] = seen.columns[j, arm]
    leverage = self.design.whiten(x, pull)
    self.design.colour(pull)
    feedback = block.feedback / (1 + block.feedback * leverage)
    for k in range(block.bets):
        bettor = self.bettors[k]
        drift, probe = self.drift[bettor], self.probe[bettor]
        astray = dot(pull, drift) - dot(probe, drift) * dot(pull, self.contrast[bettor])
        stake = self.stake[bettor] * dot(probe, x) / (1 + leverage) - feedback * astray
        self.earned[bettor] += stake * score
        self.risked[bettor] += stake * stake
        add_multiple(drift, stake, x)


@kernel
def _close(self: Contrasts, seen: Fit, board: Board) -> None:
    block, wealth = self.current, self.wealth
    for k in range(block.bets):
        arm = self.bettors[k]
        exposure = max(dot(self.probe[arm], self.drift[arm]), 0.0)
        add_multiple(self.drift[arm], -exposure, self.contrast[arm])
        opponent = block.second if arm == board.now.leader else board.now.leader
        wealth.exposure[wealth.account(opponent, board), arm] += exposure
    block.bets, block.end = 0, block.draws + block.draws // _GROWTH + 1
    _lead(self, seen, board)
    if not seen.now.trusted:
        fill(wealth.log, -math.inf)  # the last logs do not go with the exposures that have just grown
        return
    leader = board.now.leader
    slot = wealth.account(leader, board)
    for arm in range(len(board.out)):
        if board.out[arm]:
            continue
        slack = dot(self.drift[arm], seen.theta) + seen.radius(self.drift[arm])
        wealth.log[arm] = self.earned[arm] - seen.now.ceiling * self.risked[arm] / 2 - slack
        if arm != leader and not board.now.held:
            ahead = seen.most_ahead(arm, leader)
            board.out[arm] = ahead < 0
            wealth.cleared[slot, arm] |= ahead <= wealth.epsilon
    wealth.judge_all(board)
    if board.now.answer < 0:
        _forecast(self, seen)
        _place(self, seen, board)


@kernel
def _lead(self: Contrasts, seen: Fit, board: Board) -> None:
    """Certificates of epsilon belong to one leader, so a new one must be worth the loss.

    A row that is ruled out may lead, so that a run which drops the best row still ends.
    """
    sitting = board.now.leader
    best = seen.average[sitting] + self.wealth.epsilon / 2 if seen.pulls[sitting] > 0 else -math.inf
    for arm in range(len(board.out)):
        if seen.average[arm] > best and seen.pulls[arm] > 0:
            board.now.leader, best = arm, seen.average[arm]


@kernel
def _forecast(self: Contrasts, seen: Fit) -> None:
    block, d = self.current, max(seen.now.rank, 1)
    memory = max(block.draws / _MEMORY, 8.0 * d)
    seen.inform(self.recent, 0.1, self.design)
    kept, total = math.exp((block.remembered - block.draws) / memory), 0.0
    for arm in range(len(self.recent)):
        total += self.recent[arm]
        self.recent[arm] *= kept
    block.remembered, block.feedback = block.draws, total / math.sqrt(d * (block.draws + d))


@kernel
def _place(self: Contrasts, seen: Fit, board: Board) -> None:
    """Stake what the fit suggests (Kelly's gap / variance): on the leader, or against it on its runner-up."""
    block, leader, second = self.current, board.now.leader, -1
    for arm in range(len(board.open)):
        if board.open[arm] and arm != leader and (second < 0 or seen.average[arm] > seen.average[second]):
            second = arm
    block.second = second
    for arm in range(len(board.open)):
        opponent, c, probe = second if arm == leader else leader, self.contrast[arm], self.probe[arm]
        if not (board.open[arm] and opponent >= 0 and seen.contrast(opponent, arm, c)):
            continue
        variance = self.design.whiten(c, probe)
        self.design.colour(probe)
        for j in range(len(probe)):
            probe[j] /= variance
        edge = hoped(seen.gap(opponent, arm) + (0.0 if arm == leader else self.wealth.epsilon), seen.error(c))
        nerve = self.wealth.nerve(arm, block.draws, board) * (_LEADER_STAKE if arm == leader else 1.0)
        self.stake[arm] = _FRACTION * nerve * edge / math.sqrt(seen.now.noise) / math.sqrt(seen.now.ceiling)
        self.bettors[block.bets] = arm
        block.bets += 1


def contrasts(setup: Setup) -> Contrasts:
    arms, d = setup.arms, dimensions(setup.columns)
    wealth = new_wealth(setup, (1 - FIT_SHARE) * setup.goal.delta)
    books = *np.zeros((3, arms)), *np.zeros((3, arms, d)), *np.zeros((2, d))
    return Contrasts(wealth, scalars(Block), np.zeros(arms), new_factor(d), integers(arms), *books)
