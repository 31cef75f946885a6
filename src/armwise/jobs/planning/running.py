"""Forecast what is left of an experiment: draw means that fit its rewards, and play on from where it stands."""

import dataclasses
import math
from typing import Any

import numpy as np

from armwise.jobs.planning.bound import LONGEST, Bound, Solver
from armwise.jobs.planning.case import Case
from armwise.jobs.planning.forecast import lengths
from armwise.jobs.planning.runs import Effort, Rehearsal
from armwise.jobs.planning.walk import DRIFT, from_nothing, growth, passage, usual_level
from armwise.models.belief import Belief
from armwise.numerics.patience import hurry
from armwise.numerics.state import Floats
from armwise.problems.supposed import supposed
from armwise.results.plan import Forecast

_RUNS, _FEWEST_RUNS, _HURRIED_RUNS = 400, 40, 20
_PATIENCE = 3  # a run may take so many times its even share of the effort that is left


def what_is_left(case: Case, bound: Bound, effort: Effort) -> Forecast:
    if case.decided:
        return Forecast(np.zeros(1), "decided")
    hurry()  # so that the solver compiles now, and not in the time that the runs have
    solver = Solver(case.definition.setup.puzzle(), case.seen, 1e-3)
    left, method = _by_formula(case, bound, solver, effort) if case.state is None else _played_on(case, solver, effort)
    setup = case.definition.setup
    room = setup.arms * (setup.examples or math.inf) - (case.so_far or 0)
    return Forecast(np.where(left > room, math.inf, np.maximum(left, 1)), method)


