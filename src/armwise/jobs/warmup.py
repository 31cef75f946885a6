"""Compile ahead of time what a stored experiment will need, by rehearsing a copy of its definition."""

from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from armwise.errors import ArmwiseError
from armwise.experiment.experiment import Experiment, Storage
from armwise.experiment.storing.stored import generator_text
from armwise.storage import directory
from armwise.storage.database import Database


def warm_up(storage: Storage, name: str, **occasion: Any) -> None:
    """The experiment itself gains no decision. `occasion` is a sample of what its asks will bring."""
    with Experiment.open(storage, name) as original:
        original.result().to_html()
    (entry,) = directory.entries(Database(storage, create=False), name)
    with TemporaryDirectory(prefix="armwise-") as folder:
        scratch = Database(path := Path(folder, "rehearsal.db"), create=True)
        directory.create(scratch, name, entry.definition, generator_text(np.random.default_rng(0)))
        scratch.engine.dispose()
        with Experiment.open(path, name) as copy:
            _rehearse(copy, occasion)
        with Experiment.open(path, name) as reopened:
            reopened.result().to_html()


def _rehearse(copy: Experiment, occasion: dict[str, Any]) -> None:
    """Decisions are cancelled, which runs the same compiled code as a reward and needs no valid one."""
    copy.cancel(copy.ask(**occasion).id)
    with suppress(ArmwiseError):  # not every experiment takes totals
        copy.tell_totals(copy.allocate().id, {})
    with suppress(ArmwiseError):  # or ranks
        for decision in copy.rank(2, **occasion):
            copy.cancel(decision.id)
    copy.result().to_dict()
