"""Checks of how the traffic was split."""

import math
from datetime import UTC, datetime

import numpy as np

from armwise.analysis.chances import lowest, steady, whole_hours
from armwise.analysis.design import Design, blocks_of
from armwise.evidence.exports.contrast import Contrast, Totals
from armwise.numerics.special import chi_square_tail, ndtr
from armwise.numerics.state import Floats
from armwise.results.health import FAILED, OK, WARNING, Check
from armwise.results.wording import quoted
from armwise.tables.outcomes import DAY, Outcomes

ALARM = 1e-3  # the chance of a false alarm from one look at one check
BY_SEGMENT = "split by segment"
_STRETCHES = 30


def against_plan(outcomes: Outcomes, design: Design, floored: bool) -> Check | None:
    """`floored` says that a rule counts on a floor under logged chances."""
    counts, cells = outcomes.counts.sum(axis=0), outcomes.metrics[0].cells
    if cells.weighted is not None:
        return (_left_out(outcomes, cells.weighted) if floored else None) or _against_log(outcomes, cells.weighted)
    shares = np.full(len(counts), 1 / len(counts)) if design.split is None else design.split
    misfit = (counts - counts.sum() * shares) ** 2 / (counts.sum() * shares)
    fits = chi_square_tail(len(counts) - 1, misfit.sum()) >= ALARM
    arm = int(misfit.argmax())
    found = (
        f"{quoted(outcomes.arms[arm])} has {counts[arm]:,.0f} of {counts.sum():,.0f} ({counts[arm] / counts.sum():.1%})"
    )
    if design.split is not None and fits:
        return Check("split", OK, "The traffic matches the planned split.")
    if design.split is not None:
        cause = "Chance does not explain that, so units were lost or assigned unfairly. Find out why."
        return Check("split", FAILED, f"The split differs from the plan: {found}, not {shares[arm]:.1%}. {cause}")
    if not fits and np.abs(counts / counts.mean() - 1).max() < 0.15:
        return Check("split", WARNING, f"The split is not quite even: {found}. If it was meant to be, units were lost.")
    if not fits and outcomes.times is None:
        risk = "If it changed while the rates moved, a worse arm can look better. Give time= to rule that out."
        return Check("split", WARNING, f"The split is uneven: {found}. {risk}")
    return None


def _left_out(outcomes: Outcomes, weighted: Floats) -> Check | None:
    """If an arm's chance is always at least f, its Σ 1/p over n rows is t short of n with chance exp(−t²f / 2n)."""
    hours = ~whole_hours(outcomes)
    rows = max(outcomes.counts[hours].sum(), 1)
    short = np.maximum(outcomes.counts[hours].sum() - weighted[0, hours].sum(axis=0), 0)
    surprise = short**2 * lowest(outcomes) / (2 * rows)
    if surprise.max() < math.log(len(short) / ALARM):
        return None
    found = f"{quoted(outcomes.arms[int(surprise.argmax())])} has fewer rows than its probabilities call for"
    advice = "Keep the rows that could have had any arm or, if it began late or paused, give time= and no probability=."
    return Check("split", FAILED, f"{found}, as if some rows could not get it. {advice}")


def _against_log(outcomes: Outcomes, weighted: Floats) -> Check:
    """Each arm's Σ 1/p is about the number of rows for which it had a chance, and so is not far above all rows."""
    rows, weight, noise = outcomes.counts.sum(), weighted[0].sum(axis=0), weighted[2].sum(axis=0)
    excess = (weight - rows) / np.sqrt(np.maximum(noise - weight, 1))
    if ndtr(-excess.max()) * len(excess) < ALARM / 10:
        arm = quoted(outcomes.arms[int(excess.argmax())])
        return Check("split", FAILED, f"{arm} has more rows than its probabilities allow. Check that column.")
    return Check("split", OK, "No arm has more rows than its probabilities allow.")


