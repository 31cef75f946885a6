"""Each arm beside the control: its lift in the reward, and whether its guardrails hold."""

import math
from itertools import product

import numpy as np

from armwise.analysis.case import Case
from armwise.evidence.exports.contrast import Contrast
from armwise.results.comparisons import BREACHED, HOLDS, UNDECIDED, Lift, Rail

_ON_CONTROL = 0.1  # the share of δ for the control's own interval, which turns a difference into a share


def lifts(case: Case, arms: list[int] | None = None) -> list[Lift]:
    if (control := case.control) is None or not case.goal.of_means:
        return []
    rule, estimates, found = case.rules[0], case.estimates[0], []
    lowest = -1.0 if rule.model.limits[0] >= 0 else -math.inf
    base = _control_ends(case, 0, case.goal.minimize)
    for arm in _others(case) if arms is None else arms:
        least, most = _gap(case, rule, arm, 1)
        low, high = _in_rewards(rule, case.goal.minimize, least, most)
        difference, ratios = estimates[arm] - estimates[control], [math.nan]
        if 0 < base[0] <= base[1] < math.inf:
            ratios = [max(gap / mean, lowest) for gap, mean in product((low, high), base)]
        lift = difference / estimates[control] if estimates[control] > 0 else math.nan
        state = "better" if least > 0 else "worse" if most < 0 else UNDECIDED
        found.append(Lift(case.outcomes.arms[arm], difference, low, high, lift, min(ratios), max(ratios), state))
    return found


def rails(case: Case, arms: list[int] | None = None) -> list[Rail]:
    """An arm's `holds` all share one share of δ, since shipping it needs every one of them."""
    found = []
    for k, (guardrail, rule) in enumerate(zip(case.guardrails, case.rules[1:], strict=True), 1):
        assert case.control is not None
        estimates, unit = case.estimates[k], abs(rule.model.scale(guardrail.minimize).unit)
        margins, margin = [guardrail.size] * 2, guardrail.size
        risk = case.goal.delta / case.setup.arms
        if guardrail.relative:
            low, high = _control_ends(case, k, guardrail.minimize, min(risk, case.goal.delta / len(case.guardrails)))
            margins = [guardrail.size * end if guardrail.size else 0.0 for end in (max(low, -high, 0), max(-low, high))]
            margin, risk = guardrail.size * abs(estimates[case.control]), risk * (1 - _ON_CONTROL)
        for arm in _others(case) if arms is None else arms:
            least, most = _gap(case, rule, arm, len(case.guardrails) / (1 - _ON_CONTROL * guardrail.relative))
            holds = rule.shows(arm, case.control, -margins[0] / unit, risk)
            state = HOLDS if holds else BREACHED if most < -margins[1] / unit else UNDECIDED
            low, high = _in_rewards(rule, guardrail.minimize, least, most)
            column, name = case.outcomes.metrics[k].name, case.outcomes.arms[arm]
            limit = margin if guardrail.minimize else 0.0 - margin
            found.append(Rail(column, name, estimates[arm] - estimates[case.control], low, high, limit, state))
    return found


def _others(case: Case) -> list[int]:
    order = np.argsort(np.where(case.seen.pulls > 0, -case.seen.average, np.inf), kind="stable")
    return [arm for arm in order.tolist() if arm != case.control]


def _gap(case: Case, rule: Contrast, arm: int, metrics: float) -> tuple[float, float]:
    """In scores. These hold at once for all arms, and for so many `metrics`, with chance 1 − δ."""
    assert case.control is not None
    risk = case.goal.delta / ((case.setup.arms - 1) * metrics * (1 if rule.two_sided else 2))
    return rule.least(arm, case.control, risk), -rule.least(case.control, arm, risk)


def _in_rewards(rule: Contrast, minimize: bool, least: float, most: float) -> list[float]:
    return sorted(float(end * rule.model.scale(minimize).unit) for end in (least, most))


def _control_ends(case: Case, k: int, minimize: bool, risk: float | None = None) -> list[float]:
    rule = case.rules[k]
    (ends,) = rule.ends(np.array([case.control]), _ON_CONTROL * (risk or case.goal.delta))
    return sorted(rule.model.scale(minimize).reward(ends).tolist())
