"""Hand out decisions that have conditions: some arms only, one for each unit, or one set for each request."""

import hashlib
import json
import operator
from contextlib import nullcontext
from typing import Any

import numpy as np

from armwise.errors import ArmwiseError, ConflictError
from armwise.experiment.core import Core
from armwise.experiment.keeper import Keeper
from armwise.experiment.pools.drawing import ask_drawing
from armwise.experiment.replay import apply
from armwise.experiment.seeds import rewinding
from armwise.experiment.splits import ask_among, hand_out_split
from armwise.log import CANCELLED, SPLIT, Event
from armwise.numerics.state import Floats, Ints, widened
from armwise.policies.own.policy import Own
from armwise.results.wording import quoted
from armwise.scenes.pooled import Pooled
from armwise.scenes.scene import Cue, Scene, Staging

LONGEST_KEY = 200


def decide(keeper: Keeper, cue: Cue, clock: float, eligible: Any = None, unit: Any = None, key: Any = None) -> Ints:
    """The ids of the decisions that a cue asks for, which are earlier ones for a unit or a key that is known."""
    core, setup = keeper.core, keeper.core.definition.setup
    staging = setup.scene.read(cue, setup.model, core.asked)
    n, scene = len(staging.details), setup.scene if staging.terms is None else setup.scene.after(staging.terms)
    if eligible is not None and not scene.listed:
        raise ArmwiseError(f"{scene.rigid or 'This ask has no list of arms to pick from.'} Leave out eligible=.")
    if staging.choices and staging.choices * setup.earn.min_share > 1:
        raise ArmwiseError(
            f"{staging.choices:,} rows cannot each have min_share={setup.earn.min_share:g}. Offer fewer."
        )
    mask = None if eligible is None else core.roster.mask(eligible)
    if core.definition.setup.examples is not None and (unit is not None or mask is not None):
        raise ArmwiseError("With shared examples armwise pairs arms and examples itself. Leave out eligible and unit.")
    keys = [key_of(kind, value) for kind, value in (("key", key), ("unit", unit)) if value is not None]
    if key is not None and (known := keeper.recall(keys[0])):
        if unit is not None and keeper.recall(keys[-1]) is None:
            raise ConflictError(f"The key {key!r} was used for another unit. Give each request a key of its own.")
        return _repeated(keeper, known, key, n)
    if unit is not None and (known := keeper.recall(keys[-1])) and stands(keeper, known[0], unit, mask):
        require_offered(keeper, np.array(known[:1]), unit, scene, staging)
        return np.array(known[:1])
    if n > 0 and not scene.plain:
        stage(keeper, staging)
    # A user's code may fail partway, and decisions that nobody was given would never get their rewards.
    fallible = n > 1 and (scene.fallible or isinstance(core.definition.policy, Own))
    with (
        core.undone(unless_it_works=True) if fallible else nullcontext(),
        rewinding(core.rng) if scene.fallible else nullcontext(),
    ):
        if isinstance(scene, Pooled):
            first = ask_drawing(keeper, scene, n, clock)
        else:
            first = core.advance(n, clock) if mask is None or mask.all() else ask_among(core, mask, n, clock)
    if n > 0:
        require_asked(core, first)
        core.keys.update(dict.fromkeys(keys, (first, core.asked - first)))
    return np.arange(first, core.asked)


def stage(keeper: Keeper, staging: Staging) -> None:
    core = keeper.core
    if staging.terms is not None:
        keeper.state_all()
        core.advance()
        apply(core, Event(core.asked, core.heard, "terms", staging.terms))
    core.stage(staging)