def shift(outcomes: Outcomes) -> str | None:
    """How the arms' shares changed over time, if they did by more than chance."""
    if outcomes.times is None:
        return None
    blocks = blocks_of(outcomes)
    before = np.cumsum(rows := np.add.reduceat(outcomes.counts.sum(axis=1), blocks)) - rows
    stretch = max(rows.sum() / _STRETCHES, 20 * len(outcomes.arms))
    starts = blocks[np.unique(before // stretch, return_index=True)[1]]
    counts = np.add.reduceat(outcomes.counts, starts)
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
    misfit = (counts - expected) ** 2 / np.maximum(expected, 1)
    if len(starts) < 2 or chi_square_tail((len(starts) - 1) * (len(outcomes.arms) - 1), misfit.sum()) >= ALARM:
        return None
    arm = int(misfit.sum(axis=0).argmax())
    shares = counts[:, arm] / counts.sum(axis=1)
    early, late = sorted((int(shares.argmin()), int(shares.argmax())))
    ends = (f"{shares[k]:.0%} around {_day(outcomes.times[starts[k]])}" for k in (early, late))
    return f"The split changed over time: {quoted(outcomes.arms[arm])} had {' and '.join(ends)}."


def _day(time: float) -> str:
    return f"period {math.floor(time / DAY)}" if abs(time) < 1e8 else f"{datetime.fromtimestamp(time, UTC):%Y-%m-%d}"


def over_time(outcomes: Outcomes, design: Design, rule: Contrast, paired: bool) -> Check | None:
    """`paired` says that the question is settled by comparing pairs of arms, which can be done within periods."""
    change, uneven = shift(outcomes), outcomes.chances is not None and not steady(outcomes.chances).all()
    varied = outcomes.chances is not None and not steady(_overall(outcomes.chances)).all()
    if (change or varied) and (isinstance(rule, Totals) or not paired):
        cause = "This question or model pools all rows, which could reverse the truth. Analyse one split at a time."
        return Check("split over time", FAILED, f"{change or 'The probabilities differ between rows.'} {cause}")
    if uneven and not rule.model.bounded:
        advice = "For rewards without bounds they must be fixed within each hour. Give time=, or state bounds."
        return Check("split over time", FAILED, f"The probabilities differ between rows. {advice}")
    if design.split is None and (alone := _alone(outcomes, design)) is not None:
        advice = "Check that time= is when units were assigned. Arms that ran at different times cannot be compared."
        return Check("split over time", FAILED, f"{quoted(alone)} hardly shares a period with another arm. {advice}")
    if change and design.split is not None:
        advice = "That contradicts the stated split. Leave split= out, and arms are compared within periods."
        return Check("split over time", FAILED, f"{change} {advice}")
    if change:
        return Check("split over time", WARNING, f"{change} The comparisons and the averages are corrected for that.")
    return None if outcomes.times is None else Check("split over time", OK, "The split was steady over time.")


def _alone(outcomes: Outcomes, design: Design) -> str | None:
    """An arm with plenty of rows, next to none of which a comparison within periods can use."""
    if not design.by_period(outcomes) or np.count_nonzero(outcomes.counts.sum(axis=0) >= 50) < 2:
        return None
    counts = np.add.reduceat(outcomes.counts, blocks_of(outcomes))
    shared = counts[np.count_nonzero(counts, axis=1) > 1].sum(axis=0)
    alone = np.flatnonzero((counts.sum(axis=0) >= 50) & (shared < 10))
    return outcomes.arms[alone[0]] if len(alone) else None


def over_segments(outcomes: Outcomes, design: Design) -> Check | None:
    """Whether arms met different segments, by more than their shares in each period explain."""
    if len(outcomes.segments) < 2 or outcomes.chances is not None:
        return None
    shares, parts = outcomes.counts / outcomes.counts.sum(axis=1, keepdims=True), outcomes.segments.values()
    counts, expected = np.array([part.counts.sum(axis=0) for part in parts]), []
    for part in parts:
        hours = [0] if outcomes.times is None or part.times is None else np.searchsorted(outcomes.times, part.times)
        expected.append(part.counts.sum(axis=1) @ shares[hours])
    misfit = (counts - expected) ** 2 / np.maximum(expected, 1)
    if chi_square_tail((len(counts) - 1) * (len(outcomes.arms) - 1), misfit.sum()) >= ALARM:
        return None
    arm, names = int(misfit.sum(axis=0).argmax()), list(outcomes.segments)
    met = counts[:, arm] / counts.sum(axis=1)
    ends = " and ".join(f"{met[k]:.0%} of {quoted(names[k])}" for k in (int(met.argmin()), int(met.argmax())))
    found = f"The split differs between segments: {quoted(outcomes.arms[arm])} has {ends}."
    if design.split is not None:
        return Check(BY_SEGMENT, WARNING, f"{found} If an arm can change a unit's segment, only the whole is fair.")
    advice = "Adding them up could reverse the truth. Read each segment's verdict, or give probability=."
    return Check(BY_SEGMENT, FAILED, f"{found} {advice}")


def _overall(chances: Floats) -> Floats:
    return np.array([np.fmin.reduce(chances[0], keepdims=True), np.fmax.reduce(chances[1], keepdims=True)])
