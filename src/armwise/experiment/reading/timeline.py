"""Evidence over time. It is not stored, so a second core replays the log and is read at growing intervals."""

import bisect
import math
import threading
import weakref
from collections.abc import Iterator
from typing import cast

import numpy as np

from armwise.experiment import steps
from armwise.experiment.core import Core
from armwise.experiment.definition import Definition
from armwise.experiment.keeper import Keeper
from armwise.experiment.replay import replay
from armwise.experiment.roster import Roster
from armwise.experiment.slates import best_fit
from armwise.log import SPLIT, Asks, Event, Log, Mark
from armwise.numerics.compilation import call
from armwise.results.trend import Moment, Trend

_GROWTH = 25  # each stop is a 25th further on than the last, which makes about 350 for ten million rewards
_STRETCH = 1 << 15


def trend_of(keeper: Keeper) -> Trend:
    core, timeline = keeper.core, _timelines.setdefault(keeper, _Timeline())
    definition, roster, mark = core.first, core.roster, core.mark

    def trace() -> list[Moment]:
        if type(keeper) is not Keeper:
            return keeper.read(lambda log: timeline.moments(definition, roster, log, mark))
        with keeper.lock:  # `read` would work out every probability, and a replay needs none
            return timeline.moments(definition, roster, keeper.log, mark)

    return Trend(trace, roster.slots, mark.asked - mark.heard)


class _Timeline:
    """Keeps the furthest replay, so that the next page reads only what is new."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._follower: _Follower | None = None

    def moments(self, definition: Definition, roster: Roster, log: Log, end: Mark) -> list[Moment]:
        with self._lock:
            kept, self._follower = self._follower, None  # one that is interrupted halfway is not used again
            overtaken = kept is not None and kept.core.mark > end
            reusable = kept is not None and not overtaken and kept.core.roster == roster
            follower = kept if kept and reusable else _Follower(definition, roster)
            moments = follower.follow(log, end)
            self._follower = kept if overtaken else follower
            return moments


_timelines: weakref.WeakKeyDictionary[Keeper, _Timeline] = weakref.WeakKeyDictionary()


class _Follower:
    def __init__(self, definition: Definition, roster: Roster) -> None:
        self.core = Core(definition, roster, np.random.default_rng(0), stated=True)  # a replay draws nothing
        self._traffic, self._time = np.zeros(len(roster.names)), math.nan
        self._moments: list[Moment] = []
        self._stop = 0  # the number of tells at the next moment

    def follow(self, log: Log, end: Mark) -> list[Moment]:
        ahead = _Ahead(log, self.core.mark, end)
        while self._stop < end.heard:
            self._go(ahead, self._stop)
            self._moments.append(self._look())
            self._stop += 1 + self._stop // _GROWTH
        self._go(ahead, end.heard)
        return [*self._moments, self._look()]

    def _go(self, ahead: "_Ahead", heard: int) -> None:
        for mark in ahead.marks(heard):
            asks = ahead.asks(self.core.asked, mark.asked)
            self._traffic += np.bincount(asks.arm[asks.arm != SPLIT], minlength=len(self._traffic))
            self._time = float(asks.time[-1]) if len(asks.time) else self._time
            for event in ahead.events(self.core.mark.events, mark.events):
                if event.kind == "totals":
                    counts = event.data["table"][0]
                    self._traffic[: len(counts)] += counts
            replay(self.core, cast(Log, ahead), mark, forgetting=True)

    def _look(self) -> Moment:
        core, setup = self.core, self.core.definition.setup
        board, scale = core.engine.board, setup.model.scale(setup.goal.minimize)
        with best_fit(core), core.undone():
            bound = call(steps.review, core.box)
            decided = bool(board.now.answer >= 0)
            heard = core.engine.knowledge.moments if setup.earns else core.engine.belief
            counted = core.definition.rule.design != "free"
            settled = ~board.open | decided
            settled[board.now.leader] = False
            return Moment(
                self._time,
                self._traffic.copy(),
                int(board.received.sum()),
                decided,
                1 if decided and setup.goal.epsilon == 0 else max(int(np.count_nonzero(~board.out)), 1),
                setup.goal.epsilon if decided else bound * abs(scale.unit),
                scale.reward(np.where(heard.pulls > 0, heard.average, np.nan)),
                np.where(settled, 1.0, np.clip(1 - board.need, 0, 1)) if counted else None,
            )


class _Ahead:
    """As much of a `Log` as a replay reads. Asks are read once, both to place the stops and to be replayed."""

    def __init__(self, log: Log, start: Mark, end: Mark) -> None:
        self.tells, self._log, self._end = log.tells, log, end
        self._events, self._first_event = log.events(start.events, end.events), start.events
        self._read(start.asked)

    def marks(self, heard: int) -> Iterator[Mark]:
        """Marks within the asks at hand, ending at the last one that has only `heard` tells."""
        while True:
            held = len(self._asks.arm)
            asked = self._first_ask + int(np.searchsorted(self._asks.heard, heard, side="right"))
            if asked < self._first_ask + held or asked == self._end.asked:
                yield self._mark(asked, heard)
                return
            following = self._log.asks(asked, asked + 1).heard[0]
            yield self._mark(asked, min(int(following), heard))
            self._read(asked)

    def asks(self, start: int, end: int) -> Asks:
        return Asks._make(column[start - self._first_ask : end - self._first_ask] for column in self._asks)

    def events(self, start: int, end: int) -> list[Event]:
        return self._events[start - self._first_event : end - self._first_event]

    def _mark(self, asked: int, heard: int) -> Mark:
        events = bisect.bisect(self._events, (asked, heard), key=lambda event: (event.asked, event.heard))
        return Mark(asked, heard, self._first_event + events)

    def _read(self, start: int) -> None:
        self._first_ask, self._asks = start, self._log.asks(start, min(start + _STRETCH, self._end.asked))
