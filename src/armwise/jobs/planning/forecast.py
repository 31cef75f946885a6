"""Forecast the samples that a question takes, given the truth."""

import math
from typing import NamedTuple

import numpy as np

from armwise.jobs.planning.bound import Bound, Solver
from armwise.jobs.planning.case import Case
from armwise.jobs.planning.miniature import miniature
from armwise.jobs.planning.runs import Effort, Rehearsal
from armwise.jobs.planning.walk import from_nothing, growth, usual_level
from armwise.numerics.state import Floats
from armwise.results.plan import Forecast

_MOST_RUNS, _WANTED_RUNS, _ENOUGH_RUNS, _FEWEST_RUNS = 2000, 400, 150, 12
_MANY_ARMS = 500  # their luck averages out, so a few whole runs say more than a miniature
_WARM_UP = 10  # samples that even a hopeless arm takes


class Lengths(NamedTuple):
    samples: Floats
    level: float  # the evidence against the closest rival, at a usual verdict
    method: str


def from_the_start(case: Case, bound: Bound, effort: Effort) -> Forecast:
    if bound.time == math.inf:
        return Forecast(np.array([math.inf]), "tie")
    samples, _, method = lengths(case, bound, effort)
    return Forecast(samples, method)


def lengths(case: Case, bound: Bound, effort: Effort) -> Lengths:
    """By the problem itself if that is quick; otherwise by a miniature; failing that, by a formula."""
    definition, setup = case.definition, case.definition.setup
    level = float(usual_level(definition, bound.time))
    length = (bound.time * _steadiness(case, bound)) * level + _WARM_UP * setup.arms
    runs = effort.asks(definition) / min(length, setup.arms * (setup.examples or math.inf))
    found = None
    if (
        runs < (_ENOUGH_RUNS if setup.arms < _MANY_ARMS else 0.7 * _FEWEST_RUNS)
        and case.plain
        and setup.examples is None
    ):
        found = _scaled_up(case, bound, effort, level)
    if found is None and runs >= 0.7 * _FEWEST_RUNS:
        found = _simulated(case, effort)
    if found is None:
        samples = bound.time * _steadiness(case, bound) * from_nothing(level, effort.seeds.world(1))
        found = Lengths(samples + setup.arms, level, "formula")
    return found


def _steadiness(case: Case, bound: Bound) -> float:
    """Roughly the share of their samples that bounded rewards need for varying less than they could."""
    if not case.steadier:
        return 1.0
    seen = case.seen
    return float(bound.weights @ (seen.squares / seen.pulls) / (bound.weights @ (seen.average * (1 - seen.average))))


def _scaled_up(case: Case, bound: Bound, effort: Effort, level: float) -> Lengths | None:
    free = case.definition.policy.design == "free"
    arms = min(case.definition.setup.arms, 24 if free else 100)
    asks = effort.asks(case.definition, arms)
    time = max(asks / _WANTED_RUNS / level, 150.0 * arms) / max(_steadiness(case, bound), 1e-6)
    small = miniature(case, bound, time, arms)
    if small is None or (found := _simulated(small[0], effort)) is None:
        return None
    hardest = bound.time * bound.weights.max() / (small[1].time * small[1].weights.max())
    more = float(growth(case.definition, max(hardest, 1.0)))
    samples = found.samples * bound.time / small[1].time
    return Lengths(samples + more * bound.time * _steadiness(case, bound), found.level + more, "miniature")


def _simulated(case: Case, effort: Effort) -> Lengths | None:
    if case.problem is None:
        return None
    solver = Solver(case.definition.setup.puzzle(), case.seen) if case.plain else None
    rehearsal = Rehearsal(case.problem, case.definition, effort)
    means, seen = case.problem.means(rehearsal.luck, 1)[0], rehearsal.engine.belief
    samples: list[float] = []
    levels: list[float] = []
    while len(samples) < _MOST_RUNS and (rehearsal.asks_left > 0 or len(samples) < _FEWEST_RUNS):
        taken, ended = rehearsal.run(means)
        if not ended or rehearsal.seconds_left < 0:
            break
        samples.append(taken)
        if solver and len(levels) < 100 and seen.pulls.all():
            levels.append(solver.closest(seen, seen.pulls, solver.guess(seen)))
    if len(samples) < _FEWEST_RUNS:
        return None
    return Lengths(np.array(samples, float), float(np.median(levels or [1.0])), "simulated")
