"""The wealth won by betting against each arm, and what it proves.

If arm i is best and each opponent j trails it by Δⱼ, then wealthᵢ · exp(Σⱼ gainᵢⱼ(Δⱼ)) is a supermartingale, where
the gain makes up for what the bets against j were expected to lose. It stays below 1/δ with chance 1 − δ, and on that
one event every elimination, every certificate of epsilon and every bound on a shortfall is right.
"""

import math
from typing import NamedTuple

import numpy as np

from armwise.board import Board, Setup
from armwise.numerics.parts import kernel, part
from armwise.numerics.state import Flags, Floats, Ints, integers

MOST_AT_RISK = 0.95  # the share of its wealth that one bet can lose

KEPT = 0.01  # the share that a bet on unbounded scores of unknown spread cannot lose

_RESERVE = 3.0  # nats that an arm's wealth can lose at first before the bets against it shrink
_ACCOUNTS = 16  # opponents whose gains are kept; forgetting the least recent one only weakens the evidence


@part
class Wealth(NamedTuple):
    threshold: float
    epsilon: float
    log: Floats
    holder: Ints  # the opponent of each account
    used: Ints  # when each account was last used
    exposure: Floats  # [account, arm]: the gain's slope in Δ
    curve: Floats  # Σ stake², where the gain is Σ `_bent`(stake·Δ) rather than a line
    offset: Floats  # the gain at Δ = 0, which totals can make negative
    cleared: Flags  # the arm was shown not to beat the holder by epsilon

    def account(self, opponent: int, board: Board) -> int:
        """Find or open the opponent's account."""
        spare = 0
        for slot in range(len(self.holder)):
            if self.holder[slot] == opponent:
                self.used[slot] = board.now.folded + 1
                return slot
            if self.used[slot] < self.used[spare]:
                spare = slot
        self.holder[spare], self.used[spare] = opponent, board.now.folded + 1
        for arm in range(len(self.log)):
            self.exposure[spare, arm] = self.curve[spare, arm] = self.offset[spare, arm] = 0.0
            self.cleared[spare, arm] = False
        return spare

    def earn(self, arm: int, payoff: float, board: Board) -> bool:
        """Multiply the arm's wealth by 1 + payoff, and say whether that newly rules it out."""
        self.log[arm] += math.log1p(payoff)
        if not self.log[arm] >= self.threshold or board.out[arm] or board.now.held:
            return False
        board.rule_out(arm)
        return True

    def nerve(self, arm: int, draws: float, board: Board) -> float:
        return nerve((1 - board.need[arm]) * self.threshold, draws)

    def gain(self, slot: int, arm: int, gap: float) -> float:
        exposure = self.exposure[slot, arm]
        if self.curve[slot, arm] > 0:  # Jensen's inequality, as `_bent`(x) / x is convex
            stake = self.curve[slot, arm] / exposure
            return float(exposure / stake * _bent(stake * gap))
        return float(self.offset[slot, arm] + exposure * gap)

    def judge(self, arm: int, slot: int, board: Board) -> None:
        """Rule the arm out, or clear the account's holder against it, if its wealth allows."""
        raised = self.log[arm] + (self.gain(slot, arm, self.epsilon) if self.epsilon > 0 else 0.0)
        if board.now.held:
            pass
        elif self.log[arm] >= self.threshold:
            board.out[arm] = True
        elif raised >= self.threshold:
            self.cleared[slot, arm] = True
        board.need[arm] = 1 - raised / self.threshold
        board.open[arm] = not (board.out[arm] or self.cleared[slot, arm])

    def judge_all(self, board: Board) -> None:
        slot = self.account(board.now.leader, board)
        for arm in range(len(board.out)):
            self.judge(arm, slot, board)
        board.conclude()

    def most_behind(self, arm: int, board: Board) -> float:
        """How far the arm's mean can be below the best."""
        worst = 0.0
        for rival in range(len(board.out)):
            if rival != arm and not board.out[rival]:
                worst = max(worst, self.bound(arm, rival))
        return worst

    def bound(self, arm: int, rival: int) -> float:
        """The least gap by which `rival` has been shown not to beat `arm`."""
        need = self.threshold - self.log[rival]
        for slot in range(len(self.holder)):
            if self.holder[slot] == arm and self.exposure[slot, rival] > 0:
                exposure, curve = self.exposure[slot, rival], self.curve[slot, rival]
                if curve > 0:
                    rise = math.expm1(min(need * curve / exposure**2, 700.0))
                    room = 1 - KEPT * (1 + rise)
                    gap = rise / room * exposure / curve if room > 0 else math.inf
                else:
                    gap = (need - self.offset[slot, rival]) / exposure
                return float(min(gap, self.epsilon) if self.cleared[slot, rival] else gap)
        return math.inf


@kernel
def _bent(x: float) -> float:
    return math.log1p(x) - math.log1p(KEPT * x)


@kernel
def nerve(won: float, draws: float) -> float:
    """The share of the usual stake to bet with this log wealth, after so many draws of the arm.

    A runner-up loses wealth for as long as the leader is a worse arm, and would have to win it all back. So only
    the part above a floor is staked, and the floor sinks as slowly as a mixture over stakes would lose.
    """
    above = won + _RESERVE + math.log1p(draws / 20) / 2
    return max(1 - math.exp(-max(above, 0.0)), 0.1)


@kernel
def capped(stake: float, w: float, centre: float, margin: float = 0.0) -> float:
    """The stake, cut so that no score in [0, 1] loses too much.

    The opponent's is weighted by 1 − w around this centre, and the arm's by w around one that is `margin` higher.
    """
    return min(stake, MOST_AT_RISK / max(w * (1 - (centre + margin)), (1 - w) * centre, 1e-12))


def new_wealth(setup: Setup, delta: float) -> Wealth:
    accounts = min(setup.arms, _ACCOUNTS)
    exposure, curve, offset = np.zeros((3, accounts, setup.arms))
    holder, cleared = integers(accounts, -1), np.zeros((accounts, setup.arms), bool)
    state = np.zeros(setup.arms), holder, integers(accounts), exposure, curve, offset, cleared
    return Wealth(-math.log(delta), setup.epsilon, *state)
