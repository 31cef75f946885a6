"""An engine and its log, held from Python. It takes arms by number and input that has been checked."""

import math
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from armwise.board import NO_TAG
from armwise.experiment import steps
from armwise.experiment.definition import Definition
from armwise.experiment.engine import Engine
from armwise.experiment.ledger import SPLIT, grown, new_ledger
from armwise.experiment.totals import as_batch
from armwise.models.quadrature import new_quadrature
from armwise.numerics.compilation import boxed, call, compiled
from armwise.numerics.state import Floats, Ints

_FIRST_ROWS = 1024
_REHEARSALS = 1000


class Core:
    """Settling an id only writes to the ledger. The engine takes it in at the next `advance`, in the same crossing."""

    def __init__(self, definition: Definition, rng: np.random.Generator) -> None:
        self.definition = definition
        self.engine, self._state = definition.engine(new_ledger(_FIRST_ROWS), rng)
        self.asked = 0
        self.heard = 0
        self.weights: dict[int, Floats] = {}  # of each split
        self.totals: dict[int, Floats] = {}
        self._unfolded: set[int] = set()  # splits whose totals have come
        self._attach(self.engine)

    def _attach(self, engine: Engine) -> None:
        box = boxed(engine, self.definition.setup.compiles)
        # A memoryview reads and writes one item several times faster than its array.
        arm, tag, probability, reward, _, arrival = (column.data for column in engine.ledger)
        self._advance = compiled(steps.advance, box, 0, 0)
        # No call lies between these lines, so Ctrl-C cannot leave them on two different ledgers.
        self.engine, self.box, self._rows = engine, box, arm.shape[0]  # type: ignore[index]
        self.arm, self.tag, self.probability, self.reward, self._arrival = arm, tag, probability, reward, arrival

    def advance(self, asks: int = 0) -> int:
        """Take in what has been settled, then make up to `asks` decisions. Return the id of the first."""
        first = self.asked
        if first + asks > self._rows:
            self._grow(first + asks)
        if self._unfolded:
            self._fold_totals()
        try:
            self.asked = int(self._advance(self.box, self.heard, asks))
        except BaseException:  # Ctrl-C may land between the call and the assignment
            self.asked = int(self.engine.board.now.asked)
            raise
        return first

    def settle(self, id: int, reward: float) -> None:
        self._arrival[self.heard] = id
        self.reward[id], self.heard = reward, self.heard + 1  # type: ignore[call-overload]

    def settle_many(self, ids: Ints, rewards: Floats) -> None:
        ledger, heard = self.engine.ledger, self.heard + len(ids)
        ledger.arrival[self.heard : heard] = ids
        ledger.reward[ids], self.heard = rewards, heard

    def settle_totals(self, id: int, table: Floats) -> None:
        setup = self.definition.setup
        batch = as_batch(table, setup.model, setup.goal.minimize)
        arrive = compiled(steps.arrive_totals, self.box, batch)
        self.advance()
        self.totals[id] = table
        self._unfolded.add(id)
        self.settle(id, 0.0)
        arrive(self.box, batch)

    def split(self) -> int:
        """Record the policy's split under the next id."""
        id, now = self.advance(), self.engine.board.now
        self.weights[id] = self._shares()
        self._grow(id + 1)
        now.tag, now.probability = NO_TAG, math.nan
        try:
            self.engine.record(SPLIT)
        finally:
            self.asked = int(now.asked)
        return id

    def _shares(self) -> Floats:
        setup, method, board = self.definition.setup, self.definition.policy.split, self.engine.board
        weights = np.zeros(setup.arms)
        if board.now.answer >= 0:
            weights[board.now.answer] = 1.0
        elif setup.earns and setup.model.vague and not board.received[board.eligible].all():
            weights = board.eligible / np.count_nonzero(board.eligible)
        elif method == "shares":
            call(steps.write_shares, self.box, weights)
        else:
            if method == "rehearsal":
                weights = self._rehearse()
            else:
                call(steps.write_chances_of_best, self.box, new_quadrature(setup.arms), weights)
            if setup.earns:
                floor = setup.earn.min_share * board.eligible
                above = np.maximum(weights - floor, 0) if method == "rehearsal" else weights
                weights = floor + (1 - floor.sum()) * above / max(above.sum(), 1e-300)
        return weights

    @contextmanager
    def reviewed(self) -> Iterator[float]:
        """Bring the board up to date for the length of the block, and give the best guess's shortfall in scores."""
        self.advance()
        with self._undone():
            yield call(steps.review, self.box)

    @contextmanager
    def _undone(self) -> Iterator[None]:
        state, asked = self._state.copy(), self.asked
        try:
            yield
        finally:
            self._state[:], self.asked = state, asked

    def _rehearse(self) -> Floats:
        """The shares of many asks that hear no rewards."""
        arms = self.definition.setup.arms
        with self._undone():
            first = self.advance(_REHEARSALS + 4 * arms)
            counts = np.bincount(self.engine.ledger.arm[first : self.asked], minlength=arms)
        return np.asarray(counts / counts.sum(), float)

    def _fold_totals(self) -> None:
        setup, now = self.definition.setup, self.engine.board.now
        self._advance(self.box, self.heard, 0)
        while (id := int(now.folded)) in self._unfolded:
            batch = as_batch(self.totals[id], setup.model, setup.goal.minimize)
            call(steps.fold_totals, self.box, batch, self.weights[id])
            self._unfolded.remove(id)

    def _grow(self, rows: int) -> None:
        if rows > self._rows:
            self._attach(self.engine._replace(ledger=grown(self.engine.ledger, rows)))
