"""Hand out a slate: decisions on distinct arms, whose tags are their positions."""

import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from armwise.errors import ArmwiseError
from armwise.experiment import asking, repeats, steps
from armwise.experiment.core import Core
from armwise.experiment.decisions import Decision, Lookup, Slate
from armwise.experiment.engine import Engine
from armwise.experiment.keeper import Keeper
from armwise.experiment.seating import dealer_for
from armwise.models.features.offered import Offered
from armwise.numerics.boxes import opened
from armwise.numerics.compilation import call, compiled
from armwise.numerics.state import Flags, Floats, Ints, Words
from armwise.policies.own.policy import Own
from armwise.policies.slates.dealer import Dealer
from armwise.scenes.scene import Cue

_FEWEST_POSITIONS = 4  # room is doubled from here, since making it means reading the log again


class _Desk(NamedTuple):
    """What a core needs to hand out slates, for as long as it keeps this `state`."""

    state: Words
    dealer: Dealer
    record: Any
    longest: int  # slate that there are arms and room for


_desks: weakref.WeakKeyDictionary[Core, _Desk] = weakref.WeakKeyDictionary()


def rank_usual(core: Core, k: int, clock: float, lookup: Lookup | None) -> Slate | None:
    """A slate from all the arms, if it is like an earlier one and so needs none of `rank`'s care."""
    if (desk := _desks.get(core)) is None or core.staged:
        return None
    state, dealer, record, longest = desk
    if state is not core.state or k > longest:
        return None
    first = core.advance()
    core.make_room(k)
    if not dealer.deal(k) and core.stated:
        dealer.complete(k, first)
    try:
        core.asked = record(core.box, dealer.slate, dealer.chances, k, clock)
    except BaseException:  # as in `Core.advance`
        core.asked = int(core.engine.board.now.asked)
        raise
    names, decisions = core.roster.names, []
    for id in range(first, first + k):
        row = id & core.mask
        decisions.append(Decision(id, names[core.arm[row]], core.probability[row], None, lookup, id - first))
    return Slate(decisions, lookup)


def rank(keeper: Keeper, k: int, cue: Cue, clock: float, eligible: Any, unit: Any, key: Any) -> Ints:
    """The ids of a slate, which is an earlier one for a unit or a key that is known."""
    core = keeper.core
    require_rankable(core)
    scene, staging, mask = choice = asking.read_choice(core, cue, eligible)
    if staging.terms is not None:
        core.definition.within(scene)  # which refuses a policy that does not suit it
    keys = repeats.entries(key, unit)
    if retry := repeats.retried(keeper, key, unit):
        if retry[1].tag.tolist() != list(range(k)):
            raise repeats.misused(key)
        return retry[0]
    if (earlier := repeats.returning(keeper, unit, k, choice)) is not None:
        return earlier
    choices = staging.choices or (len(core.roster.slots) if mask is None else int(mask.sum()))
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


def require_rankable(core: Core) -> None:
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


def _hand_out(core: Core, k: int, mask: Flags | None, clock: float) -> int:
    first = core.advance()
    core.make_room(k)
    engine = core.engine
    if (desk := _desks.get(core)) is None or desk.state is not core.state:
        dealer = dealer_for(core.definition.policy, engine)
        record = compiled(_record, core.box, dealer.slate, dealer.chances, 0, 0.0)
        desk = _desks[core] = _Desk(core.state, dealer, record, min(core.roster.positions, len(core.roster.slots)))
    dealer, arms = desk.dealer, desk.dealer.slate[:k]
    engine.detail[:] = engine.ledger.detail[first & core.mask]
    if isinstance(knowledge := engine.knowledge, Offered):
        dealer.board.now.rounds, dealer.board.now.offers = engine.board.now.rounds, knowledge.shelf.offers
        mask = np.arange(len(dealer.board.eligible)) < knowledge.shelf.rows
    try:
        dealer.board.eligible[:] = True if mask is None else mask
        if not dealer.deal(k) and (core.stated or mask is not None):  # the log does not say which were eligible
            dealer.complete(k, first)
    finally:
        dealer.board.eligible[:] = True
    if isinstance(knowledge, Offered):
        for id, row in enumerate(arms.tolist(), first):
            knowledge.take(row)
            engine.ledger.detail[id & core.mask] = knowledge.detail
        arms[:] = 0
    try:
        desk.record(core.box, dealer.slate, dealer.chances, k, clock)
    finally:
        core.asked = int(engine.board.now.asked)
    return first


def _record(box: Engine, arms: Ints, chances: Floats, k: int, clock: float) -> int:
    engine = opened(box)
    now = engine.board.now
    for position in range(k):
        engine.recall(engine.ledger.row(now.asked))
        now.tag, now.probability, now.clock = position, chances[position], clock
        engine.record(engine.slots[arms[position]])
    return int(now.asked)
