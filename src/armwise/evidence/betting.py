"""Rule 1: bet against each arm on draws whose probabilities are known.

For arm i, opponent j, w = pⱼ / (pᵢ + pⱼ) and any centre c, a draw with score x pays z = (1 − w)(x − c) if it went to
j and −w(x − c) if it went to i. Its mean is pᵢw(μⱼ − μᵢ) whatever the two means are at that moment, so the best arm's
wealth Π(1 + λz) is a supermartingale. Opponents, centres and stakes come from earlier draws alone.
"""

import math
from typing import NamedTuple

import numpy as np

from armwise.board import ALLOCATIONS, Board, Setup
from armwise.evidence.batch_bets import bet_on_totals
from armwise.evidence.standings import Standings, new_standings, runner_up
from armwise.evidence.wealth import Wealth, capped, new_wealth
from armwise.models.belief import Belief
from armwise.numerics.parts import kernel, part
from armwise.numerics.state import Floats, Ints, integers, scalars

_GROWTH = 32  # a block is this fraction of the draws before it
INERTIA = 16.0  # draws' worth of belief that the common level has not moved since the last block
_LEADER_STAKE = 0.5  # the leader is seldom behind, so bets against it are smaller


class Block:
    tag: int  # the allocation that the bets were placed for; −1 if none stand
    length: int
    drawn: int
    unbilled: int  # draws not yet added to the exposures
    second: int  # the leader's own opponent
    bets: int  # how many of `bettors` are in use


@part
class Betting(NamedTuple):
    wealth: Wealth
    standings: Standings
    current: Block
    fraction: float  # of Kelly's stake
    waits: bool  # for an arm's first draw, before which a pool's slot has no candidate to bet on
    bettors: Ints  # the arms that bet against the leader
    centre: Floats
    own: Floats  # λw
    against: Floats  # λ(1 − w)
    slope: Floats  # exposure for each draw
    chance: Floats  # each arm's weight as an opponent in a batch

    def weigh(self, arm: int, score: float, tag: int, seen: Belief, board: Board) -> None:
        if math.isnan(score):
            return
        block, leader = self.current, board.now.leader
        if tag != block.tag:
            _bill(self, board)
            _place(self, tag, board)
        crossed = False
        if arm == leader:
            for k in range(block.bets):
                rival = self.bettors[k]
                crossed |= self.wealth.earn(rival, self.against[rival] * (score - self.centre[rival]), board)
        elif arm == block.second and self.own[leader] > 0:
            crossed |= self.wealth.earn(leader, self.against[leader] * (score - self.centre[leader]), board)
        if self.own[arm] > 0:
            crossed |= self.wealth.earn(arm, self.own[arm] * (self.centre[arm] - score), board)
        self.standings.observe(arm, 1.0, score, score * score)
        block.drawn += 1
        block.unbilled += 1
        # Closing visits every arm, so while many are open an elimination waits for the block's end.
        if block.drawn >= block.length or (crossed and block.bets <= _GROWTH):
            _close(self, board)

    def weigh_totals(self, batch: Belief, weights: Floats, seen: Belief, board: Board) -> None:
        _close(self, board)
        bet_on_totals(batch, weights, self.standings, self.wealth, self.chance, board)
        self.standings.observe_all(batch)
        _close(self, board)

    def steer(self, batch: Belief, board: Board) -> None:
        _close(self, board)
        self.standings.observe_all(batch)
        _close(self, board)

    def review(self, seen: Belief, board: Board) -> None:
        _bill(self, board)

    def shortfall(self, arm: int, seen: Belief, board: Board) -> float:
        return self.wealth.most_behind(arm, board)


@kernel
def _place(self: Betting, tag: int, board: Board) -> None:
    """Stake what the standings suggest (Kelly's gap / variance), for draws of this allocation."""
    block, standings, leader = self.current, self.standings, board.now.leader
    block.tag, block.bets, block.second = tag, 0, runner_up(board.estimate, leader)
    board.now.oldest = tag
    row = tag % ALLOCATIONS
    for arm in range(len(board.open)):
        opponent = block.second if arm == leader else leader
        mine, theirs = board.allocation[row, arm], board.allocation[row, opponent]
        self.own[arm] = 0.0
        if not board.open[arm] or mine == 0 or theirs == 0:
            continue
        if self.waits and min(standings.sums[0, arm], standings.sums[0, opponent]) == 0:
            continue
        w = theirs / (mine + theirs)
        centre = standings.centre_of(arm, opponent, w, board)
        stake = standings.edge(arm, opponent, board) / standings.pair_noise(arm, opponent, w, centre)
        stake *= self.fraction * self.wealth.nerve(arm, standings.sums[0, arm], board)
        stake = capped(stake * (_LEADER_STAKE if arm == leader else 1.0), w, centre)
        self.centre[arm], self.own[arm], self.against[arm] = centre, stake * w, stake * (1 - w)
        self.slope[arm] = stake * w * mine
        if arm != leader:
            self.bettors[block.bets] = arm
            block.bets += 1


@kernel
def _bill(self: Betting, board: Board) -> None:
    """Add the draws since the bets were placed to their exposures."""
    block, leader = self.current, board.now.leader
    if block.unbilled > 0:
        if self.own[leader] > 0:
            slot = self.wealth.account(block.second, board)
            self.wealth.exposure[slot, leader] += block.unbilled * self.slope[leader]
        slot = self.wealth.account(leader, board)
        for k in range(block.bets):
            self.wealth.exposure[slot, self.bettors[k]] += block.unbilled * self.slope[self.bettors[k]]
    block.unbilled, block.tag = 0, -1


@kernel
def _close(self: Betting, board: Board) -> None:
    _bill(self, board)
    self.standings.close_block(INERTIA, board)
    self.wealth.judge_all(board)
    self.current.drawn = 0
    self.current.length = block_length(self.standings.levels.draws, len(board.out))


@kernel
def block_length(draws: float, arms: int) -> int:
    return int(max(draws, arms) / _GROWTH) + 1


def kelly_fraction(arms: int) -> float:
    """The verdict waits for the unluckiest rival, so with many of them steadier bets finish sooner."""
    return min(0.72 + 0.5 / math.sqrt(arms), 1.0)


def betting(setup: Setup) -> Betting:
    block = scalars(Block, tag=-1, length=block_length(0, setup.arms))
    wealth = new_wealth(setup, setup.goal.delta)
    standings, bettors = new_standings(setup, revives=True), integers(setup.arms)
    settings = kelly_fraction(setup.arms), setup.scene.pooled
    return Betting(wealth, standings, block, *settings, bettors, *np.zeros((5, setup.arms)))
