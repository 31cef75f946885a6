"""The default beside top-two with a proven threshold, on 40 problems. Run: python benchmarks/random_problems.py"""

import itertools

import numpy as np
from report import SEED, mean, ratio, show

import armwise as aw

COUNT = 40
CAP = 10_000_000
BEST_RATES = (0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 0.7, 0.9)
SHAPES = ("all tied", "tied runners-up", "spread", "one rival")
WIDEST_GAP = 0.95  # as a share of the best rate
HARDEST = 20_000


def hardness(means):
    """Σ variance / gap², to which the samples are roughly proportional."""
    best, *rest = np.sort(means)[::-1]
    return best * (1 - best) * np.sum((best - np.array(rest)) ** -2.0)


def depths(shape, rivals, rng):
    """Where each rival lies, from 0 (level with the runner-up) to 1 (a rate of zero)."""
    depth = rng.uniform(0.5 if shape == "one rival" else 0, 1, rivals)
    depth[: {"all tied": rivals, "tied runners-up": rng.integers(2, 6)}.get(shape, 1)] = 0
    return depth


def problems():
    """Every best rate meets small and large numbers of arms. A gap is widened if its problem would take too long."""
    rng = np.random.default_rng(SEED)
    shapes = rng.permutation(np.resize(SHAPES, COUNT))
    for arms, best, shape in zip(np.geomspace(2, 1000, COUNT).round().astype(int), itertools.cycle(BEST_RATES), shapes):
        depth, gap = depths(shape, arms - 1, rng), np.exp(rng.uniform(np.log(0.01), np.log(WIDEST_GAP)))
        while hardness(means := np.r_[best, best * (1 - gap) * (1 - depth)]) > HARDEST and gap < WIDEST_GAP:
            gap = min(1.25 * gap, WIDEST_GAP)
        yield {"arms": int(arms), "best": best, "gap": f"{best * gap:.2g}", "rivals": shape}, rng.permutation(means)


def compare(means):
    runs = int(np.clip(100_000 / hardness(means), 12, 400))
    problem, options = aw.problems.bernoulli(means), {"runs": runs, "budget": CAP, "seed": SEED}
    baseline = aw.simulate(problem, policies="top-two", evidence="garivier-kaufmann", **options)["top-two"]
    return aw.simulate(problem, **options)["auto"], baseline


def rows(pairs):
    for description, means in problems():
        ours, baseline = compare(means)
        pairs.append((ours, baseline))
        yield {
            **description,
            "runs": len(ours.samples),
            "default": mean(ours.samples),
            "baseline": mean(baseline.samples),
            "times fewer": ratio(baseline.samples, ours.samples),
            "capped": f"{np.sum(~ours.decided)}, {np.sum(~baseline.decided)}",
            "wrong": f"{ours.wrong.sum()}, {baseline.wrong.sum()}",
        }


def summary(pairs):
    factors = np.array([baseline.samples.mean() / ours.samples.mean() for ours, baseline in pairs])
    resampled = np.median(np.random.default_rng(SEED).choice(factors, (2000, len(factors))), axis=1)
    yield {
        "median times fewer": f"{np.median(factors):.2f} ± {resampled.std():.2f}",
        "least": f"{factors.min():.2f}",
        "most": f"{factors.max():.2f}",
        "problems over 5% more": int(np.sum(1 / factors > 1.05)),
        "runs": sum(len(ours.samples) for ours, _ in pairs),
        "capped": ", ".join(str(sum(np.sum(~runs.decided) for runs in side)) for side in zip(*pairs, strict=True)),
        "wrong": ", ".join(str(sum(runs.wrong.sum() for runs in side)) for side in zip(*pairs, strict=True)),
    }


if __name__ == "__main__":
    measured = []
    show("Each problem, δ = 0.05 (pairs of counts are default, baseline)", rows(measured))
    show("All problems", summary(measured))
