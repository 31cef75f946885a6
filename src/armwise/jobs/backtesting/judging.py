"""From a log and a target to the four estimates."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from armwise.jobs.backtesting import estimators
from armwise.jobs.backtesting.estimators import Scale, effective_size
from armwise.jobs.backtesting.grouping import alike
from armwise.jobs.backtesting.intervals import betting_interval
from armwise.jobs.backtesting.overlap import LEAST_SIZE, check_overlap
from armwise.jobs.backtesting.reward_model import predictions
from armwise.jobs.backtesting.targets import Target
from armwise.numerics.state import Floats
from armwise.results.backtest import Estimate
from armwise.results.wording import counted
from armwise.tables.decision_log import DecisionLog

Fields = dict[str, Any]  # of a `Backtest`

METHODS = ("self_normalised", "doubly_robust", "inverse_propensity", "replay")


def judge(log: DecisionLog, target: Target, scale: Scale, bounded: bool, rng: np.random.Generator) -> Fields:
    """For a target that stays as it is."""
    weights, rewards = target.chance / log.probability, log.reward
    overlap, size = check_overlap(log, target, weights), effective_size(weights)
    estimates, guaranteed = dict.fromkeys(METHODS, Estimate(effective_size=size)), None
    notes, scale = overlap.notes, replace(scale, missing=overlap.missing, slate=log.slate)
    first = "doubly_robust" if log.contexts.shape[1] else "self_normalised"
    if not overlap.reasons:
        predicted, kept = predictions(log, target, rng), rng.random(len(log)) * weights.max() < weights
        if log.slate is None:
            scale = replace(scale, alike=alike(weights, rewards, *predicted, kept))
        terms = {
            "self_normalised": estimators.self_normalised(weights, rewards),
            "doubly_robust": estimators.doubly_robust(weights, *predicted),
            "inverse_propensity": estimators.inverse_propensity(weights),
        }
        estimates = {name: scale.estimate(one, rewards, size) for name, one in terms.items()}
        estimates["replay"] = replayed(kept, rewards, scale)
        if math.isnan(estimates["replay"].value):
            kept = counted(int(estimates["replay"].effective_size), "row")
            notes.append(f"Replay kept only {kept}, which is too few for a number.")
        pull = weights.max() / weights.sum()
        if (
            6 * pull * (scale.high - scale.low) > estimates[first].high - estimates[first].low > 0
            and weights.max() > 10
        ):
            notes.append(
                f"The ranges are wide mainly because some of the policy's choices were seldom made: a single row "
                f"carries {pull:.1%} of the weight, and such choices might pay far better or worse than has been seen."
            )
        if bounded:
            ends = betting_interval(
                weights, (rewards - scale.low) / (scale.high - scale.low), log.position, scale.delta
            )
            guaranteed = tuple(scale.low + end * (scale.high - scale.low) for end in sorted(ends))
    return weighing(log, target.arms, target.mass, weights) | {
        "policy": target.name,
        "recommended": first,
        "estimates": {first: estimates[first]} | estimates,
        "logged": float(rewards.mean()),
        "guaranteed": guaranteed,
        "withheld": tuple(overlap.reasons),
        "notes": notes,
    }


def replayed(kept: Any, rewards: Floats, scale: Scale) -> Estimate:
    """The plain average of the rows that were kept."""
    if (size := float(kept.sum())) < LEAST_SIZE:
        return Estimate(effective_size=size)
    return scale.estimate(estimators.self_normalised(kept.astype(float), rewards), rewards, size)


def weighing(log: DecisionLog, names: list[str], shares: Floats | None, weights: Floats) -> Fields:
    """The fields on the weights, and the table of arms, given the target's `shares` of them."""
    rows, totals = (np.bincount(log.arm, values, len(names)) for values in (None, log.reward))
    arms = {
        "arm": np.array(names, object),
        "rows": rows,
        "logged_share": rows / len(log),
        "policy_share": np.full(len(names), np.nan) if shares is None else shares,
        "average": totals / np.where(rows, rows, np.nan),
    }
    order = np.lexsort((-rows, -np.nan_to_num(arms["policy_share"]).round(9)))
    return {
        "effective_size": effective_size(weights),
        "mean_weight": float(weights.mean()),
        "largest_weight": float(weights.max()),
        "_arms": {name: values[order] for name, values in arms.items()},
    }
