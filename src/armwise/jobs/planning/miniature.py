"""A problem of the same shape that is quick to simulate: its gaps are wider, and it may have fewer arms."""

import dataclasses
import math

import numpy as np

from armwise.errors import ArmwiseError
from armwise.jobs.planning.bound import Bound, Solver
from armwise.jobs.planning.case import Case, case_of
from armwise.numerics.state import Floats, Ints

_RARE = (0.05, 0.2, 0.5)  # to leave wider gaps room, a rate that is below one of these is raised to it


def miniature(case: Case, bound: Bound, time: float, arms: int) -> tuple[Case, Bound] | None:
    """One whose characteristic time is about `time`, on at most so many `arms` if the question allows that."""
    for kept in (_sample(bound, arms), np.arange(len(bound.weights))):
        try:
            whole = _solved(_rebuilt(case, bound, kept, 1.0, 0.0))
            if 0 < whole[1].time <= time:
                return whole
            for rare in _RARE:
                small = _solved(_rebuilt(case, bound, kept, min(whole[1].time, bound.time) / time, rare))
                if time / 1.5 < small[1].time < 1.5 * time:  # or else the ends of the range have bent it
                    return small
        except ArmwiseError:  # the question needs the arms that were left out
            continue
    return None


def _solved(case: Case) -> tuple[Case, Bound]:
    solver = Solver(case.definition.setup.puzzle(), case.seen)
    value, weights = solver.shares(case.seen, chosen := solver.guess(case.seen))
    time = 1 / value if value > 0 else math.inf
    return case, Bound(chosen, weights, time, time)


def _sample(bound: Bound, count: int) -> Ints:
    """Arms at even steps through the total weight, so that heavy ones are all kept. So is a short answer."""
    if len(bound.weights) <= count:
        return np.arange(len(bound.weights))
    order = np.argsort(-bound.weights, kind="stable")
    weights = bound.weights[order]
    rest = weights[::-1].cumsum()[::-1]
    heavy = int(np.argmax(weights[:count] * np.arange(count, 0, -1) <= rest[:count]))
    steps = rest[heavy] * (np.arange(count - heavy) + 0.5) / (count - heavy)
    light = np.minimum(heavy + np.searchsorted(weights[heavy:].cumsum(), steps), len(order) - 1)
    answer = np.flatnonzero(bound.chosen)
    return np.unique(np.r_[order[:heavy], order[light], answer[: len(answer) * (len(answer) <= count)]])


def _rebuilt(case: Case, bound: Bound, kept: Ints, speedup: float, rare: float) -> Case:
    """δ shrinks with the arms, so that each comparison needs the same evidence as before."""
    setup = case.definition.setup
    model, question, names = setup.model, setup.question, [setup.names[arm] for arm in kept.tolist()]
    means = model.scale(question.minimize).reward(case.seen.average)
    order, (low, high) = np.argsort(means), model.limits
    centre = float(means[order][np.searchsorted(bound.weights[order].cumsum(), [0.45, 0.55])].mean())
    home, stretch = _home(case, centre, speedup, rare)
    moved = np.clip(home + stretch * (means[kept] - centre), low, high)
    if not model.bounded and low == 0:
        moved = np.maximum(moved, min(home / 100, float(means.min())))
    share = question.union(model, names).sets / question.union(model, setup.names).sets
    if question.single and case.definition.policy.design != "free":
        share **= 0.5  # bets on one arm pay no union, only the unluckiest rival
    goal = question.rescaled(home - stretch * centre, stretch)
    goal = dataclasses.replace(goal, delta=max(question.delta * share, 1e-300)) if share > 0 else goal
    return case_of(dict(zip(names, _entries(case, kept, moved), strict=True)), goal, model, case.definition.policy)


def _home(case: Case, centre: float, speedup: float, rare: float) -> tuple[float, float]:
    """Where the centre moves to, and the factor on distances from it."""
    model = case.definition.setup.model
    low, high = model.limits
    edge = low if centre - low < high - centre else high
    if case.steadier or centre == edge or not (model.bounded or low == 0):
        return centre, math.sqrt(speedup)
    lift = max(rare * (high - low if model.bounded else 10.0) / abs(centre - edge), 1.0)
    home, family, scale = edge + lift * (centre - edge), model.family(False), model.scale(False)
    before, after = (family.variance(1.0, 1.0, scale.score(mean)) for mean in (centre, home))
    return home, math.sqrt(speedup * after / before) if before > 0 else 1.0


def _entries(case: Case, kept: Ints, means: Floats) -> list[object]:
    model, sds = case.definition.setup.model, case.sds
    if sds is None or (model.bounded and not case.steadier):
        return list(means.tolist())
    low, high = model.limits
    widest = np.sqrt((means - low) * (high - means)) * (1 - 1e-6) if model.bounded else math.inf
    return list(zip(means.tolist(), np.minimum(np.maximum(sds[kept], 1e-70), widest).tolist(), strict=True))
