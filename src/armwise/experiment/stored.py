"""Keep a core in step with a log that threads, processes and hosts share.

To write, a worker locks the experiment's head, folds in what others have added, acts in memory, and appends what its
core has gained. If any of that fails, the core is dropped and read again, so memory is never ahead of the database.
"""

import json
import os
from collections.abc import Callable
from contextlib import ExitStack
from types import TracebackType
from typing import Any, TypeVar

import numpy as np

from armwise.errors import ArmwiseError, StorageError
from armwise.experiment import snapshots
from armwise.experiment.core import Core
from armwise.experiment.keeper import Keeper
from armwise.experiment.records import roster_from, roster_record
from armwise.experiment.replay import apply, replay
from armwise.experiment.roster import Roster
from armwise.log import Event, Log, Mark, Rows
from armwise.numerics.state import Ints
from armwise.storage.database import Database
from armwise.storage.stored_log import Head, StoredLog

T = TypeVar("T")

_SNAPSHOT_EVERY = 2000  # asks and tells, or more if the state is large
_EVENT_WORTH = 50  # an event counts as so many of them


class StoredKeeper(Keeper):
    def __init__(self, core: Core, database: Database, experiment: int, snapshotting: bool) -> None:
        super().__init__(core)
        self.writing, self.reading = _Block(self, True), _Block(self, False)
        self.database, self._experiment, self._snapshotting = database, experiment, snapshotting
        self._first_roster, self._process = core.roster, os.getpid()
        self._arms_event: int | None = None  # None if the core cannot be trusted
        self._snapshot, self._generator = Mark(), ""
        self._depth = 0  # of open blocks. One that writes is never opened inside one that only reads
        self._stack = ExitStack()

    @property
    def log(self) -> Log:
        self._append()
        return self._log

    def read(self, function: Callable[[Log], T]) -> T:
        with self.lock:
            if self._depth:
                return function(self.log)
        with self.database.connected() as connection:  # a long read holds up no other thread
            log = StoredLog(connection, self._experiment)
            log.head(lock=False)
            return function(log)

    def rows(self, ids: Ints) -> Rows:
        return self.core.rows(ids) if len(ids) == 0 or ids.min() >= self.core.floor else self.log.rows(ids)

    def recall(self, key: str) -> tuple[int, int] | None:
        return self.core.recall(key) or self._log.recall(key)

    def change(self, roster: Roster) -> None:
        record, old, log = roster_record(roster), self.core, self.log
        core = Core(old.definition, roster, old.rng, stated=True)
        replay(core, log, old.mark, forgetting=True)
        apply(core, Event(core.asked, core.heard, "arms", record))
        self.core, self._arms_event, self._snapshot = core, core.mark.events - 1, Mark(-(2**62))

    def close(self) -> None:
        if self.database.sqlite:
            self.database.engine.dispose()

    def enter(self, writes: bool) -> None:
        self.lock.acquire()
        try:
            if not self._depth:
                self._begin(writes)
        except BaseException as error:
            self._arms_event = None
            self._end(error)
            raise
        self._depth += 1

    def leave(self, writes: bool, error: BaseException | None) -> None:
        """A refusal has changed nothing, and what went before it in the block is kept. Another error keeps nothing."""
        self._depth -= 1
        try:
            if error is not None and not _refusal(error):
                self._arms_event = None
            elif writes and not self._depth:
                self._commit()
        except BaseException as failure:
            self._arms_event = None
            self._end(failure)
            raise
        self._end(error)

    def _end(self, error: BaseException | None) -> None:
        """The connection's own block words a database's error."""
        try:
            if not self._depth:
                self._stack.__exit__(type(error) if error else None, error, None)
        finally:
            self.lock.release()

    def _begin(self, writes: bool) -> None:
        if self._process != os.getpid():  # a forked worker must not use its parent's connections
            self.database.engine.dispose(close=False)
            self._process = os.getpid()
        self._log = StoredLog(self._stack.enter_context(self.database.connected(writes)), self._experiment)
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
            roster = roster_from(log.events(head.arms_event, head.arms_event + 1)[0].data)
        core = self.core
        if core.mark != Mark() or roster != core.roster or self._snapshot != Mark():
            core = Core(core.definition, roster, core.rng, stated=True)
        self._snapshot = Mark(-1)
        if snapshot and snapshots.restore(core, snapshot, log):
            self._snapshot = snapshot.mark
        replay(core, log, head.mark, forgetting=True)
        self.core, self._arms_event = core, head.arms_event
        self._set_generator(head.generator)

    def _set_generator(self, text: str) -> None:
        self.core.rng.bit_generator.state, self._generator = json.loads(text), text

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
        if self._snapshotting and _distance(self._snapshot, self.core.mark) >= self._interval():
            self._log.save(snapshots.take(self.core))
            self._snapshot = self.core.mark
        self._log.connection.commit()

    def _interval(self) -> int:
        return max(_SNAPSHOT_EVERY, len(self.core.state) // 16)


class _Block:
    def __init__(self, keeper: StoredKeeper, writes: bool) -> None:
        self._keeper, self._writes = keeper, writes

    def __enter__(self) -> None:
        self._keeper.enter(self._writes)

    def __exit__(self, kind: Any, error: BaseException | None, trace: TracebackType | None) -> None:
        self._keeper.leave(self._writes, error)


def generator_text(rng: np.random.Generator) -> str:
    return json.dumps(rng.bit_generator.state)


def _refusal(error: BaseException) -> bool:
    return isinstance(error, ArmwiseError) and not isinstance(error, StorageError)


def _distance(start: Mark, end: Mark) -> int:
    return end.asked - start.asked + end.heard - start.heard + _EVENT_WORTH * (end.events - start.events)
