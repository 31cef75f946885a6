"""Whether a log can speak for a target."""

from typing import NamedTuple

import numpy as np

from armwise.jobs.backtesting.estimators import effective_size
from armwise.jobs.backtesting.intervals import by_slate, likelihood_interval
from armwise.jobs.backtesting.targets import Target
from armwise.numerics.state import Floats
from armwise.results.wording import counted, listed
from armwise.tables.decision_log import DecisionLog

LEAST_SIZE = 30
MOST_MISSING = 0.02  # of the target's traffic, on which the log may be silent
MOST_THIN = 0.1  # of it, on arms that were hardly logged
_FEW, _STRETCH = 5, 10  # an arm is hardly logged with under 5 rows, if the target would show it 10 times as often
_FALSE_ALARM = 0.001


class Overlap(NamedTuple):
    reasons: list[str]  # for giving no number
    notes: list[str]
    missing: float  # the share of the target's traffic that the log does not reach


def check_overlap(log: DecisionLog, target: Target, weights: Floats) -> Overlap:
    reasons, notes, missing = list[str](), list[str](), 0.0
    if (mass := target.mass) is not None:
        names, rows = np.array(target.arms, object), np.bincount(log.arm, minlength=len(mass))
        never = (rows == 0) & (mass > 0)
        thin = (rows > 0) & (rows < _FEW) & (mass * len(log) > _STRETCH * rows)
        if (missing := float(mass[never].sum())) > 1e-9:
            said = f"The policy gives {_share(missing)} of its traffic to {listed(names[never])}"
            (reasons if missing > MOST_MISSING else notes).append(f"{said}, for which the log has no result.")
        if (stuck := 1 - mass.sum()) > 1e-6:
            missing += stuck
            said = f"In {_share(stuck)} of the rows, none of the policy's arms was eligible."
            (reasons if missing > MOST_MISSING else notes).append(said)
        if mass[thin].sum() > MOST_THIN:
            reasons.append(
                f"The policy gives {_share(mass[thin].sum())} of its traffic to {listed(names[thin])}, for which the "
                f"log has only {counted(int(rows[thin].sum()), 'result')}."
            )
    if log.slate is not None and (slates := int(log.slate[-1]) + 1) < LEAST_SIZE:
        reasons.append(
            f"The log's positions make only {counted(slates, 'slate')}, and at least {LEAST_SIZE} are needed. If that "
            "column is not a place in a slate, rename it."
        )
    if reasons:
        return Overlap(reasons, [], missing)
    mean = float(weights.mean())
    seen, empty = (by_slate(values, mean, log.slate) for values in (weights, np.zeros(len(log))))
    least, most = likelihood_interval(seen, empty.min(), seen.max(), _FALSE_ALARM)
    missing = max(missing, 1 - most)
    if most < 1 - MOST_MISSING or mean < 0.5:
        reasons.append(
            f"The log covers only about {_share(mean)} of what the policy would do (the mean weight is {mean:.3g}, "
            "where 1 is expected). The logging policy seldom or never made the other choices, some arms were not "
            "eligible, or the logged chances are wrong."
        )
    elif least > 1 + MOST_MISSING or mean > 2:
        reasons.append(
            f"The mean weight is {mean:.3g}, where 1 is expected. Either the logged chances are wrong, or rows are "
            "missing, or a few rows with tiny chances outweigh the rest."
        )
    elif not least - 1e-6 <= 1 <= most + 1e-6:
        notes.append(f"The mean weight is {mean:.4g}, which is a little too far from 1 for luck. Check the chances.")
    if 0 < (size := effective_size(weights)) < LEAST_SIZE:
        reasons.append(
            f"For this policy, the log's {counted(len(log), 'row')} would count as only {size:.1f}, and at least "
            f"{LEAST_SIZE} are needed."
        )
    if missing > 1e-6:
        notes.append(f"The ranges allow any reward on the {_share(missing)} of traffic that the log does not reach.")
    return Overlap(reasons, [] if reasons else notes, missing)


def _share(value: float) -> str:
    return f"{100 * value:.3g}%"
