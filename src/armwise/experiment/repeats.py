"""A request that comes again under its key, or for a unit that returns, gets its earlier decisions."""

import json
import operator
from typing import Any, NamedTuple

import numpy as np

from armwise.errors import ArmwiseError, ConflictError
from armwise.experiment.keeper import Keeper
from armwise.log import CANCELLED, Rows
from armwise.numerics.state import Flags, Ints, widened
from armwise.results.wording import quoted
from armwise.scenes.scene import Scene, Staging

LONGEST_KEY = 200


class Choice(NamedTuple):
    """What a request may choose among."""

    scene: Scene  # as it will be once it has learned from the request
    staging: Staging
    mask: Flags | None  # the eligible arms, if they are listed


def entries(key: Any, unit: Any = None) -> list[str]:
    """How the log spells those of the two that are given."""
    return [_entry(kind, value) for kind, value in (("key", key), ("unit", unit)) if value is not None]


def retried(keeper: Keeper, key: Any, unit: Any = None) -> tuple[Ints, Rows] | None:
    """The ids that were handed out under a key, and their rows. The caller checks that they answer its request."""
    if key is None or not (known := keeper.recall(_entry("key", key))):
        return None
    if unit is not None and (keeper.recall(_entry("unit", unit)) or (-1,))[0] < known[0]:
        raise ConflictError(f"The key {key!r} was used for another unit. Give each request a key of its own.")
    ids = np.arange(known[0], sum(known))
    return ids, keeper.rows(ids)


def misused(key: Any) -> ConflictError:
    return ConflictError(f"The key {key!r} was used for a different request. Give each request a key of its own.")


def returning(keeper: Keeper, unit: Any, k: int, choice: Choice) -> Ints | None:
    """A unit's first `k` decisions, unless one was cancelled or its arm has retired."""
    if unit is None or not (known := keeper.recall(_entry("unit", unit))):
        return None
    ids = np.arange(known[0], known[0] + min(known[1], k))
    rows, roster = keeper.rows(ids), keeper.core.roster
    if (rows.reward == CANCELLED).any() or roster.retired.intersection(rows.arm.tolist()):
        return None
    if len(ids) < k:
        raise ConflictError(f"The unit {unit!r} already has a slate of {len(ids)}, so it cannot have {k}. Lower k.")
    for slot, detail in zip(rows.arm.tolist(), widened(rows.detail, choice.scene.details), strict=True):
        if choice.mask is not None and slot not in roster.slots[choice.mask]:
            raise ConflictError(
                f"The unit {unit!r} already has {quoted(roster.names[slot])}, which is not eligible. Serve it "
                "something else outside the experiment."
            )
        if (arm := choice.scene.withdrawn(choice.staging, slot, detail)) is not None:
            raise ConflictError(
                f"The unit {unit!r} already has the row {arm!r:.80}, which is not on offer as it was. Offer it again, "
                "name the rows if their features change, or leave out unit."
            )
    return ids


def _entry(kind: str, value: Any) -> str:
    """A number and its digits are one unit, since ids often change type on the way through a service."""
    whole = hasattr(value, "__index__") and not isinstance(value, bool | np.ndarray)
    text = str(operator.index(value)) if whole else str(value) if type(value).__name__ == "UUID" else value
    if not isinstance(text, str) or not 0 < len(text) <= LONGEST_KEY:
        raise ArmwiseError(
            f"{kind} must be a whole number, a UUID or 1 to {LONGEST_KEY} characters, not {value!r:.80}."
        )
    return f"{kind} {json.dumps(text)}"  # escapes what a database cannot hold