def _played_on(case: Case, solver: Solver, effort: Effort) -> tuple[Floats, str]:
    setup, seen = case.definition.setup, case.seen
    scale, limits = setup.model.scale(setup.goal.minimize), setup.model.limits
    sds = None if setup.model.bounded and not case.steadier else case.sds
    problem = supposed(setup.model, scale.reward(seen.average), sds)
    rehearsal = Rehearsal(problem, case.definition, effort.part(0.7), case.state)
    runs = min(max(200_000 // setup.arms, _FEWEST_RUNS), _RUNS)
    left, cut = np.zeros(runs), {}
    for run in range(runs):
        truth, share = plausible(seen, rehearsal.luck), _PATIENCE / (runs - run + _PATIENCE - 1)
        means = np.clip(scale.reward(truth.average), *limits)
        left[run], ended = rehearsal.run(means, rehearsal.asks_left * share, rehearsal.seconds_left * share * 2)
        if not ended:
            cut[run] = (truth, *_standing(solver, truth, rehearsal.engine.belief))
        if rehearsal.seconds_left < 0 and run + 1 >= _HURRIED_RUNS:  # a large tree's shares are slow to solve for
            left, runs = left[: run + 1], run + 1
            break
    if cut:
        left[list(cut)] += _beyond(case, solver, effort.part(0.3), *zip(*cut.values(), strict=True))
    median, ninety = np.sort(left)[[runs // 2, runs * 9 // 10]]
    least = min((left[run] for run in cut), default=math.inf)
    return left, "played on" if least > ninety or not cut else "played on in part" if least > median else "projected"


def plausible(seen: Belief, rng: np.random.Generator) -> Belief:
    """The same belief with means drawn from a posterior that starts from next to nothing."""
    (bottom, top), n, average = seen.family.support(), seen.pulls, seen.average
    if math.isfinite(top - bottom):
        worth = n * np.maximum((n * average * (1 - average) + 0.5) / (seen.squares + 0.5), 1)
        return seen._replace(average=rng.beta(worth * average + 0.5, worth * np.maximum(1 - average, 0) + 0.5))
    if math.isinf(top) and math.isinf(bottom):
        error = np.sqrt([seen.family.variance(*moments) for moments in zip(n, seen.squares, average, strict=True)] / n)
        return seen._replace(average=rng.normal(average, error))
    sign, total = (1 if top > 0 else -1), n * np.abs(average)
    waiting = getattr(seen.family, "waiting", False)
    return seen._replace(average=sign * (total / rng.gamma(n) if waiting else rng.gamma(total + 0.5) / n))


def _standing(solver: Solver, truth: Belief, seen: Belief) -> tuple[float, float, float]:
    """The truth's characteristic time, the evidence that it would expect by now, and the evidence for its answer."""
    chosen, guess = solver.guess(truth), solver.guess(seen)
    time = 1 / max(solver.shares(truth, chosen)[0], 1 / LONGEST)
    evidence = solver.closest(seen, seen.pulls, chosen)
    if not np.array_equal(chosen, guess):
        other = solver.closest(seen, seen.pulls, guess)
        if solver.closest(truth, seen.pulls, guess) > 1e-200:  # that answer is right too
            chosen, evidence = (guess, other) if evidence <= 1e-200 else (chosen, evidence)
        elif evidence <= 1e-200:
            evidence = -other
    return time, solver.closest(truth, seen.pulls, chosen), evidence


def _beyond(case: Case, solver: Solver, effort: Effort, truths: Any, *columns: Any) -> Floats:
    """Finish runs that were cut short with the walk, fitted to whole runs on the middle one of their truths."""
    time, start, evidence = (np.clip(column, -1e15, 1e15) for column in columns)
    setup, rng, middle = case.definition.setup, effort.seeds.world(1), int(np.argsort(time)[len(time) // 2])
    truth = truths[middle]
    weights = solver.shares(truth, chosen := solver.guess(truth))[1]
    fresh = dataclasses.replace(case, seen=truth._replace(squares=_squares(case, truth)), so_far=None, state=None)
    means = np.clip(setup.model.scale(setup.goal.minimize).reward(truth.average), *setup.model.limits)
    fresh = dataclasses.replace(fresh, problem=supposed(setup.model, means, fresh.sds))
    samples, level, *_ = lengths(fresh, Bound(chosen, weights, time[middle], time[middle]), effort)
    # Steadier rewards, or a policy's waste, make a unit of the walk's time worth other than T* samples.
    usual = float(usual_level(case.definition, time[middle]))
    gain = usual / level if case.steadier and level > 0 else 1.0
    level, start, evidence = max(level * gain, 1.0), start * gain, evidence * gain
    pace = np.median(samples) / max(time[middle], 1e-9) / np.median(from_nothing(level, rng))
    levels = np.maximum(level + growth(case.definition, np.maximum(time, 1) / max(time[middle], 1)), evidence + 0.3)
    position = np.sign(evidence) * np.sqrt(2 * start * np.abs(evidence))
    return np.asarray(pace * np.maximum(time, 1e-9) * passage(np.maximum(levels, 1), start, position, DRIFT, rng))


def _squares(case: Case, truth: Belief) -> Floats:
    if not case.definition.setup.model.bounded:
        return truth.squares
    widest = truth.pulls * truth.average * (1 - truth.average)
    return np.asarray(np.minimum(truth.squares, widest) if case.steadier else widest)


def _by_formula(case: Case, bound: Bound, solver: Solver, effort: Effort) -> tuple[Floats, str]:
    """The walk alone, with a drift as uncertain as the evidence leaves it. Its unit of time is what has passed."""
    seen, rng = case.seen, effort.seeds.world(1)
    evidence, draws = min(solver.closest(seen, seen.pulls, bound.chosen), 1e15), float(seen.pulls.sum())
    worth = min(bound.time * evidence, draws) if evidence > 0 and 0 < bound.time < math.inf else draws
    position = math.sqrt(2 * evidence)
    drift = rng.normal(position, 1, 2000)
    level = np.maximum(usual_level(case.definition, 2 * worth / drift**2), evidence + 0.3)
    return worth * passage(level, np.ones(len(drift)), position, drift, rng), "formula"
