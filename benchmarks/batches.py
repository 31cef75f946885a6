"""How often a verdict is wrong when rewards come in batches of 1 to a million. Run: python benchmarks/batches.py"""

import numpy as np
from report import SEED, mean, outcome, share, show

import armwise as aw

MOST_BATCHES = 100


def simulated():
    """Every reward is weighed, so large batches get fewer runs."""
    for batch, gap, runs in [(1, 0.02, 1000), (100, 0.02, 1000), (10_000, 0.01, 500), (1_000_000, 0.002, 50)]:
        problem = aw.problems.bernoulli([0.5 - gap, 0.5])
        found = aw.simulate(problem, batch=batch, runs=runs, budget=50_000_000, seed=SEED)["auto"]
        yield {"batch": batch, "gap": gap, **outcome(found)}


def run_on_totals(rates, batch, rng):
    experiment = aw.Experiment(range(len(rates)), model=aw.Bernoulli(), seed=SEED)
    for batches in range(1, MOST_BATCHES + 1):
        split = experiment.allocate()
        counts = rng.multinomial(batch, list(split.weights.values()))
        totals = zip(counts.tolist(), rng.binomial(counts, rates).tolist(), strict=True)
        experiment.tell_totals(split.id, dict(enumerate(totals)))
        if experiment.done:
            return batches, True, experiment.result().answer != np.argmax(rates)
    return MOST_BATCHES, False, False


def live(runs=400):
    """Gaps shrink as batches grow: one that takes some tens of batches to see, and one that is nearly a tie."""
    rng = np.random.default_rng(SEED)
    for batch in (1, 100, 10_000, 1_000_000):
        for gap in np.array([0.4, 0.004]) / batch**0.5:
            batches, decided, wrong = np.transpose([run_on_totals([0.5 - gap, 0.5], batch, rng) for _ in range(runs)])
            measured = {"batches": mean(batches, 1), "undecided": share(1 - decided), "wrong": share(wrong)}
            yield {"batch": batch, "gap": f"{gap:g}", "runs": runs, **measured}


if __name__ == "__main__":
    show("`simulate(batch=)`, δ = 0.05", simulated())
    show(f"`allocate` and `tell_totals`, capped at {MOST_BATCHES} batches, δ = 0.05", live())
