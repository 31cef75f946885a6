"""The wealth won on each ordered pair of arms, and what it proves of an answer that is a set.

A wrong answer has a wrong duel among a few that the truth fixes: the question's union. Each of their wealths is a
supermartingale, so with chance 1 − δ their sum never reaches what it began with over δ. A pair's wealth is its own, so
pairs that are not yet duels are bet on too, at no cost in δ. As much again is kept for `Backing`, which counts towards
the verdict but marks no arm.
"""

import math
from typing import NamedTuple, cast

import numpy as np

from armwise.board import Board, Setup
from armwise.evidence.backing import Backing, new_backing
from armwise.evidence.standings import Standings, hoped
from armwise.goals.duels import Duels, Filing
from armwise.numerics.draws import same
from armwise.numerics.factor import fill
from armwise.numerics.parts import kernel, part
from armwise.numerics.state import Flags, Floats, Ints, integers, scalars

PROVEN = math.inf  # the log wealth of a pair that needs no more bets

_WIDEST = 1e100
_CLOSE = 3.0  # squared standard errors of a duel's lead at which its weight is halved
_LEAST_SHARE = 0.05
_CLEAR = 0.8  # standard errors by which each duel of a guess must lead before it gets grants
_MARKING = 0.1  # of its weight, for a duel that only its arms' marks still wait for
_FEWEST_SETS = 3  # a smaller union costs less than a reserve would


class Estimates(NamedTuple):
    """As much of a belief as a pairing's guess reads."""

    pulls: Floats
    average: Floats


class Clock:
    surveys: int
    doubts: int  # duels that the verdict waits for
    backed: bool  # the guess is the answer that has the grants


@part
class Book(NamedTuple):
    pairing: Filing
    threshold: float
    epsilon: float
    clock: Clock
    backing: Backing
    log: Floats  # [row, other arm]
    holder: Ints  # each row's arm
    is_high: Flags  # which end of the row's pairs that is
    margin: Floats
    used: Ints  # the last survey that needed the row
    seat: Ints  # [end, arm]: its row, or −1
    debt: Floats  # the least log wealth in the row that an arm lost, and where its next one starts
    standing: Floats  # room for the estimates that a guess is made from

    def pair(self, row: int, other: int) -> tuple[int, int]:
        """(high, low)."""
        return (self.holder[row], other) if self.is_high[row] else (other, self.holder[row])

    def find(self, high: int, low: int) -> tuple[int, int]:
        """The pair's row and column. Opening a row closes the one that has been idle longest."""
        end = int(self.pairing.under_high(high))
        holder, other = (high, low) if end else (low, high)
        if self.seat[end, holder] < 0:
            _reseat(self, end, holder)
        self.used[self.seat[end, holder]] = self.clock.surveys
        return self.seat[end, holder], other

    def lead(self, row: int, high: int, low: int, board: Board) -> float:
        return float(board.estimate[high] - board.estimate[low] + self.margin[row])

    def edge(self, row: int, high: int, low: int, board: Board) -> float:
        return hoped(self.lead(row, high, low, board), board.error[high] + board.error[low])

    def earn(self, row: int, other: int, growth: float, may_prove: bool) -> None:
        self.log[row, other] += growth
        if may_prove and self.log[row, other] + self.backing.bonus[row, other] >= self.threshold:
            self.backing.bonus[row, other] = PROVEN
        if may_prove and self.log[row, other] >= self.threshold:
            self.log[row, other] = PROVEN

    def guess(self, standings: Standings, board: Board) -> None:
        """Within epsilon either answer may be right, so an arm that is settled keeps its side."""
        for arm in range(len(board.open)):
            bonus = 0.0 if board.need[arm] > 0 else self.epsilon / 2
            self.standing[arm] = board.estimate[arm] + (bonus if board.chosen[arm] else -bonus)
        self.pairing.guess(Estimates(standings.sums[0], self.standing), board.chosen)

    def begin(self, board: Board) -> int:
        """Start a survey of the guess's duels, and return how many there are."""
        self.clock.surveys, self.clock.doubts = self.clock.surveys + 1, 0
        for arm in range(len(board.open)):
            board.open[arm], board.need[arm], board.urgency[arm] = False, 0.0, 0.0
        return self.pairing.arrange(board.chosen)

    def doubt(self, row: int, other: int, standings: Standings, board: Board) -> None:
        """Note an unproven duel. Its weight grows with its closeness and with the evidence that it lacks.

        Its two arms share that weight by their spreads, at the means where the duel would be drawn.
        """
        high, low = self.pair(row, other)
        log = self.log[row, other] + (self.backing.bonus[row, other] if self.clock.backed else 0.0)
        need, lead = 1 - log / self.threshold, max(self.lead(row, high, low, board), 0.0)
        distance = min(lead * lead / (board.error[high] + board.error[low]), _WIDEST)
        weight = max(need, 0.1) ** 0.75 / (1 + distance / _CLOSE)
        if log == PROVEN and not board.now.held:
            weight *= _MARKING
        else:
            self.clock.doubts += 1
        upper = standings.dispersion[high] * standings.widest(board.estimate[high] - lead / 2)
        lower = standings.dispersion[low] * standings.widest(board.estimate[low] + lead / 2)
        share = min(max(upper / (upper + lower), _LEAST_SHARE), 1 - _LEAST_SHARE)
        for arm in (high, low):
            board.open[arm], board.need[arm] = True, max(board.need[arm], need)
            board.urgency[arm] += weight * weight * (share if arm == high else 1 - share)

    def finish(self, board: Board) -> None:
        """End the survey, with the verdict if nothing is in doubt."""
        for arm in range(len(board.open)):
            board.urgency[arm] = math.sqrt(board.urgency[arm])
        board.mark(board.estimate)
        if self.clock.doubts == 0:
            board.settle(board.estimate)

    def survey(self, standings: Standings, board: Board) -> None:
        duels = self.begin(board)
        _grant(self, duels, standings, board)
        for n in range(duels):
            high, low, margin = self.pairing.duel(n, board.chosen)
            row, other = self.find(high, low)
            if board.now.held or not (self.log[row, other] == PROVEN or (standings.bounded and margin > 1)):
                self.doubt(row, other, standings, board)
        self.finish(board)