def allocate(keeper: Keeper, clock: float, key: Any) -> tuple[int, Floats]:
    """A split's id, and its weights by slot."""
    core, setup = keeper.core, keeper.core.definition.setup
    if setup.scene.pooled:
        raise ArmwiseError("A pool's candidates are drawn one by one, so they have no split. Use ask_many.")
    if setup.examples is not None:
        raise ArmwiseError("Totals cannot compare arms on shared examples. Use ask, or leave examples out.")
    if not (setup.earns or setup.question.of_means):
        raise ArmwiseError(f"Totals do not give the {setup.question.measure}. Use ask_many and tell_many.")
    if setup.model.coded or not setup.scene.plain:
        raise ArmwiseError("This experiment learns from each outcome, which totals lack. Use ask_many and tell_many.")
    if key is not None and (known := keeper.recall(key_of("key", key))):
        (id,) = _repeated(keeper, known, key, None).tolist()
        return id, np.asarray(keeper.log.splits(id, id + 1)[0].data["weights"])
    id = hand_out_split(core, clock)
    if key is not None:
        core.keys[key_of("key", key)] = id, 1
    return id, core.weights[id]


def require_asked(core: Core, first: int) -> None:
    if first == core.asked:
        reason = "is decided" if core.engine.board.now.answer >= 0 else "has handed out every example"
        raise ArmwiseError(f"There is nothing left to ask: the experiment {reason}. Check can_ask first.")


def key_of(kind: str, value: Any) -> str:
    """A number and its digits are one unit, since ids often change type on the way through a service."""
    whole = hasattr(value, "__index__") and not isinstance(value, bool)
    text = str(operator.index(value)) if whole else str(value) if type(value).__name__ == "UUID" else value
    if not isinstance(text, str) or not 0 < len(text) <= LONGEST_KEY:
        raise ArmwiseError(
            f"{kind} must be a whole number, a UUID or 1 to {LONGEST_KEY} characters, not {value!r:.80}."
        )
    return f"{kind} {json.dumps(text)}"  # escapes what a database cannot hold


def digest_key(kind: str, values: Floats) -> str:
    """`values` has a column for each slot. Empty ones at the end are left out, so adding an arm changes nothing."""
    used = values[:, : np.flatnonzero(values.any(axis=0)).max(initial=0) + 1]
    return f"{kind} {hashlib.sha256(used.round(6).tobytes()).hexdigest()}"


def _repeated(keeper: Keeper, known: tuple[int, int], key: Any, n: int | None) -> Ints:
    ids = np.arange(known[0], sum(known))
    split = keeper.rows(ids[:1]).arm[0] == SPLIT
    cut_short = n is not None and len(ids) < n and keeper.core.definition.setup.examples is not None
    slate = keeper.core.roster.positions > 1 and keeper.rows(ids[-1:]).tag[0] > 0
    if slate or split != (n is None) or not (split or len(ids) == n or cut_short):
        raise ConflictError(f"The key {key!r} was used for a different request. Give each request a key of its own.")
    return ids


def require_offered(keeper: Keeper, ids: Ints, unit: Any, scene: Scene, staging: Staging) -> None:
    """A returning unit must not be handed a row that has gone, or a number that now stands for another."""
    rows = keeper.rows(ids)
    for slot, detail in zip(rows.arm.tolist(), widened(rows.detail, scene.details), strict=True):
        if (arm := scene.withdrawn(staging, slot, detail)) is not None:
            raise ConflictError(
                f"The unit {unit!r} already has the row {arm!r:.80}, which is not on offer as it was. Offer it again, "
                "name the rows if their features change, or leave out unit."
            )


def stands(keeper: Keeper, id: int, unit: Any, mask: Any) -> bool:
    """Whether a unit's decision still holds. One that was cancelled, or whose arm has retired, counts for nothing."""
    rows, roster = keeper.rows(np.array([id])), keeper.core.roster
    slot = int(rows.arm[0])
    if rows.reward[0] == CANCELLED or slot in roster.retired:
        return False
    if mask is not None and slot not in roster.slots[mask]:
        raise ConflictError(
            f"The unit {unit!r} already has {quoted(roster.names[slot])}, which is not eligible. Serve it something "
            "else outside the experiment."
        )
    return True
