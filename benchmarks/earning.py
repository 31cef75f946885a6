"""Earning beside published figures. Run: python benchmarks/earning.py [tables] [gittins] [auto] [information]"""

import math
import sys

import numpy as np
from report import SEED, mean, show, standard_error
from scipy import special

import armwise as aw

PROBLEMS = {"Bernoulli": aw.problems.bernoulli(arms=10), "Gaussian": aw.problems.gaussian(arms=10)}
# Mean regret and its standard error, from Tables 1 and 2 of the July 2014 draft of Russo and Van Roy's "Learning to
# Optimize via Information-Directed Sampling". It plots variance IDS on top of IDS for Bernoulli arms.
PUBLISHED = {
    "Bernoulli": {
        "ids": (18.16, 0.55),
        "variance-ids": (18.16, 0.55),
        "thompson": (28.50, 0.46),
        "bayes-ucb": (23.09, 0.43),
        "ucb1": (131.3, 0.61),
        "ucb-tuned": (36.08, 0.33),
        "moss": (46.59, 0.32),
        "knowledge-gradient": (51.60, 2.18),
    },
    "Gaussian": {
        "variance-ids": (53.66, 1.66),
        "thompson": (66.84, 0.97),
        "bayes-ucb": (62.27, 0.97),
        "gp-ucb": (155.95, 1.21),
        "tuned gp-ucb": (52.71, 1.59),
        "knowledge-gradient": (57.53, 3.44),
    },
}
# (a, b, discount), as in the tests of GittinsIndices.jl and of the R package gittins.
GITTINS = {
    (1, 1, 0.9): 0.7029,
    (2, 1, 0.9): 0.8001,
    (3, 1, 0.9): 0.8452,
    (1, 2, 0.9): 0.5001,
    (2, 2, 0.9): 0.6346,
    (1, 3, 0.9): 0.3796,
    (3, 2, 0.8): 0.67144,
}


def regret(kind, name, runs):
    policy = aw.policies.GPUCB(tuned=0.9) if name == "tuned gp-ucb" else name
    return aw.simulate(PROBLEMS[kind], goal=aw.Earn(1000), policies={name: policy}, runs=runs, seed=SEED)[name].regret


def tables():
    """Regret on 10 arms over 1,000 rounds, in 1,000 runs"""
    for kind, figures in PUBLISHED.items():
        for name, (published, error) in figures.items():
            found = regret(kind, name, 1000)
            difference = (found.mean() - published) / math.hypot(error, standard_error(found))
            yield {
                "arms": kind,
                "policy": name,
                "regret": mean(found, 1),
                "published": f"{published:.1f} ± {error:.1f}",
                "difference in combined standard errors": f"{difference:+.1f}",
            }


def gittins():
    """Gittins indices of Beta(a, b)"""
    for (a, b, discount), known in GITTINS.items():
        index = aw.policies.Gittins(discount).beta_index(a, b)
        yield {"a": a, "b": b, "discount": discount, "index": f"{index:.5f}", "known": known}


def auto():
    """The default policy on 10 arms over 1,000 rounds"""
    for kind, runs in (("Bernoulli", 40_000), ("Gaussian", 20_000)):
        yield {"arms": kind, "runs": runs, "regret": mean(regret(kind, "auto", runs), 2)}


def sampled_gain(trials, ones, rng):
    """The mutual information between each arm's next reward and the best arm, by brute force."""
    theta = rng.beta(1 + ones, 1 + trials - ones, (200_000, len(ones)))
    best, average = theta.argmax(1), theta.mean(0)
    given = np.array([theta[best == arm].mean(0) for arm in np.unique(best)])
    chance = np.unique(best, return_counts=True)[1] / len(best)
    return chance @ (special.rel_entr(given, average) + special.rel_entr(1 - given, 1 - average))


def information(runs=10, steps=200):
    """The information ratio of IDS on Bernoulli arms, and the largest gain over a Monte Carlo estimate at round 20"""
    rng = np.random.default_rng(SEED)
    for arms in (2, 10, 30):
        ratios, agreement = [], []
        for run in range(runs):
            experiment = aw.Experiment(range(arms), goal=aw.Earn(), model=aw.Bernoulli(), policy="ids", seed=SEED + run)
            rates, trials, ones = rng.random(arms), np.zeros(arms), np.zeros(arms)
            for step in range(steps):
                ratios.append((found := experiment.information()).ratio)
                if step == 20:
                    agreement.append(found.table()["gain"].max() / sampled_gain(trials, ones, rng).max())
                decision = experiment.ask()
                experiment.tell(decision.id, reward := rng.random() < rates[decision.arm])
                trials[decision.arm] += 1
                ones[decision.arm] += reward
        largest = {"largest ratio": f"{max(ratios):.3f}", "bound": arms / 2}
        yield {"arms": arms, "steps": len(ratios), **largest, "gain / Monte Carlo": mean(agreement, 3)}


if __name__ == "__main__":
    for table in (tables, gittins, auto, information):
        if table.__name__ in sys.argv[1:] or not sys.argv[1:]:
            show(table.__doc__, table())
