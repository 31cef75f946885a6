"""A case's verdict, with everything that is reported beside it."""

import math
from dataclasses import replace

import numpy as np

from armwise.analysis import health, outlook, splits
from armwise.analysis.case import Case
from armwise.analysis.decision import decide
from armwise.analysis.design import ONCE
from armwise.analysis.lifts import lifts, rails
from armwise.analysis.periods import Periods, trend_of
from armwise.durations import spoken
from armwise.evidence.exports.contrast import Totals
from armwise.evidence.exports.one_look import OneLook
from armwise.goals.better_than import BetterThan
from armwise.models.intervals import intervals
from armwise.numerics.state import Flags
from armwise.results.analysis import Analysis, Measured
from armwise.results.health import FAILED, Check
from armwise.results.wording import counted, percent, promise, quoted
from armwise.tables.outcomes import DAY, HOUR


def analysis_of(case: Case, inherited: tuple[Check, ...] = ()) -> Analysis:
    """A segment has `inherited` the checks that the whole export failed."""
    outcomes, goal = case.outcomes, case.goal
    checks = (*inherited, *_checks(case))
    failed = any(check.state == FAILED for check in checks)
    early = _span(case) < (goal.min_duration or 0)
    decided = not (failed or early) and case.proven
    doubted = np.ones(len(outcomes.arms), bool) if failed or early else _doubted(case, decided)
    ranking = _ranking(case, doubted, decided, failed)
    compared, guarded = ([], []) if failed else (lifts(case), rails(case))
    verdict, ship = ("wait", []) if failed or early else decide(case)
    if failed or (verdict == "wait" and case.design.final):
        verdict = "withheld" if failed else "inconclusive"
    growth = outlook.growth(case) if verdict == "wait" and goal.of_means else None
    if early and growth:
        growth = max(growth, goal.min_duration / _span(case))
    notes = [*outcomes.notes, *(outlook.advice(case) if verdict in ("wait", "inconclusive") else ())]
    if early:
        notes.insert(0, f"No arm is ruled out until the data covers {spoken(goal.min_duration)}.")
    samples = int(ranking.samples.sum())
    return Analysis(
        answer=ranking.answer() if not failed else None,
        decided=decided,
        contenders=ranking.contenders(),
        samples=samples,
        guarantee="A health check failed, so nothing is claimed." if failed else _guarantee(case, ranking),
        shortfall=goal.epsilon if decided else math.inf if failed or early else _shortfall(case, ranking),
        notes=tuple(notes),
        stopped="decided" if decided else "final" if case.design.final else None,
        verdict=verdict,
        ship=[outcomes.arms[arm] for arm in ship],
        control=None if case.control is None else outcomes.arms[case.control],
        metric=outcomes.metrics[0].name,
        health=checks,
        more_samples=None if growth is None else int(float(f"{samples * (growth - 1):.2g}") or 1),
        more_days=math.ceil((growth - 1) * _span(case) / DAY - 1e-9) if growth and _span(case) else None,
        next_split=_next_split(case, verdict, ship, doubted, decided),
        _lifts=compared,
        _rails=guarded,
        _rates=frozenset(metric.name for metric in outcomes.metrics if metric.model.binary),
        _ranking=ranking,
        _history=Periods(outcomes),
        _trend=trend_of(outcomes, decided, case.corrected or not goal.of_means),
    )


def _checks(case: Case) -> tuple[Check, ...]:
    outcomes, design = case.outcomes, case.design
    timed = [splits.over_time(outcomes, design, rule, case.paired) for rule in case.rules]
    found = [
        splits.against_plan(outcomes, design, any(rule.model.bounded for rule in case.rules)),
        next((check for check in timed if check and check.state == FAILED), timed[0]),
        splits.over_segments(outcomes, design),
    ]
    return (*filter(None, found), *health.checks(outcomes, case.rules[0].belief if case.goal.of_means else case.seen))


def _span(case: Case) -> float:
    times = case.outcomes.times
    return 0.0 if times is None else float(np.ptp(times)) + (HOUR if case.outcomes.clocked else DAY)


