"""The default policy beside Thompson sampling, on varied problems. Run: python benchmarks/earning_auto.py"""

import numpy as np
from report import SEED, mean, ratio, show, standard_error

import armwise as aw

bernoulli, gaussian = aw.problems.bernoulli, aw.problems.gaussian
STEPS = 3_000_000  # for each policy on each problem, within the limits on runs below


def rare(arms):
    return bernoulli(np.linspace(0.01, 0.03, arms))


# The list was fixed before any result was seen. A row is a name, a problem, a horizon, and options for `simulate`.
PROBLEMS = [
    ("2 uniform rates", bernoulli(arms=2), 100, {}),
    ("2 uniform rates", bernoulli(arms=2), 10_000, {}),
    ("5 uniform rates", bernoulli(arms=5), 100, {}),
    ("10 uniform rates", bernoulli(arms=10), 100_000, {}),
    ("50 uniform rates", bernoulli(arms=50), 1000, {}),
    ("200 uniform rates", bernoulli(arms=200), 10_000, {}),
    ("2 rates from 1% to 3%", rare(2), 10_000, {}),
    ("5 rates from 1% to 3%", rare(5), 1000, {}),
    ("10 rates from 1% to 3%", rare(10), 100_000, {}),
    ("50 rates from 1% to 3%", rare(50), 100_000, {"runs": 8}),
    ("200 rates from 1% to 3%", rare(200), 100_000, {"runs": 4}),
    ("3 rates from 1% to 3%", rare(3), 1_000_000, {}),
    ("0.3, 0.2, 0.1", bernoulli([0.3, 0.2, 0.1]), 10_000, {}),
    ("0.9, 0.8", bernoulli([0.9, 0.8]), 1000, {}),
    ("0.5 and nine of 0.4", bernoulli([0.5] + [0.4] * 9), 10_000, {}),
    ("0.5, 0.49", bernoulli([0.5, 0.49]), 1_000_000, {}),
    ("10 uniform rates, delay 50", bernoulli(arms=10), 1000, {"delay": 50}),
    ("10 uniform rates, batches of 100", bernoulli(arms=10), 10_000, {"batch": 100}),
    ("5 rates from 1% to 3%, delay 1,000", rare(5), 50_000, {"delay": 1000}),
    ("5 rates from 1% to 3%, zeros 1,000 late", rare(5), 50_000, {"delay": (0, 1000)}),
    ("2 normal means", gaussian(arms=2), 100, {}),
    ("100 normal means", gaussian(arms=100), 10_000, {}),
    ("Gaussian 0, 0.1, ..., 0.4", gaussian(np.arange(5) / 10), 100_000, {}),
    ("10 normal means, delay 100", gaussian(arms=10), 5000, {"delay": 100}),
]


def compare(pairs):
    for name, problem, horizon, options in PROBLEMS:
        runs = int(np.clip(STEPS // horizon, 10, 4000))
        common = {"budget": horizon, "runs": runs, "seed": SEED, **options}
        endless = aw.simulate(problem, goal=aw.Earn(), policies=["auto", "thompson"], **common)
        told, thompson = aw.simulate(problem, goal=aw.Earn(horizon), **common)["auto"], endless["thompson"].regret
        row = {"problem": name, "rounds": horizon, "runs": common["runs"], "Thompson's regret": mean(thompson, 1)}
        for label, regret in (("with a horizon", told.regret), ("without", endless["auto"].regret)):
            pairs.setdefault(label, []).append((regret, thompson))
            row[label] = ratio(regret, thompson)
        yield row


def summary(pairs):
    rng = np.random.default_rng(SEED)
    for label, found in pairs.items():
        ratios = [own.mean() / other.mean() for own, other in found]
        picks = [rng.integers(len(own), size=(500, len(own))) for own, _ in found]
        again = [own[pick].mean(1) / other[pick].mean(1) for (own, other), pick in zip(found, picks, strict=True)]
        worse = sum(int(np.mean(own - other) > 2 * standard_error(own - other)) for own, other in found)
        yield {
            "auto": label,
            "median ratio": f"{np.median(ratios):.2f} ± {np.median(again, axis=0).std():.2f}",
            "largest": f"{max(ratios):.2f}",
            "worse by two standard errors": f"{worse} of {len(found)}",
        }


if __name__ == "__main__":
    pairs = {}
    show("The regret of auto over that of Thompson sampling", compare(pairs))
    show("In all, with a bootstrap error over the runs", summary(pairs))
