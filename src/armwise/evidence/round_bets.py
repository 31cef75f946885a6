"""Rule 2's record of a round, and its bet on the difference between two of the round's scores.

With d the opponent's score less the arm's, the wealth against the arm is multiplied by

    1 + λ(d − m)          for scores in [0, 1], where m is the largest mean that d can have if the bet is wrong
    exp(λd − λ²v/2)       for differences that are sub-Gaussian with variance factor v
    exp(λd − λ²d²/2)      for Gaussian differences of unknown variance, on 99% of the wealth.

m is 0 unless the question is about the listed examples alone, which are then drawn without replacement.
"""

import math
from typing import NamedTuple

import numpy as np

from armwise.board import Board, Setup
from armwise.evidence.standings import Standings
from armwise.evidence.wealth import KEPT, MOST_AT_RISK
from armwise.models.belief import Belief
from armwise.numerics.parts import part
from armwise.numerics.state import Floats, Ints, integers, scalars

TOTALS_SHARE = 0.1  # of δ, kept for batches' totals, which come without rounds
ROUNDING = 1e-9  # totals over the examples that are this close are tied


class Round:
    filled: int  # members so far
    lap: int
    closed: int  # rounds before this one


@part
class Scorecard(NamedTuple):
    bounded: bool
    variance_factor: float  # NaN unless the noise is known
    population: int  # the number of examples, if the question is about them alone; otherwise 0
    differences: Belief  # the moments of each account's d
    current: Round
    members: Ints
    scores: Floats
    total: Floats  # Σ score
    scored: Floats  # rounds with a score

    def lapsed(self, tag: int) -> bool:
        """Whether the open round ended unmarked, because its last arm has been retired."""
        return self.current.filled > 0 and tag >> 1 != self.current.lap

    def take(self, arm: int, score: float, tag: int) -> bool:
        """Note a draw, and say whether it ends the round."""
        self.current.lap = tag >> 1
        if not math.isnan(score):
            self.members[self.current.filled], self.scores[arm] = arm, score
            self.current.filled += 1
        return tag & 1 == 1

    def close(self, standings: Standings, board: Board) -> None:
        for k in range(self.current.filled):
            arm = self.members[k]
            self.total[arm] += self.scores[arm]
            self.scored[arm] += 1
            # Only differences matter, and taking them early keeps the digits of scores that lie far from zero.
            score = self.scores[arm] - (0.0 if self.bounded else self.scores[self.members[0]])
            standings.observe(arm, 1.0, score, score * score)
        self.current.filled = 0
        self.current.closed += 1
        standings.close_block(0.0, board)

    def interrupt(self, batch: Belief, standings: Standings, board: Board) -> None:
        self.current.filled = 0  # the standings may now follow the open round's scores, so they cannot be bet on
        standings.observe_all(batch)
        standings.close_block(0.0, board)

    def most_ahead(self, arm: int, opponent: int) -> float:
        """The most by which the arm's total over all the examples can pass the opponent's."""
        return float(self.total[arm] + (self.population - self.scored[arm]) - self.total[opponent])

    def null(self, arm: int, opponent: int, margin: float) -> float:
        """The largest mean of this round's d + margin, if the arm is at least `margin` ahead."""
        if self.population == 0:
            return 0.0
        ahead = self.total[arm] + (self.current.closed - self.scored[arm]) - self.total[opponent]
        return float(min((ahead - self.population * margin) / (self.population - self.current.closed), 1.0) + margin)

    def bet(self, account: int, d: float, edge: float, null: float, risk: float, tolerant: bool) -> tuple[float, float]:
        """The stake and the log of the factor. Between bounded scores, d − null is at least −risk.

        Only a `tolerant` bet is placed on differences that have all been zero.
        """
        past = self.differences
        rounds, mean, ready = past.pulls[account], past.average[account], past.trusts(account)
        squared = past.squares[account] + rounds * mean * mean
        skewed = past.cubes[account] + mean * (3 * past.squares[account] + rounds * mean * mean) < 0  # Σd³
        past.learn(account, d)
        if self.bounded and risk > 0:
            edge = max(edge, (rounds * mean - math.sqrt(squared) / 2) / (rounds + 1))  # a wide gap outruns the prior
            square = (squared + 1) / (rounds + 1) + null * null  # as if one round had shown the widest difference
            edge = max(edge - null, 0.0)
            # Against rare, large losses, edge / square can be so bold that the wealth falls for ever. The second form
            # is Kelly's stake on the worst law with these two moments.
            stake = edge * (edge + risk) / (risk * (square + edge * risk)) if skewed else edge / square
            stake = min(stake, MOST_AT_RISK / risk)
            return stake, math.log1p(stake * (d - null))
        if self.bounded or not ready:
            return 0.0, 0.0
        if not math.isnan(self.variance_factor):
            stake = edge / self.variance_factor
            return stake, stake * d - stake * stake * self.variance_factor / 2
        if edge > 0 and (squared > 0 or tolerant):
            stake = edge / max(squared / rounds, edge * edge)
            return stake, math.log(KEPT + (1 - KEPT) * math.exp(stake * d - (stake * d) ** 2 / 2))
        return 0.0, 0.0


def rounds_delta(setup: Setup) -> float:
    return setup.goal.delta if setup.examples is not None else setup.goal.delta * (1 - TOTALS_SHARE)


def new_scorecard(setup: Setup, accounts: int) -> Scorecard:
    # Scores on one example may be correlated in either direction.
    variance_factor = (2 if setup.examples is None else 4) * setup.model.noise_variance
    differences = setup.model.belief(accounts, setup.goal.minimize)
    state = differences, scalars(Round), integers(setup.arms)
    return Scorecard(setup.model.bounded, variance_factor, setup.population, *state, *np.zeros((3, setup.arms)))
