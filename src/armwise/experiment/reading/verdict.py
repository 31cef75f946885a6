"""Read a result off an engine."""

import math
from typing import Any

import numpy as np

from armwise.errors import ArmwiseError
from armwise.experiment import steps
from armwise.experiment.core import Core
from armwise.experiment.keeper import Keeper
from armwise.experiment.reading.best_action import best_action
from armwise.experiment.reading.candidates import candidates
from armwise.experiment.reading.contextual import on_average
from armwise.experiment.reading.estimates import Reading
from armwise.experiment.reading.fitted import bounded_by_fit, fitted, of_changing_rows
from armwise.experiment.reading.inclusion import sparse_result
from armwise.experiment.reading.notes import notes
from armwise.experiment.reading.reversals import Reversals
from armwise.experiment.reading.timeline import trend_of
from armwise.experiment.seating import effect_columns
from armwise.numerics.compilation import call
from armwise.numerics.state import Ints, packed
from armwise.results.answers import tabulated
from armwise.results.history import History
from armwise.results.pages.ranking import Ranking
from armwise.results.result import Result
from armwise.results.segments import by_context
from armwise.results.wording import Labels, counted, promise, rounded_up
from armwise.scenes.contexts import Contexts
from armwise.scenes.offers import Offers
from armwise.scenes.optimised import Optimised
from armwise.scenes.segments import Segments


def is_done(core: Core) -> bool:
    core.advance()
    now = core.engine.board.now
    if core.definition.setup.earns:
        return bool(now.rounds >= (core.definition.setup.earn.horizon or math.inf))
    return bool(now.answer >= 0 or (now.exhausted and now.folded == now.asked))


def history_of(keeper: Keeper, order: Ints | None) -> History:
    core, setup = keeper.core, keeper.core.definition.setup
    ranked = setup.positions > 1
    return History(keeper.read, core.mark, core.roster.objects, order, setup.model, setup.window, setup.scene, ranked)


def effects_of(core: Core) -> dict[str, Any]:
    if core.roster.positions == 1:
        raise ArmwiseError("This experiment has handed out no slate, so positions have no effects. Call rank first.")
    return effect_columns(core.engine.positions, core.definition.setup.goal.minimize)


def result_of(keeper: Keeper, order: Ints | None, reversals: Reversals) -> Result:
    core = keeper.core
    setup, done = core.definition.setup, is_done(core)
    with core.undone():
        bound = call(steps.review, core.box)
        plain = _ranking(core)
    reading = _read(core, plain, bound)
    ranking, decided, (low, high) = reading.ranking, plain.decided, setup.model.limits
    unit = abs(setup.model.scale(setup.goal.minimize).unit)
    bound = min(reading.bound * unit, high - low if setup.model.bounded else math.inf)
    shortfall = setup.goal.epsilon if decided else ranking.shortfall(bound)
    contenders = ranking.contenders()
    answer = None if not (decided or ranking.has_data) else ranking.named[0] if setup.earns else ranking.answer()
    return Result(
        answer=answer,
        decided=decided,
        contenders=contenders,
        samples=int(ranking.samples.sum()),
        guarantee=reading.guarantee or _guarantee(core, ranking, answer, len(contenders), shortfall),
        shortfall=shortfall,
        notes=notes(keeper, ranking, reversals) + reading.notes,
        stopped="decided" if decided else None if not done else "horizon" if setup.earns else "examples",
        inclusion=reading.inclusion,
        _ranking=ranking,
        _history=history_of(keeper, order),
        _trend=trend_of(keeper),
    )


def _read(core: Core, plain: Ranking, bound: float) -> Reading:
    """Put the table in the terms that the user thinks in, where those are not the engine's arms."""
    setup, scene = plain.setup, plain.setup.scene
    if setup.model.sparse:
        return sparse_result(core, plain)
    if isinstance(scene, Optimised):
        return best_action(core, plain)
    if isinstance(scene, Offers):
        return of_changing_rows(core, plain)
    if isinstance(scene, Contexts):
        return on_average(core, plain)
    if scene.pooled:
        return candidates(core, plain, bound)
    if isinstance(scene, Segments):
        return Reading(by_context(plain, len(scene.options)), bound)
    if setup.model.featured:
        return fitted(core, plain) if setup.earns else Reading(bounded_by_fit(core, plain), bound)
    return Reading(tabulated(setup.goal, plain), bound)


def _ranking(core: Core) -> Ranking:
    """Of the engine's arms, after a review."""
    setup, board, belief = core.definition.setup, core.engine.board, core.engine.belief
    names, decided, guess = core.roster.objects[core.roster.slots], bool(board.now.answer >= 0), board.now.leader
    single, leads = setup.goal.single, np.arange(setup.arms) == guess
    chosen = leads if single else board.chosen.copy()
    unsettled = ~chosen & (setup.goal.spares and not decided)  # an arm that is in no duel may yet be needed
    out = ~chosen & ~unsettled & (board.out | (decided and setup.goal.epsilon == 0))
    order = np.lexsort((-belief.average, -board.estimate, belief.pulls == 0, out, ~chosen))
    heard = core.engine.knowledge.moments if setup.earns else belief
    estimate = np.where(heard.pulls > 0, heard.average, np.nan)
    doubted = board.open | unsettled
    samples, snapshot = board.received.copy(), packed(belief)[0]
    labels = Labels(core.roster.names)
    return Ranking(setup, names, order, out, chosen, doubted, decided, samples, estimate, snapshot, labels=labels)


def _guarantee(core: Core, ranking: Ranking, answer: Any, contenders: int, shortfall: float) -> str:
    setup, decided = core.definition.setup, ranking.decided
    gaps = not decided or setup.goal.epsilon > 0
    gathered = core.definition.rule.assumption(setup, bool(core.engine.board.now.batches), gaps)
    assumed = (
        f"{setup.model.assumption if setup.earns else setup.question.assumption(setup.model)}, and that {gathered}"
    )
    if decided:
        claim = setup.question.claim(ranking.in_words())
    elif not setup.goal.single:
        claim = ranking.progress()
    else:
        claim = f"the best arm is among the {counted(contenders, 'contender')}"
        if answer is not None and shortfall < setup.model.limits[1] - setup.model.limits[0]:
            claim += f" and {ranking.labels.quoted(answer)} trails it by at most {rounded_up(shortfall):g}"
    scope = f"on these {counted(setup.examples or 0, 'example')} " if setup.exact else ""
    if core.engine.board.now.changed:
        assumed += "; that chance is for this set of arms, and each earlier set had its own"
    return promise(setup.goal.delta, scope + claim, assumed)
