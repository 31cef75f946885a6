"""Check stored rows before they are folded, since compiled code checks no bounds."""

from typing import Any

import numpy as np

from armwise.board import NO_TAG
from armwise.errors import damaged
from armwise.experiment.core import Core
from armwise.log import CANCELLED, SPLIT, Asks, Event, Mark, Rows, Tells
from armwise.models.finite.coded import CodedModel
from armwise.numerics.state import Floats, widened


def check_stretch(core: Core, asks: Asks, tells: Tells) -> None:
    """These are the rows that follow the core's mark."""
    heard = np.concatenate(([core.heard], asks.heard, [core.heard + len(tells.id)]))
    _require((heard[1:] >= heard[:-1]).all(), "its decisions are out of order")
    _check_choices(core, asks)
    before = core.asked + asks.heard.searchsorted(np.arange(heard[0], heard[-1]), "right")
    waiting = (tells.id >= core.engine.board.now.folded) & (tells.id < before)
    _require(waiting.all(), "a reward belongs to no waiting decision")
    _check_rewards(core, tells.reward)


def check_rows(core: Core, rows: Rows) -> None:
    _check_choices(core, rows)
    _check_rewards(core, rows.reward[~np.isnan(rows.reward)])


def check_event(core: Core, event: Event, end: Mark) -> None:
    _require(core.asked <= event.asked <= end.asked and core.heard <= event.heard <= end.heard, "an event is misplaced")
    if event.kind == "terms":
        try:
            core.definition.setup.scene.after(event.data)
        except (KeyError, TypeError, ValueError):
            raise damaged("an event of the kind 'terms' cannot be read") from None
    if event.kind not in ("allocation", "split", "totals", "warm start"):
        return
    tabular = event.kind in ("totals", "warm start")
    known = event.kind != "allocation" or core.unposted >= 0
    try:
        values = np.asarray(event.data["table" if tabular else "weights"], float)
    except (KeyError, TypeError, ValueError):
        values = np.zeros(())
    fits = values.ndim > 0 and values.shape[:-1] == (3,) * tabular and values.shape[-1] <= len(core.roster.names)
    sound = known and fits and np.isfinite(values).all() and (np.atleast_2d(values)[0] >= 0).all()
    _require(sound, f"an event of the kind {event.kind!r} cannot be read")


def _check_choices(core: Core, rows: Asks | Rows) -> None:
    examples = core.definition.setup.examples
    _require(((rows.arm >= SPLIT) & (rows.arm < len(core.roster.names))).all(), "a decision has an unknown arm")
    inside = (rows.tag >= NO_TAG).all() and (examples is None or (rows.tag >> 1 < examples).all())
    _require(inside, "a decision has an unknown allocation or example")
    if (positions := core.roster.positions) > 1:
        seated = (rows.arm == SPLIT) | ((rows.tag >= 0) & (rows.tag < positions))
        _require(seated.all(), "a decision has an unknown position")
    scene = core.definition.setup.scene
    _require(scene.plain or scene.sound(widened(rows.detail, scene.details)), "a decision's detail cannot be read")


def _check_rewards(core: Core, entries: Floats) -> None:
    """A split's entry is 0, whatever the model."""
    model, entries = core.definition.setup.model, entries[(entries != CANCELLED) & (entries != 0)]
    coded = isinstance(model, CodedModel)
    allowed = np.isin(entries, np.arange(len(model.layout.outcomes))) if coded else model.allows(entries)  # type: ignore[attr-defined]
    _require(np.all(allowed), f"a reward is impossible under {type(model).__name__}")


def _require(sound: Any, fault: str) -> None:
    if not sound:
        raise damaged(fault)
