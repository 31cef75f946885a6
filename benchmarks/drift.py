"""Errors and samples when all rates move together. Run: python benchmarks/drift.py"""

import numpy as np
from report import SEED, mean, outcome, ratio, show

import armwise as aw
from armwise.problems import Drift, bernoulli

RUNS = 1000
# Rates, the size of the swing, and its length in asks, which is about that of a run.
PROBLEMS = [
    ((0.4, 0.43, 0.45, 0.5), 0.3, 5000),
    ((0.18, 0.19, 0.2, 0.21, 0.3), 0.15, 2000),
    ((0.05, 0.06), 0.04, 15_000),
]


def drifts(swing, length):
    return {
        "rises": Drift([-swing, swing], length),
        "falls": Drift([swing, -swing], length),
        "cycles": Drift([0, swing, 0, -swing, 0], length // 4, repeat=True),
    }


def average_shift(drift, lengths):
    """The shift averaged over every ask that runs of these lengths made."""
    steps = np.arange(lengths.max())
    knots = np.linspace(0, drift.over, len(drift.shifts))
    shifts = np.interp(steps % drift.over if drift.repeat else steps, knots, drift.shifts)
    return shifts.cumsum()[lengths - 1].sum() / lengths.sum()


def samples():
    for means, swing, length in PROBLEMS:
        for name, drift in drifts(swing, length).items():
            moving = aw.simulate(bernoulli(means, drift=drift), runs=RUNS, seed=SEED)["auto"]
            shift = average_shift(drift, moving.samples)
            steady = aw.simulate(bernoulli(np.add(means, shift)), runs=RUNS, seed=SEED)["auto"]
            yield {
                "rates": f"{means} ± {swing}",
                "drift": name,
                **outcome(moving),
                "average shift": f"{shift:+.3f}",
                "steady": mean(steady.samples),
                "ratio": ratio(moving.samples, steady.samples),
            }


def near_ties():
    for name, drift in drifts(0.4, 2000).items():
        problem, policies = bernoulli([0.499, 0.5], drift=drift), ["betting", "rounds"]
        for policy, runs in aw.simulate(problem, policies=policies, runs=RUNS, budget=20_000, seed=SEED).items():
            yield {"drift": name, "policy": policy, **outcome(runs)}


if __name__ == "__main__":
    show("Samples beside the steady problem, δ = 0.05", samples())
    show("A near tie, (0.499, 0.5) ± 0.4, capped at 20,000 samples, δ = 0.05", near_ties())
