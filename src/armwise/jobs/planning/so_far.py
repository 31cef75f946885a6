"""An experiment as it stands, as a case to plan."""

import dataclasses

import numpy as np

from armwise.errors import ArmwiseError
from armwise.experiment.core import Core
from armwise.experiment.definition import Definition
from armwise.experiment.experiment import Experiment
from armwise.experiment.pools.definition import PoolDefinition
from armwise.jobs.planning.case import Case, refuse_earning
from armwise.log import CANCELLED
from armwise.numerics.state import packed
from armwise.results.wording import counted, quoted
from armwise.scenes.pooled import Pooled


def case_so_far(experiment: Experiment) -> Case:
    refuse_earning(experiment.goal)
    with experiment._reading() as core:
        board = core.engine.board
        case = Case(_planned(core), packed(core.engine.belief)[0], True, so_far=int(board.received.sum()))
        case = dataclasses.replace(case, decided=bool(board.now.answer >= 0), waiting=core.asked - core.heard)
        if case.plain and not case.decided:
            twin = _settled(core)
            case = dataclasses.replace(case, seen=packed(twin.engine.belief)[0], state=twin.state)
    for arm, name in enumerate(case.definition.setup.names):
        if not (case.decided or case.seen.trusts(arm)):
            raise ArmwiseError(
                f"There is too little to go on: {quoted(name)} has {counted(int(case.seen.pulls[arm]), 'reward')} that "
                "count. Gather more, or plan from the means that you suppose."
            )
    if case.waiting and not case.decided:
        note = f"Rewards are awaited for {counted(case.waiting, 'id')}. They count among the samples still to come."
        if case.state is not None and twin.engine.board.now.answer >= 0:
            note += " Those that have come after them look enough for a verdict, so tell or cancel them."
        return dataclasses.replace(case, notes=(note,))
    return case


def _planned(core: Core) -> Definition:
    """On a pool, what is left is the question among its candidates."""
    definition, scene = core.definition, core.definition.setup.scene
    if not (isinstance(definition, PoolDefinition) and isinstance(scene, Pooled)):
        return definition
    if len(scene.drawn) < scene.slots or definition.policy.name in ("two-stage", "median-elimination"):
        raise ArmwiseError(
            "A plan needs rewards from all of a pool's candidates, under a policy that compares them all at once. "
            "Gather more, or forecast with simulate and aw.problems.pool."
        )
    drawn, among = [scene.drawn[slot] for slot in range(scene.slots)], definition.among_slots
    names = [one if isinstance(one, str | int | float) else repr(one) for one in drawn]
    return dataclasses.replace(among, setup=dataclasses.replace(among.setup, names=names))


def _settled(core: Core) -> Core:
    """A copy that waits neither for rewards nor for the clock."""
    twin = core.fork()
    now = twin.engine.board.now
    ids = np.arange(now.folded, twin.asked)
    ids = ids[np.isnan(twin.rows(ids).reward)]
    twin.settle_many(ids, np.full(len(ids), CANCELLED), 0.0)
    twin.advance()
    now.hold, now.held = 0.0, False
    return twin
