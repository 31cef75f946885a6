"""Samples on the two problems of Garivier and Kaufmann (2016). Run: python benchmarks/published.py"""

from report import SEED, outcome, show

import armwise as aw

PROBLEMS = [(0.5, 0.45, 0.43, 0.4), (0.3, 0.21, 0.2, 0.19, 0.18)]
METHODS = {
    "default": {},
    "top-two, its default rule": {"policies": "top-two"},
    "top-two, `garivier-kaufmann`": {"policies": "top-two", "evidence": "garivier-kaufmann"},
    "top-two, `heuristic` (no proof)": {"policies": "top-two", "evidence": "heuristic"},
}


def rows():
    for means in PROBLEMS:
        for method, options in METHODS.items():
            problem, runs = aw.problems.bernoulli(means), 1000 if options else 10_000
            (found,) = aw.simulate(problem, goal=aw.Best(delta=0.1), runs=runs, seed=SEED, **options).values()
            yield {"means": means, "method": method, **outcome(found)}


if __name__ == "__main__":
    show("Two published problems, δ = 0.1", rows())
