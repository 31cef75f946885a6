"""Who holds an experiment's core and its log. This one keeps everything in memory."""

import copy
import threading
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any, TypeVar

from armwise.experiment.carrying import can_carry, carry_to
from armwise.experiment.chances import Chances
from armwise.experiment.core import Core
from armwise.experiment.replay import apply, replay
from armwise.experiment.roster import Roster
from armwise.log import Event, Log, Rows
from armwise.numerics.state import Floats, Ints

T = TypeVar("T")


class Keeper:
    """Use `core` and `log` only inside `writing` or `reading`, which nest. The core may be a new one each time."""

    def __init__(self, core: Core) -> None:
        self.core = core
        self.lock = threading.RLock()
        self._chances = Chances()

    @property
    def writing(self) -> AbstractContextManager[Any]:
        return self.lock

    @property
    def reading(self) -> AbstractContextManager[Any]:
        return self.lock

    @property
    def log(self) -> Log:
        """The whole log, up to the core's mark."""
        return self.core

    def read(self, function: Callable[[Log], T]) -> T:
        """Run a function on the log as it is now, with every probability in it."""
        with self.lock:
            self.probabilities(0, self.core.asked)
            return function(self.core)

    def probabilities(self, first: int, end: int) -> Floats:
        """Of the ids from `first` up to `end`, working out any that were left for later."""
        with self.lock:
            return self._chances.between(self.core, first, end)

    def rows(self, ids: Ints) -> Rows:
        return self.core.rows(ids)

    def recall(self, key: str) -> tuple[int, int] | None:
        return self.core.recall(key)

    def state_all(self) -> None:
        """Work out every probability from now on at once, before the log gains what `Chances` cannot follow."""
        if not self.core.stated:
            self.probabilities(0, self.core.asked)
            self.core.stated = True

    def check(self, roster: Roster) -> None:
        """Refuse a set of arms that cannot be used."""
        self.core.definition.for_arms(roster.active)

    def change(self, roster: Roster) -> None:
        """Go on with another set of arms, or with more room for slates, which `Chances` can follow."""
        old = self.core
        self.probabilities(0, old.asked)
        core = self._changed(roster, {"retired": sorted(roster.retired)}, forgetting=False)
        core.stated = old.stated or (roster.names, roster.retired) != (old.roster.names, old.roster.retired)
        self.core, self._chances = core, Chances()

    def _changed(self, roster: Roster, record: dict[str, Any], forgetting: bool) -> Core:
        """A new core that has logged the change. If the state cannot be carried, the whole log is folded again."""
        old, log = self.core, self.log
        old.advance()
        event = Event(old.asked, old.heard, "arms", record | {"same": roster.active == old.roster.active})
        if can_carry(old, roster):
            core = copy.copy(old)
            core.recent = old.recent.copy()
            carry_to(core, roster)
            apply(core, event)
        else:
            core = Core(old.first, roster, old.rng, stated=True)
            replay(core, log, old.mark, forgetting, then=event)
            core.keys = old.keys
        return core

    def close(self) -> None:
        pass
