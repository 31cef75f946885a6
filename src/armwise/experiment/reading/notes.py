"""What a reader of a result should also know."""

import numpy as np

from armwise.durations import spoken
from armwise.experiment.core import Core
from armwise.experiment.keeper import Keeper
from armwise.experiment.reading.reversals import Reversals
from armwise.goals.better_than import BetterThan
from armwise.log import SPLIT
from armwise.models.real import Real
from armwise.results.pages.ranking import Ranking
from armwise.results.wording import counted

_TOO_FEW = 10  # rewards, below which a contender is named in a note
_MANY_SILENT = 20


def notes(keeper: Keeper, ranking: Ranking, reversals: Reversals) -> tuple[str, ...]:
    core, decided = keeper.core, ranking.decided
    waiting = _only_successes(core, ranking) or _holding(core, decided)
    doubts = *_too_little(ranking, decided), *_set_aside(core, decided), *_traded(keeper, ranking, reversals)
    return *waiting, *_ranked(core), *doubts


def _ranked(core: Core) -> list[str]:
    if core.roster.positions == 1:
        return []
    if core.definition.setup.model.featured:
        rest = "The intervals and the guarantee take the fitted position effects as known, so they are approximate."
    else:
        rest = "The intervals, the contenders and the guarantee rest on the rewards from position 0 alone."
    return [f"Estimates are corrected to position 0 of a slate. {rest}"]


def _only_successes(core: Core, ranking: Ranking) -> list[str]:
    setup, now, silent = core.definition.setup, core.engine.board.now, core.asked - core.heard
    if ranking.decided or setup.window or setup.model.coded or silent < _MANY_SILENT or now.heard == now.folded:
        return []
    rewards = core.rows(np.arange(max(int(now.folded), core.asked - 100_000), core.asked)).reward
    heard = rewards[np.isfinite(rewards)]
    if len(heard) < 3 or not heard.all() or silent < len(heard) / 4:
        return []
    return [
        f"Only successes have been reported, while {counted(silent, 'decision')} stay silent, so nothing can be "
        "decided. Tell a 0 for each failure, or use a reward_window so that silence counts as 0."
    ]


def _set_aside(core: Core, decided: bool) -> list[str]:
    now, found = core.engine.board.now, []
    if now.held:
        found.append(
            f"No arm is ruled out until the data covers {spoken(core.definition.setup.goal.min_duration or 0)}."
        )
    if now.uncounted and not decided and core.definition.setup.scene.plain:
        found.append(
            f"{counted(now.uncounted, 'decision')} had only some arms eligible, or followed an earlier verdict. Those "
            "are left out of the evidence and the estimates, since they would compare arms on different people."
        )
    return found


def _holding(core: Core, decided: bool) -> list[str]:
    now = core.engine.board.now
    if decided or now.heard == now.folded:
        return []
    waiting = (
        f"Split {now.folded} has no totals"
        if core.arm[now.folded & core.mask] == SPLIT
        else f"Decision {now.folded} has no reward"
    )
    return [
        f"{waiting} yet, and holds up {counted(now.heard - now.folded, 'later report')}: evidence counts them in the "
        "order that they were asked for, so that quick ones cannot bias it."
    ]


def _too_little(ranking: Ranking, decided: bool) -> list[str]:
    belief = ranking.belief
    sparse = np.flatnonzero(~ranking.out & (belief.pulls < _TOO_FEW))
    if decided or ranking.setup.model.featured or ranking.setup.scene.pooled:
        return []
    if len(sparse):
        some = ranking.labels.listed(ranking.names[sparse], 3)
        return [f"There is too little data on {some}: fewer than {_TOO_FEW} rewards."]
    model = ranking.setup.model
    if model.estimates_noise or isinstance(model, Real):
        untrusted = np.array([arm for arm in np.flatnonzero(~ranking.out).tolist() if not belief.trusts(arm)], np.int64)
        if len(untrusted):
            some = ranking.labels.listed(ranking.names[untrusted], 3)
            if isinstance(model, Real):
                return [f"The rewards of {some} have over twice the moment that {model} allows. Raise moment_bound."]
            return [f"There is too little data on {some} for rewards so skewed or so constant."]
    return []


def _deciding_pair(ranking: Ranking) -> tuple[list[int], str]:
    """The two arms whose order the answer most rests on, and what they are called. More would raise false alarms."""
    goal, order = ranking.setup.goal, ranking.order
    if isinstance(goal, BetterThan):
        control = goal.place(ranking.setup.names)
        return [int(order[order != control][0]), control], "The control and the leading other arm"
    k = goal.places or len(order)
    rows = f"{ranking.heading}s"
    return order[k - 1 : k + 1].tolist(), f"The two leading {rows}" if k == 1 else f"The {rows} on each side of the cut"


def _traded(keeper: Keeper, ranking: Ranking, reversals: Reversals) -> list[str]:
    core, (pair, called) = keeper.core, _deciding_pair(ranking)
    if len(pair) < 2 or ranking.setup.examples is not None:
        return []
    slots = core.roster.slots[pair].tolist()
    if (reversal := reversals.between(core, keeper.log, *slots)) is None:
        return []
    early, late = (
        ranking.labels.quoted(ranking.names[pair[slots.index(slot)]], ranking.heading) for slot in reversal[:2]
    )
    if ranking.setup.goal.minimize:
        early, late = late, early
    return [
        f"{called} traded places: {early} was clearly ahead over about the first "
        f"{counted(reversal.turn, 'sample')}, and {late} in a later stretch. The guarantee does not cover an order "
        "that changes, so look for a novelty effect or a weekly cycle before you rely on this result."
    ]
