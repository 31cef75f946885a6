"""Forecast the samples that a question takes, given the truth."""

import math
from typing import NamedTuple

import numpy as np

from armwise.jobs.planning.bound import Bound, Solver
from armwise.jobs.planning.case import Case
from armwise.jobs.planning.miniature import miniature
from armwise.jobs.planning.runs import Effort, Rehearsal
from armwise.jobs.planning.walk import from_nothing, growth, usual_level
from armwise.numerics.patience import hurry
from armwise.numerics.state import Floats
from armwise.results.plan import Forecast

_MOST_RUNS, _WANTED_RUNS, _ENOUGH_RUNS, _FEWEST_RUNS = 2000, 400, 150, 12
_MANY_ARMS = 500  # their luck averages out, so a few whole runs say more than a miniature
_SOME_ARMS = 100  # in all the runs that ended, for those to say more than a formula
_WARM_UP = 10  # samples that even a hopeless arm takes


class Lengths(NamedTuple):
    samples: Floats
    level: float  # the evidence against the closest rival, at a usual verdict
    method: str
    runs: int = 0  # as in a `Forecast`


def from_the_start(case: Case, bound: Bound, effort: Effort) -> Forecast:
    if bound.time == math.inf:
        return Forecast(np.array([math.inf]), "tie")
    found = lengths(case, bound, effort)
    return Forecast(found.samples, found.method, found.runs)


def lengths(case: Case, bound: Bound, effort: Effort) -> Lengths:
    """By the problem itself if that is quick; otherwise by a miniature; failing that, by a formula."""
    definition, setup = case.definition, case.definition.setup
    level = float(usual_level(definition, bound.time))
    time = bound.time * _steadiness(case, bound)
    length = min(time * level + _WARM_UP * setup.arms, setup.arms * (setup.examples or math.inf))
    runs, fewest, found = effort.asks(definition) / length, 0.7 * _FEWEST_RUNS, None
    if runs < (_ENOUGH_RUNS if setup.arms < _MANY_ARMS else fewest) and case.plain and setup.examples is None:
        found = _scaled_up(case, bound, effort, level)
    if found is None and runs >= fewest:
        found = _simulated(case, effort, level)
    return found or Lengths(time * from_nothing(level, effort.seeds.world(1)) + setup.arms, level, "formula")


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
    if small is None or (found := _simulated(small[0], effort, level)) is None:
        return None
    hardest = bound.time * bound.weights.max() / (small[1].time * small[1].weights.max())
    more = float(growth(case.definition, max(hardest, 1.0)))
    samples = found.samples * bound.time / small[1].time
    samples += more * bound.time * _steadiness(case, bound)
    return Lengths(samples, found.level + more, "miniature", found.runs)


def _simulated(case: Case, effort: Effort, level: float) -> Lengths | None:
    """If the time runs out early, the runs that ended set the scale, and a walk to this `level` the spread."""
    if case.problem is None:
        return None
    hurry()  # so that the solver compiles now, and not in the time that the runs have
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
    reached = float(np.median(levels or [1.0]))
    if len(samples) >= _FEWEST_RUNS:
        return Lengths(np.array(samples, float), reached, "simulated")
    if len(samples) * len(means) < _SOME_ARMS or math.inf in samples:
        return None
    walk = from_nothing(level, effort.seeds.world(1))
    return Lengths(walk * (np.median(samples) / np.median(walk)), reached, "few", len(samples))
