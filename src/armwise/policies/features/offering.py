"""Let any policy for fixed rows choose among rows that change."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from armwise.board import Board, Setup, new_board
from armwise.models.features.offered import Offer, Offered
from armwise.numerics.factor import Factor, new_factor
from armwise.numerics.parts import part
from armwise.numerics.state import Floats, scalars
from armwise.policies.earning.earner import earner
from armwise.policies.policy import Chooser, Strategy, write_share
from armwise.scenes.offers import Offers
from armwise.scenes.scene import Scene


class Queue:
    pending: int


@part
class Offerer(NamedTuple):
    """The inner policy has a board of its own, on which the rows on offer are the eligible ones.

    Pending asks narrow the posterior at their own features. When one of n settles, every one of them loses 1/n of its
    weight. That needs no subtraction from a factor, and is exact within a batch and once all have settled. A sparse
    posterior has no factor, and counts the asks of each row within a batch.
    """

    inner: Chooser
    board: Board
    waiting: Factor
    queue: Queue
    simulated: bool

    def choose(self, belief: Offered, board: Board, rng: np.random.Generator) -> int:
        offer, own = Offer(belief.regression, belief.columns, belief.unweighted, self.waiting), self.board
        own.now.rounds = board.now.rounds
        before, own.now.offers = own.now.offers, own.now.offers + 1 if self.simulated else belief.shelf.offers
        for row in range(len(own.eligible)):
            own.pending[row] = own.pending[row] if own.now.offers == before else 0
            own.eligible[row] = row < belief.shelf.rows
        row = self.inner.choose(offer, own, rng)
        if math.isnan(own.now.probability) and not self.simulated:
            write_share(self.inner, offer, own, row)
            own.now.probability = own.shares[row]
        board.now.probability = own.now.probability
        own.pending[row] += 0 if len(self.waiting.root) else 1
        belief.take(row)
        return 0

    def assigned(self, arm: int, board: Board) -> None:
        self.waiting.add(board.detail[1:], 0.0, 1.0)
        self.queue.pending += 1

    def learned(self, arm: int, belief: Offered, board: Board) -> None:
        if arm >= 0 and not math.isnan(board.detail[0]):
            self.queue.pending -= 1
            self.waiting.assign(self.waiting.root, math.sqrt(self.queue.pending / (self.queue.pending + 1)))
        self.inner.learned(-1, Offer(belief.regression, belief.columns, belief.unweighted, self.waiting), self.board)

    def shares(self, belief: Offered, board: Board, out: Floats) -> None:
        """All of it is the stand-in arm's."""
        for arm in range(len(out)):
            out[arm] = 1.0 if arm == 0 else 0.0

    def steady(self, board: Board) -> bool:
        return False


def offerer(strategy: Strategy, setup: Setup) -> Offerer:
    assert isinstance(setup.scene, Offers)
    model = setup.scene.model_for(setup.model)
    d, rows = model.columns.shape
    inner, board = replace(setup, arms=rows, model=model, scene=Scene()), new_board(rows)
    board.received[:] = 1  # no row is owed a first try
    waiting = new_factor(0 if model.sparse else d)
    return Offerer(earner(strategy.chooser(inner), inner), board, waiting, scalars(Queue), setup.simulated)
