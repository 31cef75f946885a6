"""Keep a core in step with a log that threads, processes and hosts share.

To write, a worker locks the experiment's head, folds in what others have added, acts in memory, and appends what its
core has gained. If any of that fails, the core is dropped and read again, so memory is never ahead of the database.
"""

import json
import os
import threading
import weakref
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, suppress
from typing import Any, TypeVar

import numpy as np

from armwise.errors import ArmwiseError, StorageError, damaged
from armwise.experiment.core import Core
from armwise.experiment.keeper import Keeper
from armwise.experiment.replay import replay
from armwise.experiment.roster import Roster
from armwise.experiment.storing import snapshots
from armwise.experiment.storing.records import roster_from, roster_record
from armwise.log import Event, Log, Mark, Rows
from armwise.models.positions import MOST_POSITIONS
from armwise.numerics.state import Ints
from armwise.storage.blocks import block
from armwise.storage.database import FAILURES, Database
from armwise.storage.stored_log import Head, StoredLog

T = TypeVar("T")

_SNAPSHOT_EVERY = 2000  # asks and tells, or more if the state is large
_EVENT_WORTH = 50  # an event counts as so many of them

_keepers: weakref.WeakSet["StoredKeeper"] = weakref.WeakSet()
_writers: set["StoredKeeper"] = set()  # those that hold a database's lock, or wait for it


