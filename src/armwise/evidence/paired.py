"""Rule 2: run the open arms once each, on one example if there are examples, and bet on differences from the leader.

The bets themselves are in `round_bets`.
"""

import math
from typing import NamedTuple

from armwise.board import Board, Setup
from armwise.evidence.counts import Counts, counts
from armwise.evidence.round_bets import ROUNDING, TOTALS_SHARE, Scorecard, new_scorecard, rounds_delta
from armwise.evidence.standings import Standings, new_standings
from armwise.evidence.wealth import Wealth, new_wealth
from armwise.models.belief import Belief
from armwise.numerics.parts import kernel, part
from armwise.numerics.state import Floats


@part
class Paired(NamedTuple):
    wealth: Wealth
    standings: Standings
    fallback: Counts
    card: Scorecard

    def weigh(self, arm: int, score: float, tag: int, seen: Belief, board: Board) -> None:
        if self.card.lapsed(tag):
            _close_round(self, seen, board)
        if self.card.take(arm, score, tag):
            _close_round(self, seen, board)

    def weigh_totals(self, batch: Belief, weights: Floats, seen: Belief, board: Board) -> None:
        self.steer(batch, board)
        self.fallback.weigh_totals(batch, weights, seen, board)
        if board.now.answer < 0:
            _judge(self, seen, board)

    def steer(self, batch: Belief, board: Board) -> None:
        self.card.interrupt(batch, self.standings, board)

    def review(self, seen: Belief, board: Board) -> None:
        pass

    def shortfall(self, arm: int, seen: Belief, board: Board) -> float:
        worst = 0.0
        for rival in range(len(board.out)):
            if rival != arm and not board.out[rival]:
                bound = self.wealth.bound(arm, rival) if _trusted(self, rival, arm, seen) else math.inf
                if self.card.population > 0:
                    bound = min(bound, self.card.most_ahead(rival, arm) / self.card.population)
                worst = max(worst, bound)
        return min(worst, self.fallback.shortfall(arm, seen, board)) if self.fallback.judge.last.draws > 0 else worst


@kernel
def _close_round(self: Paired, seen: Belief, board: Board) -> None:
    members, size = self.card.members, self.card.current.filled
    if size > 1:
        first, second = _top_two(self, board)
        slot = self.wealth.account(first, board)
        for k in range(size):
            if members[k] != first:
                _bet(self, members[k], first, slot, board)
        _bet(self, first, second, self.wealth.account(second, board), board)
    self.card.close(self.standings, board)
    _judge(self, seen, board)


@kernel
def _top_two(self: Paired, board: Board) -> tuple[int, int]:
    """The round's two best members by earlier rounds, with the leader first. Ties go to the lower number."""
    first, second, highest, next_highest = -1, -1, -math.inf, -math.inf
    for k in range(self.card.current.filled):
        arm = self.card.members[k]
        estimate = math.inf if arm == board.now.leader else board.estimate[arm]
        if estimate > highest or (estimate == highest and arm < first):
            first, second, highest, next_highest = arm, first, estimate, highest
        elif estimate > next_highest or (estimate == next_highest and arm < second):
            second, next_highest = arm, estimate
    return first, second


@kernel
def _bet(self: Paired, arm: int, opponent: int, slot: int, board: Board) -> None:
    wealth, card, edge = self.wealth, self.card, self.standings.edge(arm, opponent, board)
    null = card.null(arm, opponent, 0.0)
    stake, growth = card.bet(arm, card.scores[opponent] - card.scores[arm], edge, null, 1 + null, wealth.epsilon > 0)
    wealth.log[arm] += growth
    reach = card.population / (card.population - card.current.closed) if card.population > 0 else 1.0
    wealth.exposure[slot, arm] += stake * reach if null < 1 else 0.0
    if not card.bounded and math.isnan(card.variance_factor):
        wealth.curve[slot, arm] += stake * stake


@kernel
def _judge(self: Paired, seen: Belief, board: Board) -> None:
    leader, arms = board.now.leader, len(board.out)
    if self.card.population > 0:
        leader = _settle_exactly(self, board)
    if board.now.answer >= 0:
        return
    slot = self.wealth.account(leader, board)
    for arm in range(arms):
        if _trusted(self, arm, leader, seen):
            self.wealth.judge(arm, slot, board)
        else:
            board.open[arm] = not (board.out[arm] or self.wealth.cleared[slot, arm])
    board.conclude()


@kernel
def _trusted(self: Paired, arm: int, leader: int, seen: Belief) -> bool:
    """While an estimated variance is not trusted, neither is the wealth won from it."""
    return seen.trusts(arm) and seen.trusts(leader) and self.card.differences.trusts(arm)


@kernel
def _settle_exactly(self: Paired, board: Board) -> int:
    """Rule out the arms that the remaining examples cannot save, and end when none could overtake the highest total."""
    highest = board.now.leader
    for arm in range(len(board.out)):
        if not board.out[arm] and (board.out[highest] or self.card.total[arm] > self.card.total[highest]):
            highest = arm
    settled = True
    for arm in range(len(board.out)):
        if arm != highest and not board.out[arm]:
            lead = self.card.most_ahead(arm, highest)
            if lead < -ROUNDING:
                board.rule_out(arm)
            settled = settled and lead <= self.wealth.epsilon * self.card.population
    if settled:
        board.now.answer = highest
    if settled or board.out[board.now.leader]:
        board.now.leader = highest
    return board.now.leader


def paired(setup: Setup) -> Paired:
    wealth, fallback = new_wealth(setup, rounds_delta(setup)), counts(setup, setup.goal.delta * TOTALS_SHARE)
    standings = new_standings(setup, revives=setup.examples is None)
    return Paired(wealth, standings, fallback, new_scorecard(setup, setup.arms))
