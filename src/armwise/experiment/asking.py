"""Hand out decisions that have conditions: some arms only, one for each unit, or one set for each request."""

from contextlib import nullcontext
from typing import Any

import numpy as np

from armwise.errors import ArmwiseError
from armwise.experiment import repeats
from armwise.experiment.core import Core
from armwise.experiment.decisions import Decision
from armwise.experiment.keeper import Keeper
from armwise.experiment.pools.drawing import ask_drawing
from armwise.experiment.replay import apply
from armwise.experiment.seeds import rewinding
from armwise.experiment.splits import ask_among, hand_out_split
from armwise.log import SPLIT, Event
from armwise.numerics.state import Floats, Ints
from armwise.policies.own.policy import Own
from armwise.scenes.pooled import Pooled
from armwise.scenes.scene import Cue, Staging


def decide_usual(keeper: Keeper, context: Any, arms: Any, clock: float) -> Decision | None:
    """One decision in a scene, if it is of the usual kind that needs none of `decide`'s care."""
    core = keeper.core
    setup, scene = core.definition.setup, core.definition.setup.scene
    if not core.staged or scene.fallible or setup.examples is not None:
        return None
    if arms is not None and setup.earns and setup.earn.min_share:
        return None
    core.make_room(1)
    engine, row = core.engine, core.asked & core.mask
    if not scene.stage_usual(context, arms, engine.knowledge, detail := engine.ledger.detail[row]):
        return None
    if scene.items:
        engine.ledger.items[row] = np.nan
    id = ask_drawing(keeper, scene, 1, clock) if type(scene) is Pooled else core.advance(1, clock)
    arm = core.definition.setup.scene.arm(core.roster.names[core.arm[row]], detail)  # a pool may have drawn it just now
    return Decision(id, arm, core.probability[row], None, None, 0, scene.occasion(detail))


def decide(keeper: Keeper, cue: Cue, clock: float, eligible: Any = None, unit: Any = None, key: Any = None) -> Ints:
    """The ids of the decisions that a cue asks for, which are earlier ones for a unit or a key that is known."""
    core = keeper.core
    scene, staging, mask = choice = read_choice(core, cue, eligible)
    n, examples = len(staging.details), core.definition.setup.examples is not None
    if examples and (unit is not None or mask is not None):
        raise ArmwiseError("With shared examples armwise pairs arms and examples itself. Leave out eligible and unit.")
    keys = repeats.entries(key, unit)
    if retry := repeats.retried(keeper, key, unit):
        ids, rows = retry
        slate = core.roster.positions > 1 and rows.tag[-1] > 0
        if slate or rows.arm[0] == SPLIT or not (len(ids) == n or (len(ids) < n and examples)):
            raise repeats.misused(key)
        return ids
    if (earlier := repeats.returning(keeper, unit, 1, choice)) is not None:
        return earlier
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


def read_choice(core: Core, cue: Cue, eligible: Any) -> repeats.Choice:
    """Check what a request offers, changing nothing."""
    setup = core.definition.setup
    staging = setup.scene.read(cue, setup.model, core.asked)
    scene = setup.scene if staging.terms is None else setup.scene.after(staging.terms)
    if eligible is not None and not scene.listed:
        raise ArmwiseError(f"{scene.rigid or 'This ask has no list of arms to pick from.'} Leave out eligible=.")
    if staging.choices and staging.choices * setup.earn.min_share > 1:
        raise ArmwiseError(
            f"{staging.choices:,} rows cannot each have min_share={setup.earn.min_share:g}. Offer fewer."
        )
    return repeats.Choice(scene, staging, None if eligible is None else core.roster.mask(eligible))


def stage(keeper: Keeper, staging: Staging) -> None:
    """Log what the scene learns from a request, and make its details ready for the next decisions."""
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
    if retry := repeats.retried(keeper, key):
        id = int(retry[0][0])
        if retry[1].arm[0] != SPLIT:
            raise repeats.misused(key)
        return id, np.asarray(keeper.log.splits(id, id + 1)[0].data["weights"])
    id = hand_out_split(core, clock)
    core.keys.update(dict.fromkeys(repeats.entries(key), (id, 1)))
    return id, core.weights[id]


def require_asked(core: Core, first: int) -> None:
    if first == core.asked:
        reason = "is decided" if core.engine.board.now.answer >= 0 else "has handed out every example"
        raise ArmwiseError(f"There is nothing left to ask: the experiment {reason}. Check can_ask first.")
