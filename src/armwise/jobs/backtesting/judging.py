"""From a log and a target to the four estimates."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from armwise.experiment.experiment import Experiment
from armwise.jobs.backtesting import estimators, learner
from armwise.jobs.backtesting.estimators import Scale, effective_size
from armwise.jobs.backtesting.intervals import betting_interval
from armwise.jobs.backtesting.overlap import LEAST_SIZE, check_overlap
from armwise.jobs.backtesting.reward_model import predictions
from armwise.jobs.backtesting.targets import Arms, Target, uniform
from armwise.numerics.state import Floats
from armwise.results.backtest import Estimate
from armwise.results.wording import counted, quoted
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
        terms = {
            "self_normalised": estimators.self_normalised(weights, rewards),
            "doubly_robust": estimators.doubly_robust(weights, *predictions(log, target, rng)),
            "inverse_propensity": estimators.inverse_propensity(weights),
        }
        estimates = {name: scale.estimate(one, rewards, size) for name, one in terms.items()}
        estimates["replay"] = _replayed(rng.random(len(log)) * weights.max() < weights, rewards, scale)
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
    return _weighing(log, target.arms, target.mass, weights) | {
        "policy": target.name,
        "recommended": first,
        "estimates": {first: estimates[first]} | estimates,
        "logged": float(rewards.mean()),
        "guaranteed": guaranteed,
        "withheld": tuple(overlap.reasons),
        "notes": notes,
    }


def judge_learner(
    log: DecisionLog, arms: Arms, experiment: Experiment, scale: Scale, rng: np.random.Generator
) -> Fields:
    """For a policy that learns. It may try anything, so the log must support an even split."""
    even, top = uniform(log, arms), log.position == 0
    weights = even.chance / log.probability
    overlap = check_overlap(log, even, weights)
    reasons = [f"A policy that learns may try any arm, as an even split does. {r}" for r in overlap.reasons[:1]]
    rounds = np.zeros(0, int) if reasons else learner.replay(log, arms, experiment, rng)
    kept, notes = np.isin(np.flatnonzero(top), rounds), overlap.notes
    if not reasons and len(rounds) < LEAST_SIZE:
        reasons.append(
            f"The replay gave only {counted(len(rounds), 'round')}, and at least {LEAST_SIZE} are needed. It can "
            f"use about one row in {1 / log.probability.min():,.0f}, as the least logged chance is "
            f"{log.probability.min():.3g}."
        )
    if not reasons:
        notes.append(
            f"This is the average over the policy's first {counted(len(rounds), 'round')}, in one replay. Another "
            "seed gives another run, and with all of the log's traffic it would have had more rounds to learn from."
        )
    notes += [] if top.all() else ["Only the top position of each slate was replayed, and compared."]
    shares = np.bincount(log.arm[rounds], minlength=len(arms.names)) / len(rounds) if len(rounds) else None
    return _weighing(log, arms.names, shares, weights) | {
        "policy": f"the policy {quoted(experiment.policy.name)} learning from scratch",
        "recommended": "replay",
        "estimates": {"replay": _replayed(kept, log.reward[top], replace(scale, missing=overlap.missing))},
        "effective_size": float(len(rounds)),
        "logged": float(log.reward[top if top.any() else ~top].mean()),
        "guaranteed": None,
        "withheld": tuple(reasons),
        "notes": notes,
    }


def _replayed(kept: Any, rewards: Floats, scale: Scale) -> Estimate:
    """The plain average of the rows that were kept."""
    if (size := float(kept.sum())) < LEAST_SIZE:
        return Estimate(effective_size=size)
    return scale.estimate(estimators.self_normalised(kept.astype(float), rewards), rewards, size)


def _weighing(log: DecisionLog, names: list[str], shares: Floats | None, weights: Floats) -> Fields:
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
