"""How often `Gaussian()` is wrong on rewards that are far from Gaussian. Run: python benchmarks/unknown_noise.py"""

import numpy as np
import pandas as pd
from report import SEED, data_file, outcome, share, show
from scipy.special import ndtri

import armwise as aw


def measure(problem, runs, budget, delta=0.05):
    """The first arm is a best one. Naming another is counted even in a tie, which is stricter than the guarantee."""
    goal = aw.Best(delta=delta)
    found = aw.simulate(problem, goal=goal, model=aw.Gaussian(), runs=runs, budget=budget, seed=SEED)["auto"]
    return {"δ": delta, "cap": budget, **outcome(found), "wrong": share(found.decided & (found.answer != 0))}


def hillstrom():
    if not (path := data_file("hillstrom/hillstrom.csv")):
        return
    customers = pd.read_csv(path)
    counts = pd.crosstab(customers["treatment"], customers["spend"])
    spend = counts.columns.to_numpy()
    mens, womens, control = counts.loc[["Mens E-Mail", "Womens E-Mail", "No E-Mail"]].to_numpy()

    def thinned(arm, target):
        """The arm's own purchases, made as frequent as gives the target mean."""
        chances = arm * (spend > 0) * target / (arm @ spend)
        return np.where(spend > 0, chances, 1 - chances.sum())

    best = np.average(spend, weights=mens)
    cases = {
        "two equal arms": ([mens, mens], 100_000),
        "2% fewer purchases": ([mens, thinned(mens, 0.98 * best)], 100_000),
        "2% lower, with smaller, more frequent purchases": ([mens, thinned(mens * (spend < 50), 0.98 * best)], 100_000),
        "the three real arms": ([mens, womens, control], 10_000_000),
    }
    for case, (weights, budget) in cases.items():
        yield {"case": case, **measure(aw.problems.discrete(spend, weights), 500, budget)}


def lognormal(points=100_000):
    """Each law is stood in for by its quantiles. The tight arm's standard deviation is 1% of the other's mean."""
    normal = ndtri((np.arange(points) + 0.5) / points)
    skewed = np.exp(1.5 * normal)
    tight = skewed.mean() * (0.95 + 0.01 * normal)
    problem = aw.problems.discrete(np.r_[skewed, tight], np.repeat(np.eye(2), points, axis=1))
    for delta in (0.05, 0.01):
        yield measure(problem, 4000, 10_000, delta)


if __name__ == "__main__":
    show("Hillstrom's spend, resampled", hillstrom())
    show("Lognormal (σ = 1.5) against a tight arm 5% lower", lognormal())
