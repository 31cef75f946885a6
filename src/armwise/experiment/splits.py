"""Shares of traffic: for a batch that is randomised elsewhere, and for asks that only some arms may serve."""

import math

import numpy as np

from armwise.experiment import steps
from armwise.experiment.core import Core
from armwise.experiment.replay import apply
from armwise.goals.shares import oracle
from armwise.log import SPLIT, Event
from armwise.models.independent.quadrature import new_quadrature
from armwise.numerics.compilation import call, compiled
from armwise.numerics.state import Flags, Floats

_REHEARSALS = 1000


def hand_out_split(core: Core, clock: float) -> int:
    weights = core.roster.by_slot(_shares(core))
    id = core.record(SPLIT, math.nan, clock)
    apply(core, Event(core.asked, core.heard, "split", {"weights": weights}, id))
    return id


def settle_split(core: Core, id: int, table: Floats, clock: float) -> None:
    compiled(steps.arrive_totals, core.box, core.batch(table))  # so that Ctrl-C while compiling changes nothing
    core.settle(id, 0.0, clock)
    core.advance()
    apply(core, Event(core.asked, core.heard, "totals", {"table": table}, id))


def ask_among(core: Core, eligible: Flags, asks: int, clock: float) -> int:
    """Make decisions among some arms, and return the first id.

    For a question they are no evidence, since the arms would be compared on different people.
    """
    first, board = core.advance(), core.engine.board
    if core.definition.setup.earns:
        try:
            board.eligible[:] = eligible
            return core.advance(asks, clock, stated=True)
        finally:
            board.eligible[:] = True
    weights = shares_among(core, eligible)
    for arm in core.rng.choice(len(weights), asks, p=weights).tolist():
        core.record(int(core.roster.slots[arm]), weights[arm], clock)
    return first


def shares_among(core: Core, eligible: Flags) -> Floats:
    """The next split, scaled up over some arms. It is even if none of them has a share."""
    weights = _shares(core) * eligible
    return weights / weights.sum() if weights.any() else eligible / np.count_nonzero(eligible)


def _shares(core: Core) -> Floats:
    core.advance()
    setup, method, board = core.definition.setup, core.definition.policy.split, core.engine.board
    weights = np.zeros(setup.arms)
    if setup.model.featured and method == "chance of best":  # the quadrature is for independent arms
        method = "rehearsal"
    if board.now.answer >= 0:
        weights[board.now.answer] = 1.0
    elif setup.earns and setup.model.vague and not core.engine.knowledge.pulls.all():
        weights[:] = 1 / setup.arms
    elif method == "shares":
        call(steps.write_shares, core.box, weights)
    elif method == "optimal":
        puzzle, chosen = setup.puzzle(), np.zeros(setup.arms, bool)
        call(steps.write_optimal_split, core.box, puzzle, oracle(puzzle, setup.arms), chosen, weights)
    else:
        if method == "rehearsal":
            weights = _rehearse(core)
        else:
            call(steps.write_chances_of_best, core.box, new_quadrature(setup.arms), weights)
        if setup.earns:
            floor = setup.earn.min_share
            above = np.maximum(weights - floor, 0) if method == "rehearsal" else weights
            weights = floor + (1 - floor * setup.arms) * above / max(above.sum(), 1e-300)
    return weights


def _rehearse(core: Core) -> Floats:
    """The shares of many asks that hear no rewards."""
    asks, stated = _REHEARSALS + 4 * core.definition.setup.arms, core.stated
    with core.undone():
        try:
            core.stated = False
            slots = core.asks(core.advance(asks), core.asked).arm
        finally:
            core.stated = stated
    return core.roster.by_place(np.bincount(slots) / len(slots))
