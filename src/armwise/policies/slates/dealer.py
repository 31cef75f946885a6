"""Fill a slate with any policy, and find each arm's marginal chance of its position.

A policy chooses again and again among the arms that are left. Thompson sampling instead ranks by one draw, so its
choices are those of a greedy policy on that draw.
"""

from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np

from armwise.board import Board
from armwise.numerics.boxes import opened
from armwise.numerics.compilation import boxed, compiled
from armwise.numerics.parts import part
from armwise.numerics.patience import hurry
from armwise.numerics.state import Floats, Ints, integers
from armwise.policies.earning.earner import Earner
from armwise.policies.earning.thompson import Sampler
from armwise.policies.policy import Strategy
from armwise.policies.slates.decks import NoDraw, deck_for

REHEARSALS = 1000  # a probability p has a standard error of √(p(1 − p) / 1000), which is at most 0.016
_MOST_SETS = 200  # past so many sets of arms that may fill the positions above, rehearsing is quicker


@part
class Table(NamedTuple):
    """`chooser` fills the slate: it is `policy` or, under Thompson sampling, a greedy one on the deck's draw."""

    deck: Any
    chooser: Any
    policy: Earner
    belief: Any
    board: Board
    rng: np.random.Generator

    def deal(self, slate: Ints) -> bool:
        """Write a slate, and say whether it was certain."""
        board, certain = self.board, True
        self.deck.shuffle(self.belief, board, self.rng)
        for p in range(len(slate)):
            slate[p] = self.chooser.choose(self.belief, board, self.rng)
            board.eligible[slate[p]], certain = False, certain and board.now.probability == 1
        for arm in slate:
            board.eligible[arm] = True
        return certain


def _deal(box: Table, slate: Ints) -> bool:
    table = opened(box)
    table.deck.look(table.belief)
    return table.deal(slate)


def _rehearse(box: Table, slate: Ints, trial: Ints, out: Floats) -> None:
    """The slate itself counts as one of the rehearsals. That keeps a mean of rewards over chances nearly unbiased."""
    table = opened(box)
    for _ in range(REHEARSALS - 1):
        table.deal(trial)
        for p in range(len(slate)):
            out[p] += 1.0 if trial[p] == slate[p] else 0.0
    for p in range(len(slate)):
        out[p] = (out[p] + 1) / REHEARSALS


def _share(box: Table) -> None:
    table = opened(box)
    table.policy.shares(table.belief, table.board, table.board.shares)


class Dealer:
    """It works on an engine's own parts, and chooses among the arms that `board` has as eligible."""

    def __init__(self, strategy: Strategy, policy: Earner, belief: Any, board: Board, rng: np.random.Generator) -> None:
        inner: Any = policy.inner
        self.board, self._uniform, self._draws = board, strategy.name == "uniform", strategy.name == "thompson"
        self._independent = isinstance(inner, Sampler)
        deck: Any = NoDraw()
        chooser: Any = policy
        if self._draws:
            deck, highest = deck_for(inner, len(board.eligible))
            chooser = policy._replace(inner=highest)
        hurry()  # rehearsals are many
        self._box = boxed(Table(deck, chooser, policy, belief, board, rng))
        self._deal = compiled(_deal, self._box, integers(1))
        self._rehearse = compiled(_rehearse, self._box, integers(1), integers(1), np.zeros(1))
        self._share = compiled(_share, self._box)

    def draw(self, k: int) -> Ints:
        """A slate alone, since its chances cost far more."""
        self._deal(self._box, slate := integers(k))
        return slate

    def deal(self, k: int) -> tuple[Ints, Floats]:
        """`k` distinct arms in order, and the chance that each had of its position."""
        slate, chances = integers(k), np.zeros(k)
        if self._deal(self._box, slate):
            return slate, chances + 1
        if not self._draws and (exact := self._add_up(slate.tolist())) is not None:
            return slate, exact
        self._rehearse(self._box, slate, integers(k), chances)
        if self._independent:  # quadrature gives the first
            self._share(self._box)
            chances[0] = self.board.shares[slate[0]]
        return slate, chances

    def _add_up(self, slate: list[int]) -> Floats | None:
        """Sum the policy's shares over every set of arms that could lie above each position, unless there are many."""
        eligible, shares, chances = self.board.eligible, self.board.shares, np.zeros(len(slate))
        above, visits = {frozenset[int](): 1.0}, 0
        for position, arm in enumerate(slate):
            following = defaultdict[frozenset[int], float](float)
            for taken, chance in above.items():
                eligible[list(taken)] = False
                self._share(self._box)
                eligible[list(taken)] = True
                if self._uniform and not taken and np.ptp(shares[eligible]) == 0:  # no arm is owed a first try
                    return np.full(len(slate), shares[arm])
                chances[position] += chance * shares[arm]
                for other in np.flatnonzero(shares)[: _MOST_SETS + 1].tolist() if arm != slate[-1] else ():
                    following[taken | {other}] += chance * shares[other]
                if visits + len(following) > _MOST_SETS:
                    return None
            above, visits = following, visits + len(following)
        return np.minimum(chances, 1.0)
