"""Hand out a slate: decisions on distinct arms, whose tags are their positions."""

import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np

from armwise.errors import ArmwiseError, ConflictError
from armwise.experiment import asking, steps
from armwise.experiment.core import Core
from armwise.experiment.engine import Engine
from armwise.experiment.keeper import Keeper
from armwise.models.features.offered import Offer, Offered
from armwise.numerics.boxes import opened
from armwise.numerics.compilation import call, compiled
from armwise.numerics.state import Flags, Floats, Ints, integers
from armwise.policies.own.policy import Own
from armwise.policies.slates.dealer import Dealer
from armwise.scenes.scene import Cue

_FEWEST_POSITIONS = 4  # room is doubled from here, since making it means reading the log again

_dealers: weakref.WeakKeyDictionary[Core, tuple[Any, Dealer, Any]] = weakref.WeakKeyDictionary()


def rank(keeper: Keeper, k: int, cue: Cue, clock: float, eligible: Any, unit: Any, key: Any) -> Ints:
    """The ids of a slate, which is an earlier one for a unit or a key that is known."""
    core, setup = keeper.core, keeper.core.definition.setup
    _require_rankable(core)
    staging = setup.scene.read(cue, setup.model, core.asked)
    scene = setup.scene if staging.terms is None else setup.scene.after(staging.terms)
    if scene is not setup.scene:
        core.definition.within(scene)  # which refuses a policy that does not suit it
    if eligible is not None and not scene.listed:
        raise ArmwiseError("eligible= picks from a list of arms, and this ask has none. Leave it out.")
    mask = None if eligible is None else core.roster.mask(eligible)
    keys = [asking.key_of(kind, value) for kind, value in (("key", key), ("unit", unit)) if value is not None]
    if (earlier := _earlier(keeper, k, keys, mask, unit, key)) is not None:
        if key is None or not keeper.recall(keys[0]):
            asking.require_offered(keeper, earlier, unit, scene, staging)
        return earlier
    choices = staging.choices or (len(core.roster.slots) if mask is None else int(mask.sum()))
    if choices * setup.earn.min_share > 1:
        raise ArmwiseError(f"{choices:,} rows cannot each have min_share={setup.earn.min_share:g}. Offer fewer.")
    if k > choices:
        raise ArmwiseError(f"A slate of {k:,} needs distinct arms, and only {choices:,} can be chosen. Lower k.")
    if k > core.roster.positions:
        keeper.change(replace(core.roster, positions=max(1 << (k - 1).bit_length(), _FEWEST_POSITIONS)))
    if not scene.plain:
        asking.stage(keeper, staging._replace(details=np.repeat(staging.details, k, axis=0)))
    first = _hand_out(keeper.core, k, mask, clock)
    keeper.core.keys.update(dict.fromkeys(keys, (first, k)))
    return np.arange(first, first + k)


@contextmanager
def best_fit(core: Core) -> Iterator[None]:
    """For reading: correct the posterior by the fitted position effects, in place of the policy's draw of them."""
    if core.roster.positions == 1:
        yield
        return
    with core.undone():
        call(steps.fit_positions, core.box)
        yield


def _require_rankable(core: Core) -> None:
    setup = core.definition.setup
    if not setup.earns:
        raise ArmwiseError(f"rank serves the goal Earn, not {setup.goal}: positions would bias the verdict. Use ask.")
    if setup.model.coded or setup.model.sparse:
        raise ArmwiseError(f"{setup.model} has no effect of position, so it cannot rank. Use ask.")
    if setup.scene.pooled:
        raise ArmwiseError("rank needs a list of arms, and a pool's are drawn one by one. Use ask.")
    if not (setup.scene.listed or setup.scene.borrows):
        raise ArmwiseError("rank needs a list of arms or rows, and an optimiser gives only its best action. Use ask.")
    if isinstance(core.definition.policy, Own):
        raise ArmwiseError("A policy of your own chooses one arm at a time, so it cannot rank. Use a built-in one.")


def _earlier(keeper: Keeper, k: int, keys: list[str], mask: Flags | None, unit: Any, key: Any) -> Ints | None:
    if key is not None and (known := keeper.recall(keys[0])):
        ids = np.arange(known[0], sum(known))
        if keeper.rows(ids).tag.tolist() != list(range(k)) or (unit is not None and not keeper.recall(keys[-1])):
            raise ConflictError(f"The key {key!r} was used for a different request. Give each one a key of its own.")
        return ids
    if unit is None or not (known := keeper.recall(keys[-1])):
        return None
    ids = np.arange(known[0], known[0] + min(known[1], k))
    if not all(asking.stands(keeper, id, unit, mask) for id in ids.tolist()):
        return None
    if len(ids) < k:
        raise ConflictError(f"The unit {unit!r} already has a slate of {len(ids)}, so it cannot have {k}. Lower k.")
    return ids


def _hand_out(core: Core, k: int, mask: Flags | None, clock: float) -> int:
    first = core.advance()
    core.make_room(k)
    engine = core.engine
    if (held := _dealers.get(core)) is None or held[0] is not core.state:
        dealer = Dealer(core.definition.policy, *_seat(engine), core.rng)
        held = _dealers[core] = core.state, dealer, compiled(_record, core.box, integers(1), np.zeros(1), 0.0)
    _, dealer, record = held
    engine.detail[:] = engine.ledger.detail[first & core.mask]
    if isinstance(knowledge := engine.knowledge, Offered):
        dealer.board.now.rounds, dealer.board.now.offers = engine.board.now.rounds, knowledge.shelf.offers
        mask = np.arange(len(dealer.board.eligible)) < knowledge.shelf.rows
    try:
        dealer.board.eligible[:] = True if mask is None else mask
        arms, chances = dealer.deal(k)
    finally:
        dealer.board.eligible[:] = True
    if isinstance(knowledge, Offered):
        for id, row in enumerate(arms.tolist(), first):
            knowledge.take(row)
            engine.ledger.detail[id & core.mask] = knowledge.detail
        arms[:] = 0
    try:
        record(core.box, engine.slots[arms], chances, clock)
    finally:
        core.asked = int(engine.board.now.asked)
    return first


def _seat(engine: Engine) -> tuple[Any, Any, Any]:
    """The policy that chooses among the arms, what it believes, and its board."""
    policy: Any = engine.policy
    if not isinstance(belief := engine.knowledge, Offered):
        return policy, belief, engine.board
    host = policy.inner
    return host.inner, Offer(belief.regression, belief.columns, belief.unweighted, host.waiting), host.board


def _record(box: Engine, slots: Ints, chances: Floats, clock: float) -> None:
    engine = opened(box)
    now = engine.board.now
    for position in range(len(slots)):
        engine.recall(engine.ledger.row(now.asked))
        now.tag, now.probability, now.clock = position, chances[position], clock
        engine.record(slots[position])
