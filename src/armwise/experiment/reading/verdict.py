"""Read a result off an engine."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from armwise.errors import ArmwiseError
from armwise.experiment import steps
from armwise.experiment.core import Core
from armwise.experiment.keeper import Keeper
from armwise.experiment.reading import contextual
from armwise.experiment.reading.best_action import best_action
from armwise.experiment.reading.candidates import candidates
from armwise.experiment.reading.coefficients import coefficients
from armwise.experiment.reading.fitted import bounded_by_fit, fitted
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
from armwise.results.wording import counted, promise, quoted, rounded_up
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
    setup, done, names = core.definition.setup, is_done(core), core.roster.objects[core.roster.slots]
    board, scale = core.engine.board, setup.model.scale(setup.goal.minimize)
    with core.undone():
        bound = call(steps.review, core.box)
        decided, guess = bool(board.now.answer >= 0), int(board.now.leader)
        ranking = _ranking(core, names, guess, decided)
    guarantee, reading = "", sparse_result(core, ranking) if setup.model.sparse else None
    if reading:
        ranking, guess, bound, guarantee = reading.ranking, reading.leader, math.inf, reading.guarantee
        names = ranking.names if isinstance(setup.scene, Optimised) else names
    elif isinstance(setup.scene, Optimised):
        ranking, bound, guarantee = best_action(core, ranking)
        names = ranking.names
    elif setup.scene.pooled:
        ranking, bound, guarantee = candidates(core, ranking, bound)
        names = ranking.names
    elif isinstance(setup.scene, Offers):
        ranking, bound, guarantee = coefficients(core, ranking)
    elif isinstance(setup.scene, Contexts):
        (ranking, guess, bound), guarantee = contextual.on_average(core, ranking), contextual.caveat(core)
    elif isinstance(setup.scene, Segments):
        ranking = by_context(ranking, len(setup.scene.options))
    elif setup.model.featured and setup.earns:
        ranking, guess, bound = fitted(core, ranking)
    elif setup.model.featured:
        ranking = bounded_by_fit(core, ranking)
    else:
        ranking = tabulated(setup.goal, ranking)
    low, high = setup.model.limits
    bound = min(bound * abs(scale.unit), high - low if setup.model.bounded else math.inf)
    shortfall = setup.goal.epsilon if decided else ranking.shortfall(bound)
    contenders = ranking.contenders()
    answer = None if not (decided or ranking.has_data) else names[guess] if setup.earns else ranking.answer()
    return Result(
        answer=answer,
        decided=decided,
        contenders=contenders,
        samples=int(ranking.samples.sum()),
        guarantee=guarantee or _guarantee(core, ranking, answer, len(contenders), shortfall),
        shortfall=shortfall,
        notes=notes(keeper, ranking, reversals) + (reading.notes if reading else ()),
        stopped="decided" if decided else None if not done else "horizon" if setup.earns else "examples",
        inclusion=reading.inclusion if reading else None,
        _ranking=ranking,
        _history=history_of(keeper, order),
        _trend=trend_of(keeper),
    )


def _ranking(core: Core, names: NDArray[Any], guess: int, decided: bool) -> Ranking:
    setup, board, belief = core.definition.setup, core.engine.board, core.engine.belief
    single, leads = setup.goal.single, np.arange(setup.arms) == guess
    chosen = leads if single else board.chosen.copy()
    unsettled = ~chosen & (setup.goal.spares and not decided)  # an arm that is in no duel may yet be needed
    out = ~chosen & ~unsettled & (board.out | (decided and setup.goal.epsilon == 0))
    order = np.lexsort((-belief.average, -board.estimate, belief.pulls == 0, out, ~chosen))
    heard = core.engine.knowledge.moments if setup.earns else belief
    estimate = np.where(heard.pulls > 0, heard.average, np.nan)
    doubted = board.open | unsettled
    samples, snapshot = board.received.copy(), packed(belief)[0]
    return Ranking(setup, names, order, out, chosen, doubted, decided, samples, estimate, snapshot)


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
            claim += f" and {quoted(answer)} trails it by at most {rounded_up(shortfall):g}"
    scope = f"on these {counted(setup.examples or 0, 'example')} " if setup.exact else ""
    if core.engine.board.now.changed:
        assumed += "; that chance is for this set of arms, and each earlier set had its own"
    return promise(setup.goal.delta, scope + claim, assumed)
