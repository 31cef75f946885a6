"""Ask on a pool: fill each slot that is asked for the first time, and log its candidate."""

import numpy as np

from armwise.arms.pool_candidates import copied, identity, kept
from armwise.arms.pool_sources import MOST_KEPT, DryPoolError
from armwise.errors import PoolError, describe_error
from armwise.experiment.core import Core
from armwise.experiment.keeper import Keeper
from armwise.experiment.replay import apply
from armwise.experiment.seeds import Seeds, rewinding
from armwise.log import Event
from armwise.scenes.pooled import Pooled
from armwise.scenes.scene import Terms


def ask_drawing(keeper: Keeper, scene: Pooled, asks: int, clock: float) -> int:
    """Make decisions and return the first id.

    A proof needs all its candidates. Earning goes on with those at hand, and tries again at twice the decisions.
    """
    core = keeper.core
    try:
        return _ask_filling(keeper, scene, asks, clock)
    except DryPoolError:
        if not (core.terms and core.definition.setup.earns):
            raise
    apply(core, Event(core.asked, core.heard, "terms", {"paused_until": 2 * (core.asked + asks)}))
    return core.advance(asks, clock)


def _ask_filling(keeper: Keeper, scene: Pooled, asks: int, clock: float) -> int:
    """If the pool fails there are no decisions, and what it gave before is kept."""
    core = keeper.core
    if (drawn := len(scene.drawn)) == scene.slots or drawn > core.definition.policy.reach(core.asked + asks):
        return core.advance(asks, clock)
    filled: list[Terms] = []
    try:
        with core.undone(unless_it_works=True), rewinding(core.rng):
            first = core.advance(asks, clock)
            for slot in _empty(core, first, scene):
                filled.append(_fill(slot, scene, stored=type(keeper) is not Keeper))
                scene = scene.after(filled[-1])
    finally:
        for terms in filled:
            apply(core, Event(core.asked, core.heard, "terms", terms))
    return first


def _empty(core: Core, first: int, scene: Pooled) -> list[int]:
    asked = dict.fromkeys(core.arm[id & core.mask] for id in range(first, core.asked))
    return [slot for slot in asked if slot not in scene.drawn]


def _fill(slot: int, scene: Pooled, stored: bool) -> Terms:
    turn, found, repeats = len(scene.drawn), None, []
    try:
        for offer in scene.source.offers(turn, scene.slots, Seeds(scene.entropy).candidates):
            if (earlier := scene.known.get(identity(offer))) is None:
                found = [copied(offer)]
                break
            repeats.append(earlier)
    except PoolError:
        raise
    except Exception as error:
        cause = describe_error(error)
        raise PoolError(f"Drawing candidate {turn + 1:,} failed: {cause}. Fix the cause, and go on.") from error
    if found is None:
        raise scene.source.exhausted(turn, scene.slots)
    candidate = found[0].item() if isinstance(found[0], np.generic) else found[0]
    even = scene.source.size is not None and scene.source.size <= MOST_KEPT  # it is drawn without replacement
    return {"slot": slot, "repeats": [] if even else repeats} | (
        {"candidate": kept(candidate)} if stored else {"object": candidate}
    )
