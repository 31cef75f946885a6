"""How often the note that two arms traded places is a false alarm. Run: python benchmarks/reversals.py"""

import numpy as np
from report import SEED, share, show

import armwise as aw

RUNS, LOOKS, BATCH, ARMS = 500, 10, 1000, 10
# Each goal, and whether its rewards come as the totals of splits.
CASES = {
    "Best()": (aw.Best(), False),
    "Top(3)": (aw.Top(3), False),
    "BetterThan(0)": (aw.BetterThan(0), False),
    "AnyOfTop(2, 4), on splits": (aw.AnyOfTop(2, 4), True),
    "TopFraction(0.3)": (aw.TopFraction(0.3), False),
    "TopFraction(0.3, k=2)": (aw.TopFraction(0.3, k=2), False),
}


def noted(goal, splits, swing, seed):
    """At each look, whether the note is there. All arms are equal, and may swing together from batch to batch."""
    arms = aw.Pool(range(20)) if isinstance(goal, aw.TopFraction) else range(ARMS)
    experiment = aw.Experiment(arms, goal=goal, model=aw.Bernoulli(), seed=seed)
    rng = np.random.default_rng([SEED, seed])
    for look in range(LOOKS):
        rate = 0.3 + swing * (-1) ** look
        if splits:
            split = experiment.allocate()
            counts = rng.multinomial(BATCH, list(split.weights.values()))
            experiment.tell_totals(split.id, {arm: (n, rng.binomial(n, rate)) for arm, n in enumerate(counts)})
        else:
            experiment.tell_many(experiment.ask_many(BATCH).ids, rng.random(BATCH) < rate)
        yield any("traded places" in note for note in experiment.result().notes)


def row(name, goal, splits):
    cells = {"goal": f"`{name}`"}
    for world, swing in (("steady", 0.0), ("swinging", 0.2)):
        cells[world] = share([any(noted(goal, splits, swing, seed)) for seed in range(RUNS)])
    return cells


if __name__ == "__main__":
    show(f"Runs with the note at any of {LOOKS} looks", (row(name, *case) for name, case in CASES.items()))