class StoredKeeper(Keeper):
    def __init__(self, core: Core, database: Database, experiment: int, snapshotting: bool, brief: bool) -> None:
        """A `brief` keeper leaves snapshots often, for a successor that may replay the rest as plain Python."""
        super().__init__(core)
        self._brief = brief
        self.database, self._experiment, self._snapshotting = database, experiment, snapshotting
        self._first_roster = core.roster
        self._arms_event: int | None = None  # None if the core cannot be trusted
        self._snapshot, self._generator = Mark(), ""
        self._open = False  # whether there is a block. One that writes is never opened inside one that only reads
        self._writer = 0  # the thread that wrote last
        _keepers.add(self)

    @property
    def writing(self) -> AbstractContextManager[Any]:
        return self._block(True)

    @property
    def reading(self) -> AbstractContextManager[Any]:
        return self._block(False)

    @property
    def log(self) -> Log:
        self._append()
        return self._log

    def read(self, function: Callable[[Log], T]) -> T:
        with self.lock:
            if self._open:
                with self.reading:
                    return function(self.log)
        with self.database.connected() as connection:  # a long read holds up no other thread
            log = StoredLog(connection, self._experiment)
            log.head(lock=False)
            return function(log)

    def rows(self, ids: Ints) -> Rows:
        return self.core.rows(ids) if len(ids) == 0 or ids.min() >= self.core.floor else self.log.rows(ids)

    def recall(self, key: str) -> tuple[int, int] | None:
        return self.core.recall(key) or self._log.recall(key)

    def check(self, roster: Roster) -> None:
        super().check(roster)
        roster_record(roster)

    def change(self, roster: Roster) -> None:
        core = self._changed(roster, roster_record(roster), forgetting=True)
        self.core, self._arms_event, self._snapshot = core, core.mark.events - 1, Mark(-(2**62))

    def close(self) -> None:
        if self.database.sqlite:
            self.database.engine.dispose()

    def renew_snapshot(self) -> None:
        """Spare later openers the replay that this one needed, if it may write."""
        if self._snapshot_due():
            with suppress(StorageError), self.writing:
                pass

    def forked(self) -> None:
        """The thread that held the lock does not exist in the child, and may have left the core half changed."""
        if self._open:
            self._arms_event = None
        self.lock, self._open = threading.RLock(), False

    @block
    def _block(self, writes: bool) -> Iterator[None]:
        """A refusal has changed nothing, and what went before it in the block is kept. Another error keeps nothing."""
        with self.lock:
            outermost, refusal = not self._open, None
            try:
                if not outermost:
                    yield
                    return
                if writes:
                    self._claim()
                with self.database.connected(writes) as connection:
                    self._open, self._log = True, StoredLog(connection, self._experiment)
                    self._begin(writes)
                    try:
                        yield
                    except ArmwiseError as error:
                        if isinstance(error, StorageError):
                            raise
                        refusal = error
                    if not self._open:
                        raise StorageError("This transaction belongs to the process that this one was forked from.")
                    if writes:
                        self._commit()
            except BaseException as error:
                if outermost or isinstance(error, StorageError) or not isinstance(error, ArmwiseError):
                    self._arms_event = None
                if isinstance(error, FAILURES):
                    raise self.database.failure(error) from error
                raise
            finally:
                if outermost:
                    self._open = False
                    _writers.discard(self)
            if refusal is not None:
                raise refusal

    def _claim(self) -> None:
        """Refuse to wait for a lock that this very thread holds. SQLite has one lock for the whole file."""
        mine = threading.get_ident()
        for other in _writers.copy():
            shared = other.database.address == self.database.address and other._writer == mine
            if shared and (self.database.sqlite or other._experiment == self._experiment):
                raise StorageError(
                    f"This thread has a transaction open on {self.database.label} through another Experiment object, "
                    "and would wait for itself. Make this call after that block."
                )
        self._writer = mine
        _writers.add(self)

    def _begin(self, writes: bool) -> None:
        head = self._log.head(lock=writes)
        behind = _distance(self.core.mark, head.mark)
        if head.arms_event != self._arms_event or not 0 <= behind <= 4 * self._interval():
            self._load(head)
        elif behind:
            replay(self.core, self._log, head.mark, forgetting=True)
            self._set_generator(head.generator)
        self.core.forget()

    def _load(self, head: Head) -> None:
        log, roster = self._log, self._first_roster
        snapshot = log.snapshot() if self._snapshotting else None
        if snapshot and _distance(snapshot.mark, head.mark) < 0:  # a reader has been overtaken
            head = log.head(lock=False)
        if head.arms_event >= 0:
            roster = _stored_roster(log.events(head.arms_event, head.arms_event + 1)[0])
        core = self.core
        if core.mark != Mark() or roster != core.roster or self._snapshot != Mark():
            core = Core(core.first, roster, core.rng, stated=True)
        self._snapshot = Mark(-1)
        if snapshot and _distance(snapshot.mark, head.mark) >= 0 and snapshots.restore(core, snapshot, log):
            self._snapshot = snapshot.mark
        replay(core, log, head.mark, forgetting=True)
        self._set_generator(head.generator)
        self.core, self._arms_event = core, head.arms_event

    def _set_generator(self, text: str) -> None:
        try:
            self.core.rng.bit_generator.state, self._generator = json.loads(text), text
        except (KeyError, TypeError, ValueError):
            raise damaged("the state of its random generator cannot be read") from None

    def _append(self) -> None:
        core, log = self.core, self._log
        if self._arms_event is None:
            raise StorageError("An earlier call in this transaction failed, so none of it was stored.")
        if core.mark != log.mark or core.keys:
            if core.asked > log.mark.asked:
                self._generator = generator_text(core.rng)
            log.append(core, Head(core.mark, self._arms_event, self._generator), core.keys)
            core.keys = {}

    def _commit(self) -> None:
        self._append()
        if self._snapshot_due():
            self._log.save(snapshots.take(self.core))
            self._snapshot = self.core.mark
        self._log.connection.commit()

    def _snapshot_due(self) -> bool:
        interval = self._interval() // (64 if self._brief else 1)
        return self._snapshotting and _distance(self._snapshot, self.core.mark) >= interval

    def _interval(self) -> int:
        return max(_SNAPSHOT_EVERY, len(self.core.state) // 16)


def generator_text(rng: np.random.Generator) -> str:
    return json.dumps(rng.bit_generator.state)


def _stored_roster(event: Event) -> Roster:
    try:
        roster = roster_from(event.data)
        roomy = type(roster.positions) is int and 1 <= roster.positions <= MOST_POSITIONS
        if min(roster.retired, default=0) >= 0 and len(roster.slots) >= min(len(roster.names), 2) > 0 and roomy:
            return roster
    except (IndexError, KeyError, TypeError):
        pass
    raise damaged("its list of arms cannot be read")


def _distance(start: Mark, end: Mark) -> int:
    """The work of getting from one mark to another, or −1 if `end` does not follow `start`."""
    asks, tells, events = end.asked - start.asked, end.heard - start.heard, end.events - start.events
    return asks + tells + _EVENT_WORTH * events if min(asks, tells, events) >= 0 else -1


def _in_child() -> None:
    _writers.clear()
    for keeper in _keepers:
        keeper.forked()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_in_child)
