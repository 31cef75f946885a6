"""Rule 2 for an answer that is a set: bet on the difference between each pair of a round's scores.

A total over the listed examples needs them all, so under `exact=True` an arm leaves the rounds only for good: when it
has won all its duels, or lost them all, without the help of `Top`'s epsilon. Such an arm is **placed**.
"""

import math
from typing import NamedTuple

import numpy as np

from armwise.board import Board, Setup
from armwise.evidence.round_bets import ROUNDING, TOTALS_SHARE, Scorecard, new_scorecard, rounds_delta
from armwise.evidence.sets.book import PROVEN, Book, Estimates, hand_over, new_book
from armwise.evidence.standings import Standings, new_standings
from armwise.goals.judge import Judge
from armwise.models.belief import Belief
from armwise.numerics.parts import kernel, part
from armwise.numerics.state import Flags, Floats, Ints


@part
class SetRounds(NamedTuple):
    book: Book
    standings: Standings
    card: Scorecard
    fallback: Judge
    known: Ints  # the holder of each row when it was last bet on
    outright: Floats  # the same bets without Top's epsilon, if arms can be placed and there is one; otherwise empty
    debt: Floats  # as the book's, for those
    ones: Floats
    placed: Flags
    loose: Flags  # room to note the arms that cannot be placed yet

    def weigh(self, arm: int, score: float, tag: int, seen: Belief, board: Board) -> None:
        if self.card.lapsed(tag):
            _close_round(self, seen, board)
        if board.now.answer < 0 and self.card.take(arm, score, tag):
            _close_round(self, seen, board)

    def weigh_totals(self, batch: Belief, weights: Floats, seen: Belief, board: Board) -> None:
        book = self.book
        self.card.interrupt(batch, self.standings, board)
        book.guess(self.standings, board)
        for n in range(0 if board.now.held else book.begin(board)):
            high, low, margin = book.pairing.duel(n, board.chosen)
            row, other = book.find(high, low)
            if book.log[row, other] != PROVEN and self.fallback.beats(high, low, margin, seen):
                book.log[row, other] = PROVEN
        book.survey(self.standings, board)

    def steer(self, batch: Belief, board: Board) -> None:
        self.card.interrupt(batch, self.standings, board)

    def review(self, seen: Belief, board: Board) -> None:
        if self.book.clock.surveys == 0:
            self.book.pairing.guess(seen, board.chosen)

    def shortfall(self, arm: int, seen: Belief, board: Board) -> float:
        return math.inf


@kernel
def _close_round(self: SetRounds, seen: Belief, board: Board) -> None:
    book, card = self.book, self.card
    for k in range(card.current.filled):
        for end in range(2):
            row = book.seat[end, card.members[k]]
            if row < 0:
                continue
            _refresh(self, row)
            for j in range(card.current.filled):
                if j != k:
                    _bet(self, row, card.members[j], seen, board)
    card.close(self.standings, board)
    if card.population > 0:
        _guess_exactly(self, board)
        _survey_exactly(self, board)
    else:
        book.guess(self.standings, board)
        book.survey(self.standings, board)


@kernel
def _refresh(self: SetRounds, row: int) -> None:
    """Forget what was kept for the row's former holder."""
    former, holder = self.known[row], self.book.holder[row]
    if former == holder:
        return
    self.known[row] = holder
    self.card.differences.forget(row * len(self.placed), (row + 1) * len(self.placed))
    if len(self.outright):
        hand_over(self.outright[row], self.debt, former, holder)


@kernel
def _bet(self: SetRounds, row: int, other: int, seen: Belief, board: Board) -> None:
    book, card, both = self.book, self.card, len(self.outright) > 0
    if book.log[row, other] == PROVEN and not both:
        return
    high, low = book.pair(row, other)
    margin, d, cell = book.margin[row], card.scores[high] - card.scores[low], row * len(self.placed) + other
    null, plain = card.null(low, high, margin), card.null(low, high, 0.0)
    risk = max(1 + (plain if both else null - margin), ROUNDING)  # a margin as wide as the range risks nothing
    stake, growth = card.bet(cell, d + margin, book.edge(row, high, low, board), null, risk, False)
    may_prove = not board.now.held and seen.trusts(high) and seen.trusts(low) and card.differences.trusts(cell)
    book.earn(row, other, growth, may_prove)
    if both:
        self.outright[row, other] += math.log1p(stake * (d - plain))


@kernel
def _guess_exactly(self: SetRounds, board: Board) -> None:
    """Arms that are not placed have met the same examples, so their plain averages compare."""
    book, card = self.book, self.card
    for arm in range(len(self.placed)):
        nudge = 1.5 * ROUNDING if arm == book.pairing.baseline() else 0.0
        book.standing[arm] = (card.total[arm] + nudge) / max(card.scored[arm], 1.0)
        if self.placed[arm]:
            book.standing[arm] = math.inf if board.chosen[arm] else -math.inf
    book.pairing.guess(Estimates(self.ones, book.standing), board.chosen)


@kernel
def _survey_exactly(self: SetRounds, board: Board) -> None:
    book, card, both = self.book, self.card, len(self.outright) > 0
    for arm in range(len(self.loose)):
        self.loose[arm] = False
    for n in range(book.begin(board)):
        high, low, margin = book.pairing.duel(n, board.chosen)
        if self.placed[high] or self.placed[low]:
            continue
        row, other = book.find(high, low)
        _refresh(self, row)
        ahead = card.most_ahead(low, high)
        excess = ahead - margin * card.population
        proven = book.log[row, other] == PROVEN or excess < -ROUNDING
        if board.now.held or not (proven or (excess <= 2 * ROUNDING and low != book.pairing.baseline())):
            book.doubt(row, other, self.standings, board)
        lasting = (self.outright[row, other] >= book.threshold or ahead < -ROUNDING) if both else proven
        if board.now.held or not lasting:
            self.loose[high] = self.loose[low] = True
    for arm in range(len(self.loose)):
        self.placed[arm] = not (self.loose[arm] or board.open[arm])
        board.urgency[arm] = 0.0 if self.placed[arm] else 1.0
    book.finish(board)


def set_rounds(setup: Setup) -> SetRounds:
    book, fallback = new_book(setup, rounds_delta(setup)), setup.judge(setup.goal.delta * TOTALS_SHARE)
    both = setup.exact and setup.epsilon > 0 and book.pairing.baseline() < 0
    outright, flags = np.zeros(book.log.shape if both else (0, 0)), np.zeros((2, setup.arms), bool)
    standings, card = new_standings(setup, revives=True), new_scorecard(setup, book.log.size)
    state = book.holder.copy(), outright, np.zeros(setup.arms), np.ones(setup.arms)
    return SetRounds(book, standings, card, fallback, *state, *flags)