def _doubted(case: Case, decided: bool) -> Flags:
    """For one winner, the contenders; otherwise the arms whose place is not proven."""
    doubted = np.zeros(case.setup.arms, bool)
    if case.goal.single:
        leader = int(case.chosen.argmax())
        doubted[:] = [arm == leader or not case.beats(leader, arm) for arm in range(len(doubted))]
    elif not decided:
        case.puzzle.doubt(case.seen, case.chosen, case.judge, doubted)
    return doubted


def _ranking(case: Case, doubted: Flags, decided: bool, failed: bool) -> Measured:
    seen, chosen, arms = case.seen, case.chosen, np.arange(case.setup.arms)
    out, names = ~chosen & ~doubted, np.array(case.outcomes.arms, object)
    order = np.lexsort((-seen.average, seen.pulls == 0, out, ~chosen))
    estimate, samples = np.where(seen.pulls > 0, seen.average, np.nan), seen.pulls.round().astype(np.int64)
    ends = np.full((len(arms), 2), np.nan)
    if not (case.corrected or failed):
        ends = (
            case.rules[0].ends(arms, case.goal.delta) if case.goal.of_means else intervals(seen, arms, case.goal.delta)
        )
    return Measured(
        case.setup, names, order, out, chosen, doubted, decided, samples, estimate, case.rules[0].belief, ends
    )


def _shortfall(case: Case, ranking: Measured) -> float:
    if not (case.goal.single and case.paired):
        return math.inf
    rule, worst, leader = case.rules[0], 0.0, int(ranking.order[0])
    for rival in sorted(np.flatnonzero(~ranking.out & ~ranking.chosen).tolist(), key=case.seen.pulls.__getitem__):
        if math.isfinite(worst) and not case.judge.beats(leader, rival, worst, case.seen):
            worst = max(-rule.least(leader, rival, case.risk(rule)), worst)
    return worst * abs(rule.model.scale(case.goal.minimize).unit)


def _next_split(case: Case, verdict: str, ship: list[int], doubted: Flags, decided: bool) -> dict[str, float] | None:
    arms = case.outcomes.arms
    if verdict == "wait" and not decided:
        return dict(zip(arms, outlook.next_shares(case, doubted).tolist(), strict=True))
    control, shipped = np.arange(len(arms)) == case.control, np.isin(np.arange(len(arms)), ship[:1])
    if not (case.goal.single or isinstance(case.goal, BetterThan)):  # the answer is a set, and may hold the control
        shipped = np.isin(np.arange(len(arms)), ship) | (control & case.chosen)
    served = {"wait": case.chosen | control, "ship": shipped, "drop": control}.get(verdict)
    return (
        None if served is None or not served.any() else dict(zip(arms, (served / served.sum()).tolist(), strict=True))
    )


def _guarantee(case: Case, ranking: Measured) -> str:
    goal, rule = case.goal, case.rules[0]
    if not ranking.decided:
        unsure = ranking.progress()
        claim = (
            f"the best arm is among the {counted(len(ranking.contenders()), 'contender')}" if goal.single else unsure
        )
    elif goal.single and goal.epsilon == 0:
        claim = f"the {goal.measure} of {ranking.in_words()} is {goal.better} than that of every other arm"
    else:
        claim = goal.claim(ranking.in_words())
    design = rule.assumption if case.paired else Totals.assumption + ONCE * isinstance(rule, OneLook)
    said = promise(goal.delta, claim, f"{goal.assumption(case.setup.model)}, and that {design}")
    if case.guardrails:
        assumed = ", and ".join(f"in {quoted(one.name)} {one.model.premise}" for one in case.outcomes.metrics[1:])
        said += (
            f" The chance of shipping an arm that breaks a guardrail is at most {percent(goal.delta)}, and so is that "
            f"of wrongly calling one broken, assuming also that {assumed}."
        )
    return said


def with_segments(case: Case) -> Analysis:
    """The segments share a δ of their own, so that picking out one of them is safe."""
    whole, segments = analysis_of(case), case.outcomes.segments
    faults = tuple(check for check in whole.health if check.state == FAILED and check.name != splits.BY_SEGMENT)
    goal = replace(case.goal, delta=case.goal.delta / max(len(segments), 1))
    by = {name: analysis_of(replace(case, outcomes=part, goal=goal), faults) for name, part in segments.items()}
    return replace(whole, by=by)
