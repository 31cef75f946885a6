"""An engine and the recent end of its log, held from Python. It takes input that has been checked."""

import copy
import functools
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from armwise.board import NO_TAG
from armwise.experiment import steps
from armwise.experiment.definition import Definition
from armwise.experiment.engine import Engine
from armwise.experiment.ledger import Ledger, copy_ledger
from armwise.experiment.roster import Roster
from armwise.experiment.totals import as_batch
from armwise.log import Asks, Event, Mark, Rows, Tells
from armwise.models.belief import Belief
from armwise.numerics.compilation import boxed, call, compiled
from armwise.numerics.state import Floats, Ints, carry
from armwise.scenes.scene import Staging, Terms

_FIRST_ROWS = 1024
_LONGEST_STRIDE = 1 << 21


class Core:
    """Settling an id only writes to the ledger. The engine takes it in at the next `advance`, in the same crossing.

    It is also a `Log`, of the ids from `floor` and the events from `first_event`. Both stay 0 unless it is stored.
    """

    definition: Definition
    terms: list[Terms]  # all that the scene has learned

    def __init__(self, definition: Definition, roster: Roster, rng: np.random.Generator, stated: bool) -> None:
        self.first = definition.for_arms(roster.active, roster.positions)  # before any terms
        self.roster, self.rng = roster, rng
        self.stated = stated  # whether every probability is worked out at once
        self.asked = self.heard = self.floor = self.first_event = 0
        self.swept = 0  # no decision before this id can still expire
        self.recent: list[Event] = []
        self.of_split: dict[int, list[Event]] = {}  # those of them that are about each split
        self.keys: dict[str, tuple[int, int]] = {}
        self.weights: dict[int, Floats] = {}  # by slot, of each split that is not yet folded
        self.totals: dict[int, Floats] = {}
        logs = definition.policy.design == "allocations" and definition.setup.scene.plain  # or they are in details
        self.unposted = 0 if logs else NO_TAG - 1  # the next allocation's tag
        self.begin([])

    def begin(self, terms: list[Terms]) -> None:
        """Start with a fresh engine, in the scene that these terms lead to."""
        scene = functools.reduce(lambda scene, more: scene.after(more), terms, self.first.setup.scene)
        definition = self.first.within(scene)
        self._build(definition, definition.ledger(_FIRST_ROWS), None)
        self.terms = terms

    def restart(self, roster: Roster) -> None:
        """Put a fresh engine for other arms on the same ledger, in a scene that has learned nothing."""
        self.first, self.roster = self.first.for_arms(roster.active, roster.positions), roster
        self._build(self.first.within(self.first.setup.scene), self.engine.ledger, None)

    def learn(self, terms: Terms) -> None:
        old, before = self.engine, self.definition.setup.scene
        definition = self.definition.within(scene := before.after(terms))
        if type(scene) is not type(before) or scene.room != before.room:
            ledger = copy_ledger(old.ledger, definition.ledger(len(old.ledger.arm)), self.asked, self.heard)
            self._build(definition, ledger, old)
        scene.brief(self.engine.knowledge)
        self.definition, self.terms = definition, [*self.terms, terms]

    def _build(self, definition: Definition, ledger: Ledger, old: Engine | None) -> None:
        engine, state = definition.engine(ledger, self.rng, self.roster.slots, len(self.roster.names))
        for name in ("belief", "knowledge", "policy", "evidence", "board", "positions") if old else ():
            carry(getattr(old, name), getattr(engine, name))
        box = boxed(engine, definition.setup.compiles)
        self._advance = compiled(steps.advance, box, 0, 0, 0.0, False)
        self._follow: Callable[..., bool] | None = None  # most cores never need it
        scene = definition.setup.scene
        self.definition, self.state, self.staged = definition, state, scene.pooled or not scene.plain
        self.stated |= self.staged
        self._attach(engine, box)

    def _attach(self, engine: Engine, box: Engine) -> None:
        ledger = engine.ledger
        # A memoryview reads and writes one item several times faster than its array.
        views: list[Any] = [column.data for column in ledger[:8]]
        mask = len(ledger.arm) - 1
        # No call lies between these lines, so Ctrl-C cannot leave them on two different ledgers.
        self.engine, self.box, self.mask = engine, box, mask
        self.arm, self.tag, self.probability, self.time, self.reward, self.told, _, self.arrival = views

    @property
    def mark(self) -> Mark:
        return Mark(self.asked, self.heard, self.first_event + len(self.recent))

    def advance(self, asks: int = 0, clock: float = 0.0, stated: bool = False) -> int:
        """Take in what has been settled, then make up to `asks` decisions. Return the id of the first."""
        first = self.asked
        if first + asks - self.floor > self.mask:
            self.make_room(asks)
        if self.totals:
            self.fold_totals()
        try:
            self.asked = self._advance(self.box, self.heard, asks, clock, stated or self.stated)
        except BaseException:  # Ctrl-C may land between the call and the assignment
            self.asked = int(self.engine.board.now.asked)
            raise
        finally:
            if self.unposted >= 0 and self.asked > first and self.tag[first & self.mask] == self.unposted:
                self._log_allocation(first)
        return first

    def follow(self, asks: Asks, tells: Tells) -> None:
        """Take in the rows of a log that follow the mark. Columns must be contiguous, and of a ledger's types."""
        self._follow = self._follow or compiled(steps.follow, self.box, self.asks(0, 0), self.tells(0, 0), 0, 0)
        self.make_room(len(asks.arm))
        now, first_ask, first_tell, finished = self.engine.board.now, self.asked, self.heard, False
        while not finished:
            finished = self._follow(self.box, asks, tells, first_ask, first_tell)
            self.asked, self.heard = int(now.asked), int(now.heard)
            self.advance()

    def stage(self, staging: Staging) -> None:
        """Put the details of the next decisions where `advance` will find them."""
        self.make_room(n := len(staging.details))
        ledger, first = self.engine.ledger, self.asked
        rows = first & self.mask if n == 1 else np.arange(first, first + n) & self.mask
        ledger.detail[rows], ledger.items[rows] = staging.details, np.nan
        self.definition.setup.scene.prepare(self.engine.knowledge, staging)

    def _log_allocation(self, id: int) -> None:
        ring = self.engine.board.allocation
        weights = self.roster.by_slot(ring[self.unposted % len(ring)])
        self.recent.append(Event(id, self.heard, "allocation", {"weights": weights}))
        self.unposted += 1

    def record(self, slot: int, probability: float, clock: float) -> int:
        """Hand out an id that the policy did not choose."""
        id, now = self.advance(), self.engine.board.now
        self.make_room(1)
        now.tag, now.probability, now.clock = NO_TAG, probability, clock
        try:
            self.engine.record(slot)
        finally:
            self.asked = int(now.asked)
        return id

    def settle(self, id: int, reward: float, clock: float) -> None:
        row = id & self.mask
        self.arrival[self.heard & self.mask], self.told[row] = id, clock
        self.reward[row], self.heard = reward, self.heard + 1

    def settle_many(self, ids: Ints, rewards: Floats, clock: float) -> None:
        ledger, rows, heard = self.engine.ledger, ids & self.mask, self.heard + len(ids)
        ledger.arrival[np.arange(self.heard, heard) & self.mask], ledger.told[rows] = ids, clock
        ledger.reward[rows], self.heard = rewards, heard

    def batch(self, table: Any) -> Belief:
        """Rows of counts, totals and squares by slot, as moments of the arms in play."""
        setup = self.definition.setup
        return as_batch(self.roster.by_place(table), setup.model, setup.goal.minimize)

    def fold_totals(self) -> None:
        now = self.engine.board.now
        self._advance(self.box, self.heard, 0, 0.0, False)
        while (id := int(now.folded)) in self.totals:
            weights = self.roster.by_place(self.weights[id])
            call(steps.fold_totals, self.box, self.batch(self.totals[id]), weights / max(weights.sum(), 1e-300))
            del self.totals[id], self.weights[id]

    def make_room(self, asks: int) -> None:
        if (rows := self.asked + asks - self.floor) > self.mask:
            if self.floor == 0:  # rows not yet reached cost no memory, and long strides save copying
                rows = max(rows, min(8 * self.mask, _LONGEST_STRIDE))
            ledger = copy_ledger(self.engine.ledger, self.definition.ledger(rows + 1), self.asked, self.heard)
            engine = self.engine._replace(ledger=ledger)
            self._attach(engine, boxed(engine, like=self.box))

    def fork(self) -> "Core":
        """A copy to try things on, after `advance`. Its log starts at the first id that is not folded."""
        twin, first = copy.copy(self), int(self.engine.board.now.folded)
        ids, ledger = np.arange(first, self.asked), self.definition.ledger(self.asked - first + 2)
        for old, new in zip(self.engine.ledger, ledger, strict=True):
            new[ids & (len(new) - 1)] = old[ids & self.mask]
        twin.rng, twin.floor, twin.recent = copy.deepcopy(self.rng), first, []
        twin.weights, twin.totals, twin.of_split = dict(self.weights), dict(self.totals), {}
        twin._build(self.definition, ledger, None)
        twin.state[:] = self.state
        return twin

    def forget(self) -> None:
        """Let go of all that is folded, once it is stored."""
        self.floor, self.first_event = int(self.engine.board.now.folded), self.mark.events
        self.recent, self.of_split, self.keys = [], {}, {}

    @contextmanager
    def undone(self, unless_it_works: bool = False) -> Iterator[None]:
        """Put the engine back as it was when the block began."""
        self.advance()
        state, asked, events, unposted = self.state.copy(), self.asked, len(self.recent), self.unposted
        keep = False
        try:
            yield
            keep = unless_it_works
        finally:
            if not keep:
                self.state[:], self.asked, self.unposted = state, asked, unposted
                del self.recent[events:]

    def asks(self, start: int, end: int) -> Asks:
        rows = np.arange(start, end) & self.mask
        return Asks(*[getattr(self.engine.ledger, name)[rows] for name in Asks._fields])

    def tells(self, start: int, end: int) -> Tells:
        ledger = self.engine.ledger
        ids = ledger.arrival[np.arange(start, end) & self.mask]
        rows = ids & self.mask
        return Tells(ids, ledger.reward[rows], ledger.told[rows], ledger.items[rows])

    def events(self, start: int, end: int) -> list[Event]:
        return self.recent[start - self.first_event : end - self.first_event]

    def rows(self, ids: Ints) -> Rows:
        ledger, rows = self.engine.ledger, ids & self.mask
        return Rows(*[getattr(ledger, name)[rows] for name in Rows._fields])

    def outcomes(self, start: int, end: int) -> tuple[Ints, Ints, Floats]:
        ledger, rows = self.engine.ledger, np.arange(start, end) & self.mask
        return ledger.arm[rows], ledger.tag[rows], ledger.reward[rows]

    def splits(self, start: int, end: int) -> list[Event]:
        return [event for id in range(start, end) for event in self.of_split.get(id, ())]

    def recall(self, key: str) -> tuple[int, int] | None:
        return self.keys.get(key)