@kernel
def _grant(self: Book, duels: int, standings: Standings, board: Board) -> None:
    """Back the guess if it is clear. All draws so far are settled, so the grant follows later ones alone."""
    grant = self.backing.due(standings.levels.draws)
    if grant > 0 and _clear(self, duels, standings, board):
        self.backing.spend(grant, board.chosen)
        for n in range(duels):
            high, low, _ = self.pairing.duel(n, board.chosen)
            row, other = self.find(high, low)
            self.backing.stake(row, other, grant, self.log[row, other])
    self.clock.backed = same(board.chosen, self.backing.favourite)


@kernel
def _clear(self: Book, duels: int, standings: Standings, board: Board) -> bool:
    """The errors are the plain ones: by the shrunk ones, any guess is within epsilon before there is data."""
    variance, pulls = standings.variance, standings.sums[0]
    for n in range(duels):
        high, low, _ = self.pairing.duel(n, board.chosen)
        row, other = self.find(high, low)
        error = variance[high] / max(pulls[high], 1e-9) + variance[low] / max(pulls[low], 1e-9)
        if self.log[row, other] != PROVEN and self.lead(row, high, low, board) < _CLEAR * math.sqrt(error):
            return False
    return True


@kernel
def _reseat(self: Book, end: int, holder: int) -> None:
    row = 0
    for other in range(len(self.used)):
        row = other if self.used[other] < self.used[row] else row
    former = self.holder[row]
    hand_over(self.log[row], self.debt, former, holder)
    fill(self.backing.bonus[row], 0.0)
    self.seat[end, former], self.seat[end, holder], self.holder[row] = -1, row, holder


@kernel
def hand_over(row: Floats, debt: Floats, former: int, holder: int) -> None:
    """Wealth may be forgotten but losses may not: starting again from 1 would give a wrong claim a second chance."""
    debt[former] = 0.0
    for other in range(len(row)):
        debt[former] = min(debt[former], row[other])
        row[other] = debt[holder]


def new_book(setup: Setup, delta: float) -> Book:
    arms, pairing = setup.arms, cast(Filing, cast(Duels, setup.puzzle()).pairing)
    holder, is_high, margin = (np.array(column) for column in zip(*pairing.rows(arms), strict=True))
    widest = 2.0 if setup.model.bounded else _WIDEST  # past any gap, and short of overflow
    margin = margin.clip(-widest, widest)
    seat = integers((2, arms), -1)
    seat[is_high.astype(int), holder] = np.arange(len(holder))
    sets = setup.question.union(setup.model, setup.names).sets
    reserve = 0.0 if setup.exact or sets < _FEWEST_SETS else sets
    threshold, backing = math.log(sets + reserve) - math.log(delta), new_backing(reserve, len(holder), arms)
    rows = np.zeros((len(holder), arms)), holder, is_high, margin, integers(len(holder))
    return Book(pairing, threshold, setup.epsilon, scalars(Clock), backing, *rows, seat, *np.zeros((2, arms)))
