"""How often a verdict is wrong on near ties, ε-chains, noisy scorers and delays. Run: python benchmarks/errors.py"""

import numpy as np
from report import SEED, outcome, show

import armwise as aw
from armwise.problems import bernoulli, gaussian, table

POLICIES = ("betting", "rounds", "top-two")  # one for each evidence rule


def measure(case, problem, policies=POLICIES, runs=1000, budget=20_000, **options):
    for policy, found in aw.simulate(
        problem, policies=policies, runs=runs, budget=budget, seed=SEED, **options
    ).items():
        yield {"case": case, "policy": policy, "cap": budget, **outcome(found)}


def near_ties():
    yield from measure("0.4999, 0.5", bernoulli([0.4999, 0.5]))
    yield from measure("0.48, 0.5", bernoulli([0.48, 0.5]), POLICIES[:2], budget=1_000_000)
    yield from measure("0.0099, 0.01", bernoulli([0.0099, 0.01]), POLICIES[:2])
    yield from measure("nine at 0.45, one at 0.5", bernoulli([0.45] * 9 + [0.5]), POLICIES[:2], budget=1_000_000)
    yield from measure("Gaussian 0, 0.001; known σ = 1", gaussian([0, 0.001]), ["rounds"])


def chains():
    goal = aw.Best(epsilon=0.05)
    cases = {
        "six arms 0.03 apart, up to 0.5": 0.5 - 0.03 * np.arange(6)[::-1],
        "ten arms 0.0126 apart, up to 0.5": 0.5 - 0.0126 * np.arange(10)[::-1],
        "five at 0.449, one at 0.5": [0.449] * 5 + [0.5],
    }
    for case, means in cases.items():
        yield from measure(case, bernoulli(means), runs=500, budget=1_000_000, goal=goal)


def noisy_scorers():
    """An example's difficulty is shared by the arms, and each score is a coin flip with the resulting chance."""
    for means, examples in [((0.70, 0.72), 500), ((0.70, 0.72), 20_000), ((0.719, 0.72), 20_000)]:
        chances = np.add.outer(means, np.linspace(-0.25, 0.25, examples))
        case = f"{means[0]}, {means[1]}; {examples:,} examples"
        yield from measure(case, table(chances, noisy=True), ["rounds"], budget=chances.size)


def delays():
    for case, delay in {
        "ones at once, zeros 1,000 late": (0, 1000),
        "zeros at once, ones 1,000 late": (1000, 0),
    }.items():
        yield from measure(f"0.199, 0.2; {case}", bernoulli([0.199, 0.2]), runs=500, delay=delay)
        yield from measure(
            f"0.17, 0.17, 0.2; {case}", bernoulli([0.17, 0.17, 0.2]), ["betting"], 500, 10**6, delay=delay
        )


if __name__ == "__main__":
    show("Near ties, δ = 0.05", near_ties())
    show("ε-chains, ε = 0.05, δ = 0.05", chains())
    show("Noisy scorers on shared examples, δ = 0.05", noisy_scorers())
    show("Delays that depend on the outcome, δ = 0.05", delays())
