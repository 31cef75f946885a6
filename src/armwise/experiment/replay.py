"""Fold a log into a core. Nothing is chosen again, so a log means the same under any later policy."""

import numpy as np

from armwise.evidence.pools.bets import PoolBets
from armwise.experiment import steps
from armwise.experiment.carrying import carry_to, separable
from armwise.experiment.core import Core
from armwise.experiment.storing import damage
from armwise.log import Asks, Event, Log, Mark, Tells
from armwise.numerics.compilation import call
from armwise.policies.pools.earning import Grower
from armwise.policies.questions.betting import adopt, withdraw

_STRETCH = 1 << 16  # asks that are read at a time


def replay(core: Core, log: Log, end: Mark, forgetting: bool = False, then: Event | None = None) -> None:
    """Bring a core up to `end`, and `then` apply a new event. Its roster must be the last in force, or a later one.

    With `forgetting`, as for a stored log, rows are checked as they come and let go once they are folded.
    """
    core.advance()
    reader, events = _Reader(log, end), log.events(core.mark.events, end.events) + ([then] if then else [])
    last_change = next((event for event in reversed(events) if event.kind == "arms"), None)
    for event in events:
        if forgetting:
            damage.check_event(core, event, end)
        _follow(core, reader, event.asked, event.heard, forgetting)
        if event is last_change and separable(core):  # it leaves no trace of having been done at earlier ones
            carry_to(core, core.roster)
        apply(core, event)
    _follow(core, reader, end.asked, end.heard, forgetting)


def apply(core: Core, event: Event) -> None:
    """Log an event, and let it take effect."""
    board = core.engine.board
    if event.kind == "allocation":
        adopt(core.engine.policy, core.roster.by_place(event.data["weights"]), board)
        core.unposted += 1
    elif event.kind == "terms":
        core.learn(event.data)
        if isinstance(evidence := core.engine.evidence, PoolBets):
            for slot in event.data.get("repeats", ()):
                evidence.repeated(slot)
        elif "paused_until" in event.data and isinstance(policy := getattr(core.engine.policy, "inner", None), Grower):
            policy.pause(sum("slot" in terms for terms in core.terms), event.data["paused_until"])
    elif event.kind == "warm start":
        call(steps.steer, core.box, core.batch(event.data["table"]))
    elif event.kind == "arms" and core.definition.setup.examples is not None:
        _start_again(core)
    elif event.kind == "arms":
        board.now.stale = True
        if core.unposted > 0:
            withdraw(core.engine.policy, np.isin(core.roster.slots, event.data["retired"]), board)
    elif event.kind == "totals":
        call(steps.arrive_totals, core.box, core.batch(event.data["table"]))
    board.now.changed |= event.kind == "arms" and not event.data.get("same")
    remember(core, event)
    core.recent.append(event)
    if event.split is not None:
        core.of_split.setdefault(event.split, []).append(event)
    core.advance()


def remember(core: Core, event: Event) -> None:
    if event.split is not None:
        held, field = (core.weights, "weights") if event.kind == "split" else (core.totals, "table")
        held[event.split] = np.asarray(event.data[field])


def _start_again(core: Core) -> None:
    """With shared examples, a new set of arms begins at the first example. Every id has been settled."""
    now, roster = core.engine.board.now, core.roster
    core.state[:] = core.definition.engine(core.engine.ledger, core.rng, roster.slots, len(roster.names))[1]
    now.asked = now.folded = core.asked
    now.heard = now.newest = core.heard


class _Reader:
    """Reads ahead, since events may cut a log into many short stretches."""

    def __init__(self, log: Log, end: Mark) -> None:
        self._log, self._end = log, end
        self._first_ask = self._first_tell = 0
        self._asks: Asks | None = None
        self._tells: Tells | None = None

    def asks(self, start: int, end: int) -> Asks:
        if self._asks is None or end > self._first_ask + len(self._asks.arm):
            self._first_ask, self._asks = start, self._log.asks(start, min(start + _STRETCH, self._end.asked))
        return Asks(*(column[start - self._first_ask : end - self._first_ask] for column in self._asks))  # type: ignore[arg-type]

    def tells(self, start: int, end: int) -> Tells:
        if self._tells is None or end > self._first_tell + len(self._tells.id):
            self._first_tell = start
            self._tells = self._log.tells(start, max(end, min(start + _STRETCH, self._end.heard)))
        return Tells(*(column[start - self._first_tell : end - self._first_tell] for column in self._tells))  # type: ignore[arg-type]


def _follow(core: Core, reader: _Reader, asked: int, heard: int, forgetting: bool) -> None:
    while (core.asked, core.heard) != (asked, heard):
        first_ask, first_tell = core.asked, core.heard
        asks = reader.asks(first_ask, min(first_ask + _STRETCH, asked))
        last = heard if first_ask + len(asks.arm) == asked else min(max(int(asks.heard[-1]), first_tell), heard)
        tells = reader.tells(first_tell, last)
        if forgetting:
            damage.check_stretch(core, asks, tells)
            core.forget()
        core.follow(asks, tells)
