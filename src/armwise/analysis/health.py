"""Checks of an export's rows, in plain words."""

from collections.abc import Iterator

import numpy as np

from armwise.models.belief import Belief
from armwise.results.health import FAILED, OK, WARNING, Check, lookalikes
from armwise.results.wording import counted, listed, quoted
from armwise.tables.outcomes import NO_NAME, Metric, Outcomes

_MOST_CROSSED = 0.01  # the share of units in two arms that can be left out
_FEWEST = 10
_COMBINED = {"mean": "average", "sum": "sum", "max": "greatest"}


def checks(outcomes: Outcomes, belief: Belief) -> Iterator[Check]:
    yield from _units(outcomes)
    yield from (Check("names", WARNING, message) for message in lookalikes(outcomes.arms))
    if outcomes.totals:
        yield from _totals(outcomes)
    if outcomes.likely_count is not None:
        advice = "If the rows are totals, name it with count=, and give their sums as the reward."
        yield Check("totals", WARNING, f"Each row counts once, whatever {quoted(outcomes.likely_count)} says. {advice}")
    for metric in outcomes.metrics:
        yield from _outliers(outcomes, metric)
        if metric.model.binary and not metric.cells.pooled().averages[0, outcomes.counts.any(axis=0)].any():
            risk = "It is read as a rate. If it is an amount, such as revenue, nothing here says how large it can be."
            yield Check("values", WARNING, f"Every value of {quoted(metric.name)} is 0. {risk}")
    yield _amount(outcomes, belief)


def _units(outcomes: Outcomes) -> Iterator[Check]:
    if (units := outcomes.units) is None:
        return
    if units.crossed:
        many = units.crossed > _MOST_CROSSED * outcomes.counts.sum()
        fate = "That is too many to leave out fairly. Fix the assignment." if many else "They are left out."
        found = f"{counted(units.crossed, 'unit')} of {units.column!r} saw more than one arm."
        yield Check("units", FAILED if many else WARNING, f"{found} {fate}")
    if units.repeated:
        found = f"{counted(units.repeated, 'unit')} of {units.column!r} had more than one row."
        yield Check("units", WARNING, f"{found} Each counts once, with the {_COMBINED[units.rule]} of its rows.")
    if not (units.crossed or units.repeated):
        yield Check("units", OK, "Each unit has one row, in one arm.")


def _totals(outcomes: Outcomes) -> Iterator[Check]:
    sums = outcomes.metrics[0].cells.sums[:2]
    counts, totals = np.diff(sums, axis=1)
    if len(counts) > 1 and (counts > 0).all() and (totals >= 0).all():
        found = "Every count and total rises in every period, as running totals do."
        advice = "If they are, give each period's own figures, or only the latest row of each arm."
        yield Check("totals", FAILED if len(counts) > 3 else WARNING, f"{found} {advice}")
    whole = sums.sum(axis=1)
    halves = np.flatnonzero(np.isclose(2 * whole, whole.sum(axis=1, keepdims=True), rtol=1e-9, atol=0).all(axis=0))
    if len(halves) == 1 and len(outcomes.arms) > 2 and whole[1].any():
        arm = quoted(outcomes.arms[halves[0]])
        yield Check("totals", FAILED, f"{arm} is exactly the sum of all the others. Remove that row of grand totals.")
    if NO_NAME in outcomes.arms:
        yield Check("names", WARNING, f"Rows with no arm are counted together, as {NO_NAME!r}.")


def _outliers(outcomes: Outcomes, metric: Metric) -> Iterator[Check]:
    whole = metric.cells.pooled()
    counts, averages = whole.counts[0], whole.averages[0]
    for outlier in metric.outliers:
        arm, without = outcomes.arms.index(outlier.arm), averages.copy()
        without[arm] += (averages[arm] - outlier.value) / (counts[arm] - 1)
        reorders = ((averages[arm] > averages) != (without[arm] > without)).any()
        yield Check(
            "outliers",
            WARNING,
            f"{quoted(outlier.arm)} has an outlier in {metric.name!r}: {outlier.value:,.10g} ({outlier.place}), where "
            f"the next is {outlier.following:,.10g}. Without it the average is {without[arm]:,.5g}, not "
            f"{averages[arm]:,.5g}{', and the order of the arms changes' * bool(reorders)}. It is kept.",
        )
    if metric is outcomes.metrics[0] and not (metric.outliers or metric.model.binary or outcomes.totals):
        yield Check("outliers", OK, "No single value carries the result.")


def _amount(outcomes: Outcomes, belief: Belief) -> Check:
    arms = np.array(outcomes.arms, object)
    if len(sparse := arms[belief.pulls < _FEWEST]):
        return Check("amount", WARNING, f"There is too little data on {listed(sparse, 3)}: under {_FEWEST} results.")
    if len(untrusted := arms[[not belief.trusts(arm) for arm in range(len(arms))]]):
        found = f"There is too little data on {listed(untrusted, 3)} for rewards so skewed or so constant."
        return Check("amount", WARNING, f"{found} Wait, or cap the rewards and state their bounds.")
    return Check("amount", OK, "Every arm has enough data to be compared.")
