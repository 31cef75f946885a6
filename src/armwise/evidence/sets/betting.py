"""Rule 1 for an answer that is a set: bet on each pair of arms, on draws whose probabilities are known.

A draw only adds to its arm's totals. The pairs are settled from those at the end of a block, with stakes that come
from earlier blocks alone.
"""

import math
from typing import NamedTuple

from armwise.board import ALLOCATIONS, Board, Setup
from armwise.evidence.betting import INERTIA, block_length, kelly_fraction
from armwise.evidence.pair_bets import bet_on_pair, centred, growth, hunch_of
from armwise.evidence.sets.book import PROVEN, Book, new_book
from armwise.evidence.standings import Standings, new_standings
from armwise.evidence.wealth import capped, nerve
from armwise.models.belief import Belief
from armwise.numerics.parts import kernel, part
from armwise.numerics.state import Floats, scalars


class Block:
    tag: int  # the allocation of the draws that are not yet settled; −1 if there are none
    left: int  # draws until the standings move


@part
class SetBetting(NamedTuple):
    book: Book
    standings: Standings
    current: Block
    unsettled: Belief
    fraction: float  # of Kelly's stake

    def weigh(self, arm: int, score: float, tag: int, seen: Belief, board: Board) -> None:
        if math.isnan(score):
            return
        if tag != self.current.tag:
            _settle(self, board)
            self.current.tag = board.now.oldest = tag
        self.unsettled.learn(arm, score)
        self.standings.observe(arm, 1.0, score, score * score)
        self.current.left -= 1
        if self.current.left <= 0:
            _close(self, board)

    def weigh_totals(self, batch: Belief, weights: Floats, seen: Belief, board: Board) -> None:
        _settle(self, board)
        _bet(self, batch, weights, True, board)
        self.steer(batch, board)

    def steer(self, batch: Belief, board: Board) -> None:
        _settle(self, board)
        self.standings.close_block(INERTIA, board)
        self.standings.observe_all(batch)
        _close(self, board)

    def review(self, seen: Belief, board: Board) -> None:
        if self.book.clock.surveys == 0:
            self.book.pairing.guess(seen, board.chosen)

    def shortfall(self, arm: int, seen: Belief, board: Board) -> float:
        return math.inf


@kernel
def _bet(self: SetBetting, batch: Belief, weights: Floats, spread: bool, board: Board) -> None:
    """Settle every pair. A batch may dwarf all before it, so its bets are `spread` over centres and stakes."""
    book, standings, draws = self.book, self.standings, batch.draws()
    for row in range(len(book.holder)):
        for other in range(len(weights)):
            high, low = book.pair(row, other)
            log, margin = book.log[row, other], book.margin[row]
            if high == low or log == PROVEN or weights[high] == 0 or weights[low] == 0:
                continue
            won = 0.0
            if batch.pulls[high] + batch.pulls[low] > 0:
                edge = book.edge(row, high, low, board)
                hunch = hunch_of(low, high, edge, book.threshold - log, draws, weights, standings, board)
                if spread:
                    won = bet_on_pair(low, high, margin, 0.0, draws, batch, weights, hunch)[0]
                else:
                    w = weights[high] / (weights[low] + weights[high])
                    centre, noise = centred(hunch.centre, hunch.dispersion, w, margin)
                    share = self.fraction * nerve(log, min(standings.sums[0, high], standings.sums[0, low]))
                    won = growth(batch, low, high, margin, w, centre, capped(share * edge / noise, w, centre, margin))
            book.earn(row, other, won, not board.now.held)


@kernel
def _settle(self: SetBetting, board: Board) -> None:
    if self.current.tag >= 0:
        _bet(self, self.unsettled, board.allocation[self.current.tag % ALLOCATIONS], False, board)
        self.unsettled.forget(0, len(board.open))
    self.current.tag = -1


@kernel
def _close(self: SetBetting, board: Board) -> None:
    _settle(self, board)
    self.standings.close_block(INERTIA, board)
    self.book.guess(self.standings, board)
    self.book.survey(self.standings, board)
    self.current.left = block_length(self.standings.levels.draws, len(board.out))


def set_betting(setup: Setup) -> SetBetting:
    block, unsettled = scalars(Block, tag=-1, left=block_length(0, setup.arms)), setup.model.belief(setup.arms, False)
    book, standings = new_book(setup, setup.goal.delta), new_standings(setup, revives=True)
    return SetBetting(book, standings, block, unsettled, kelly_fraction(setup.arms))
