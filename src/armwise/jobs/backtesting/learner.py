"""Replay a policy that learns as it goes (Li, Chu, Langford and Wang), with rejection sampling.

A row is kept with chance (least logged chance) / (its own), which leaves every arm equally likely. The policy hears a
kept row only if it chose that row's arm, so it meets what it would have met live, in fewer rounds.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from armwise.errors import ArmwiseError
from armwise.experiment.experiment import Experiment
from armwise.goals.earn import Earn
from armwise.jobs.backtesting.estimators import Scale
from armwise.jobs.backtesting.judging import Fields, replayed, weighing
from armwise.jobs.backtesting.overlap import LEAST_SIZE, check_overlap
from armwise.jobs.backtesting.targets import Arms, offered, records, uniform
from armwise.models.bernoulli import Bernoulli
from armwise.models.bounded import Bounded
from armwise.models.gaussian import Gaussian
from armwise.models.linear import Linear, Logistic
from armwise.models.model import Model
from armwise.numerics.state import Ints
from armwise.results.wording import counted, quoted
from armwise.tables.decision_log import DecisionLog


def judge_learner(
    log: DecisionLog, arms: Arms, experiment: Experiment, scale: Scale, rng: np.random.Generator
) -> Fields:
    """For a policy that learns. It may try anything, so the log must support an even split."""
    even, top = uniform(log, arms), log.position == 0
    weights = even.chance / log.probability
    overlap = check_overlap(log, even, weights)
    reasons = [f"A policy that learns may try any arm, as an even split does. {r}" for r in overlap.reasons[:1]]
    rounds = np.zeros(0, int) if reasons else _rounds(log, arms, experiment, rng)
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
    return weighing(log, arms.names, shares, weights) | {
        "policy": f"the policy {quoted(experiment.policy.name)} learning from scratch",
        "recommended": "replay",
        "estimates": {"replay": replayed(kept, log.reward[top], replace(scale, missing=overlap.missing))},
        "effective_size": float(len(rounds)),
        "logged": float(log.reward[top if top.any() else ~top].mean()),
        "guaranteed": None,
        "withheld": tuple(reasons),
        "notes": notes,
    }


def begin(log: DecisionLog, arms: Arms, policy: Any, model: Model, minimize: bool, seed: int) -> Experiment:
    """A fresh experiment, whose horizon is the number of rounds that the replay can expect."""
    top = log.probability[log.position == 0]
    goal = Earn(horizon=max(round(len(top) * top.min(initial=1)), 1), minimize=minimize)
    offered(log, arms)  # which numbers arms that were eligible and never shown
    if len(arms.names) < 2:
        raise ArmwiseError(f"{log.label} names only one arm, so a policy has nothing to learn. Give a fuller log.")
    try:
        return Experiment(range(len(arms.names)), goal=goal, model=model, policy=policy, seed=seed)
    except ArmwiseError as error:
        if "does not use contexts" not in str(error):
            raise
        raise ArmwiseError(f"{error} To replay it without them, pass context=[].") from None


def default_model(log: DecisionLog, scale: Scale, bounded: bool) -> Model:
    if log.contexts.shape[1]:
        return Logistic() if log.binary else Linear()
    return Bernoulli() if log.binary else Bounded(scale.low, scale.high) if bounded else Gaussian()


def _rounds(log: DecisionLog, arms: Arms, experiment: Experiment, rng: np.random.Generator) -> Ints:
    """The rows that became the policy's rounds. Of slates it sees the top position."""
    rows = np.flatnonzero(log.position == 0)
    if "time" in log.extras:
        rows = rows[np.argsort(log.extras["time"].to_numpy()[rows], kind="stable")]
    rows = rows[rng.random(len(rows)) * log.probability[rows] < log.probability[rows].min(initial=1)]
    offers, varies = offered(log, arms), log.contexts.shape[1] > 0 or log.offers is not None
    cases = zip(rows.tolist(), log.arm[rows].tolist(), records(log.contexts.iloc[rows]), strict=True)
    rounds, decision = [], None
    for row, arm, context in cases:
        if decision is None:
            decision = experiment.ask(context=context or None, eligible=offers[log.offer[row]])
        if decision.arm == arm:
            experiment.tell(decision.id, log.reward[row])
            rounds.append(row)
            decision = None
        elif varies:  # otherwise the choice stands until its arm comes up
            experiment.cancel(decision.id)
            decision = None
    return np.array(rounds, int)
