"""What a job that runs an experiment needs in order to pick up where it left off."""

from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from armwise.errors import ConflictError
from armwise.experiment.decisions import Decision
from armwise.experiment.experiment import Experiment
from armwise.experiment.replay import apply
from armwise.log import SPLIT, Event


class Notebook:
    """Memos are events that the engine passes over. One job at a time may keep a notebook."""

    def __init__(self, experiment: Experiment) -> None:
        self._experiment, self._keeper = experiment, experiment._keeper
        with self._keeper.reading:
            self._mark = self._keeper.core.mark

    @contextmanager
    def page(self) -> Iterator[None]:
        """One commit, for the job's calls and its memos about them."""
        with self._experiment.transaction():
            if self._keeper.core.mark != self._mark:
                raise ConflictError(
                    f"Something else is writing to the search {self._experiment.name!r}. Run one at a time, or give "
                    "each a name of its own. All finished evaluations are kept."
                )
            yield
            self._mark = self._keeper.core.mark

    def write(self, memo: dict[str, Any]) -> None:
        core = self._keeper.core
        core.advance()
        apply(core, Event(core.asked, core.heard, "memo", memo))

    def memos(self) -> list[dict[str, Any]]:
        events = self._keeper.read(lambda log: log.events(0, self._mark.events))
        return [event.data for event in events if event.kind == "memo"]

    def past(self) -> tuple[list[Decision], dict[tuple[Hashable, int], float]]:
        """The decisions that are waiting, and the reward of each pair of arm and example that has one."""
        rows = self._keeper.read(lambda log: log.rows(np.arange(self._mark.asked)))
        names, order = self._keeper.core.roster.names, self._experiment._order
        examples = [None] * len(rows.arm) if order is None else order[rows.tag >> 1].tolist()
        ids = np.flatnonzero(np.isnan(rows.reward) & (rows.arm != SPLIT))
        with self._keeper.reading:
            waiting = list(self._experiment._decisions(ids)) if len(ids) else []
        scored = [] if order is None else np.flatnonzero(np.isfinite(rows.reward)).tolist()
        return waiting, {(names[rows.arm[id]], examples[id] or 0): float(rows.reward[id]) for id in scored}
