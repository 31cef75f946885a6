"""Read a result off an engine."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from armwise.experiment.core import Core
from armwise.experiment.decisions import Lookup
from armwise.experiment.ledger import SPLIT
from armwise.experiment.reversals import Reversals
from armwise.goals.best import Best
from armwise.models.belief import Belief
from armwise.numerics.state import Ints
from armwise.results.history import Deferred, History
from armwise.results.ranking import Ranking
from armwise.results.result import Result
from armwise.results.wording import counted, percent, quoted

_TOO_FEW = 10  # rewards, below which a contender is named in a note


def is_done(core: Core) -> bool:
    core.advance()
    now = core.engine.board.now
    if core.definition.setup.earns:
        return bool(now.rounds >= (core.definition.setup.earn.horizon or math.inf))
    return bool(now.answer >= 0 or (now.exhausted and now.folded == now.asked))


def history_of(core: Core, names: NDArray[Any], order: Ints | None, lookup: Lookup) -> History:
    ledger, rows = core.engine.ledger, slice(core.asked)
    splits = {id: (weights, core.totals.get(id)) for id, weights in core.weights.items()}
    columns = ledger.arm[rows], Deferred(lookup, core.asked), ledger.reward[rows], ledger.tag[rows]
    return History(names, *columns, ledger.arrival[: core.heard], order, splits, core.definition.setup.model)


def result_of(core: Core, names: NDArray[Any], order: Ints | None, reversals: Reversals, lookup: Lookup) -> Result:
    setup, done = core.definition.setup, is_done(core)
    board, scale = core.engine.board, setup.model.scale(setup.goal.minimize)
    with core.reviewed() as bound:
        decided, guess = bool(board.now.answer >= 0), int(board.now.leader)
        ranking = _ranking(core, names, guess, decided)
    low, high = setup.model.limits
    shortfall = (
        setup.goal.epsilon if decided else min(bound * abs(scale.unit), high - low if setup.model.bounded else math.inf)
    )
    contenders = ranking.contenders()
    answer = names[guess] if decided or ranking.has_data else None
    return Result(
        answer=answer,
        decided=decided,
        contenders=contenders,
        samples=int(ranking.samples.sum()),
        guarantee=_guarantee(core, answer, decided, len(contenders), shortfall),
        shortfall=shortfall,
        notes=(*_holding(core, decided), *_too_little(ranking, decided), *_traded(ranking, reversals)),
        stopped="decided" if decided else None if not done else "horizon" if setup.earns else "examples",
        _ranking=ranking,
        _history=history_of(core, names, order, lookup),
    )


def _ranking(core: Core, names: NDArray[Any], guess: int, decided: bool) -> Ranking:
    setup, board, belief = core.definition.setup, core.engine.board, core.engine.belief
    out = np.ones(setup.arms, bool) if decided and setup.goal.epsilon == 0 else board.out.copy()
    out[guess] = False
    others = np.arange(setup.arms) != guess
    order = np.lexsort((-belief.average, -board.estimate, belief.pulls == 0, out, others))
    heard = core.engine.knowledge.moments if setup.earns else belief
    estimate = np.where(heard.pulls > 0, heard.average, np.nan)
    snapshot = Belief(belief.family, *map(np.copy, belief[1:]))
    return Ranking(setup, names, order, out, decided, board.received.copy(), estimate, snapshot)


def _guarantee(core: Core, answer: Any, decided: bool, contenders: int, shortfall: float) -> str:
    setup = core.definition.setup
    gaps = not decided or setup.goal.epsilon > 0
    assumed = f"{setup.model.assumption}, and that {core.definition.rule.assumption(setup, bool(core.totals), gaps)}"
    if decided and isinstance(setup.goal, Best):
        claim = setup.goal.claim(quoted(answer))
    else:
        claim = f"the best arm is among the {counted(contenders, 'contender')}"
        if answer is not None and math.isfinite(shortfall):
            claim += f" and {quoted(answer)} trails it by at most {_rounded_up(shortfall):g}"
    scope = f"on these {counted(setup.examples or 0, 'example')} " if setup.exact else ""
    return f"With at most a {percent(setup.goal.delta)} chance of error, {scope}{claim}, assuming that {assumed}."


def _rounded_up(value: float) -> float:
    step = 10.0 ** (math.floor(math.log10(value)) - 1) if value > 0 else 1.0
    return math.ceil(value / step - 1e-9) * step


def _holding(core: Core, decided: bool) -> list[str]:
    now = core.engine.board.now
    if decided or now.heard == now.folded:
        return []
    waiting = (
        f"Split {now.folded} has no totals" if core.arm[now.folded] == SPLIT else f"Decision {now.folded} has no reward"
    )
    return [
        f"{waiting} yet, and holds up {counted(now.heard - now.folded, 'later report')}: evidence counts them in the "
        "order that they were asked for, so that quick ones cannot bias it."
    ]


def _too_little(ranking: Ranking, decided: bool) -> list[str]:
    belief = ranking.belief
    sparse = np.flatnonzero(~ranking.out & (belief.pulls < _TOO_FEW))
    if decided:
        return []
    if len(sparse):
        return [f"There is too little data on {_some(ranking, sparse)}: fewer than {_TOO_FEW} rewards."]
    if ranking.setup.model.estimates_noise:
        untrusted = np.array([arm for arm in np.flatnonzero(~ranking.out).tolist() if not belief.trusts(arm)], np.int64)
        if len(untrusted):
            return [f"There is too little data on {_some(ranking, untrusted)} for rewards so skewed or so constant."]
    return []


def _traded(ranking: Ranking, reversals: Reversals) -> list[str]:
    reversal = reversals.between(*ranking.order[:2].tolist())
    if reversal is None:
        return []
    early, late = (quoted(ranking.names[arm]) for arm in reversal[:2])
    if ranking.setup.goal.minimize:
        early, late = late, early
    return [
        f"The two leading arms traded places: {early} was clearly ahead over about the first "
        f"{counted(reversal.turn, 'sample')}, and {late} in a later stretch. The guarantee does not cover a best arm "
        "that changes, so look for a novelty effect or a weekly cycle before you rely on this result."
    ]


def _some(ranking: Ranking, arms: Ints) -> str:
    more = f" and {counted(len(arms) - 3, 'more arm')}" if len(arms) > 3 else ""
    return ", ".join(map(quoted, ranking.names[arms[:3]])) + more
