"""The log that an experiment is: asks, tells and a few rare events, each numbered from 0 and never changed.

Arms appear by their slot, which is their place in the list of all the arms there have ever been.
"""

import math
from typing import Any, NamedTuple, Protocol

from armwise.numerics.state import Floats, Ints

SPLIT = -1  # in place of an arm: the id belongs to a split, whose weights and totals are events
CANCELLED = -math.inf  # in place of a reward, which is NaN until it comes


class Mark(NamedTuple):
    """A moment in a log, as its three lengths."""

    asked: int = 0
    heard: int = 0
    events: int = 0


class Asks(NamedTuple):
    """Decisions and splits, by id."""

    arm: Ints
    tag: Ints
    probability: Floats
    heard: Ints  # tells before it
    time: Floats
    detail: Floats  # a row for each: see `Scene`


class Tells(NamedTuple):
    """Settlements, in the order that they came."""

    id: Ints
    reward: Floats
    time: Floats
    items: Floats


class Rows(NamedTuple):
    """Decisions and splits, with what has become of them."""

    arm: Ints
    tag: Ints
    probability: Floats
    time: Floats
    reward: Floats
    told: Floats
    detail: Floats
    items: Floats


class Event(NamedTuple):
    """One of "allocation", "split", "totals", "arms", "warm start", "terms" and "memo". Lists are by slot."""

    asked: int
    heard: int
    kind: str
    data: dict[str, Any]
    split: int | None = None  # the id that it is about


class Log(Protocol):
    """Ranges run from `start` up to `end`."""

    def asks(self, start: int, end: int) -> Asks: ...

    def tells(self, start: int, end: int) -> Tells: ...

    def events(self, start: int, end: int) -> list[Event]: ...

    def rows(self, ids: Ints) -> Rows: ...

    def outcomes(self, start: int, end: int) -> tuple[Ints, Ints, Floats]:
        """The arm, tag and reward of ids that are all settled. That is less to read than their rows."""

    def splits(self, start: int, end: int) -> list[Event]:
        """The events about splits with these ids, in order."""

    def recall(self, key: str) -> tuple[int, int] | None:
        """The first id and the number of ids that were last handed out under this key."""
