"""Deal slates from Python, and find each arm's marginal chance of its position."""

from collections import defaultdict
from functools import cached_property
from math import isnan
from typing import Any

import numpy as np

from armwise.board import Board
from armwise.models.positions import MOST_POSITIONS
from armwise.numerics.boxes import opened
from armwise.numerics.compilation import boxed, compiled
from armwise.numerics.patience import hurry
from armwise.numerics.state import Floats, Ints, integers
from armwise.policies.earning.baselines import Lottery
from armwise.policies.earning.earner import Earner
from armwise.policies.earning.horizon_index import Wary
from armwise.policies.earning.index import Indexer
from armwise.policies.earning.lines import Lines
from armwise.policies.earning.thompson import Sampler
from armwise.policies.policy import Strategy, write_share
from armwise.policies.slates.decks import NoDraw, deck_for
from armwise.policies.slates.races import race
from armwise.policies.slates.table import Table

REHEARSALS = 1000  # a probability p has a standard error of √(p(1 − p) / 1000), which is at most 0.016
_MOST_SETS = 200  # past so many sets of arms that may fill the positions above, rehearsing is quicker


def _deal(box: Table, k: int) -> bool:
    table = opened(box)
    table.deck.look(table.belief)
    table.deal(table.slate[:k], table.chances, table.rng)
    return not isnan(table.chances[k - 1])


def _rehearse(box: Table, trial: Ints, unused: Floats, times: int, hits: Floats) -> None:
    table = opened(box)
    table.deck.look(table.belief)
    for _ in range(times):
        table.deal(trial, unused, table.spare)
        for p in range(len(trial)):
            hits[p] += 1.0 if trial[p] == table.slate[p] else 0.0


def _race(box: Table, rivals: Ints, room: Floats, times: int, hits: Floats) -> None:
    table = opened(box)
    for _ in range(times):
        race(table.belief, table.slate[: len(hits)], rivals, room, table.spare, hits)


def _share(box: Table, arm: int) -> None:
    table = opened(box)
    write_share(table.policy, table.belief, table.board, arm)


class Dealer:
    """It works on an engine's own parts, and chooses among the arms that `board` has as eligible.

    The slate in hand is the start of `slate` and `chances`.
    """

    def __init__(self, strategy: Strategy, policy: Earner, belief: Any, board: Board, rng: np.random.Generator) -> None:
        inner: Any = policy.inner
        self.board, self._uniform, self._draws = board, strategy.name == "uniform", strategy.name == "thompson"
        self.slate, self.chances = integers(MOST_POSITIONS), np.zeros(MOST_POSITIONS)
        deck: Any = NoDraw()
        chooser: Any = policy
        if self._draws:
            deck, highest = deck_for(inner, len(board.eligible))
            chooser = policy._replace(inner=highest)
        sorts, spare = isinstance(inner, Indexer | Lines | Wary | Lottery), np.random.default_rng(0)
        self._table = Table(deck, chooser, policy, belief, board, sorts, rng, spare, self.slate, self.chances)
        self._box = boxed(self._table)
        self._deal = compiled(_deal, self._box, 0)

    def deal(self, k: int) -> bool:
        """Take `k` distinct arms in hand, and say whether all their chances are known. The rest cost far more."""
        return self._deal(self._box, k)

    def complete(self, k: int, id: int) -> None:
        """Work out the chances that are NaN, of the slate that starts at this id. Now or later, they are the same."""
        slate, chances = self.slate[:k].tolist(), self.chances[:k]
        if isnan(chances[0]):
            self._share(self._box, slate[0])
            chances[0] = self.board.shares[slate[0]]
        if isnan(chances[-1]):
            exact = None if self._draws else self._add_up(slate)
            np.copyto(chances, self._rehearsed(k, id) if exact is None else exact, where=np.isnan(chances))

    @cached_property
    def _share(self) -> Any:
        return compiled(_share, self._box, 0)

    @cached_property
    def _race(self) -> Any:
        return compiled(_race, self._box, self.slate, np.zeros((2, 1)), 0, self.chances)

    @cached_property
    def _rehearse(self) -> Any:
        return compiled(_rehearse, self._box, self.slate, self.chances, 0, self.chances)

    def _rehearsed(self, k: int, id: int) -> Floats:
        """The slate itself counts as a rehearsal. That keeps a mean of rewards over chances nearly unbiased."""
        hurry()
        table, hits = self._table, np.ones(k)
        stream = table.rng.bit_generator.state["state"]["inc"]  # it comes from the seed, and never changes
        table.spare.bit_generator.state = np.random.PCG64([stream, id]).state
        policy, others = table.policy, self.board.eligible.copy()
        if isinstance(policy.inner, Sampler) and policy.floor == 0 and policy.untried(self.board) < 0:
            others[self.slate[:k]] = False
            rivals = np.flatnonzero(others)
            rivals = rivals[np.argsort(-table.belief.pulls[rivals], kind="stable")]  # the likeliest come first
            self._race(self._box, rivals, np.zeros((2, k)), REHEARSALS - 1, hits)
        else:
            self._rehearse(self._box, integers(k), np.zeros(k), REHEARSALS - 1, hits)
        return hits / REHEARSALS

    def _add_up(self, slate: list[int]) -> Floats | None:
        """Sum the policy's shares over every set of arms that could lie above each position, unless there are many."""
        eligible, shares, chances = self.board.eligible, self.board.shares, np.zeros(len(slate))
        above, visits = {frozenset[int](): 1.0}, 0
        for position, arm in enumerate(slate):
            following = defaultdict[frozenset[int], float](float)
            for taken, chance in above.items():
                eligible[list(taken)] = False
                self._share(self._box, -1)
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
