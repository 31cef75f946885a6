"""How fast plans are, and how well their forecasts match fresh runs. Run: python benchmarks/plan.py [SECTION ...]"""

import sys
import time

import numpy as np
from report import SEED, mean, share, show

import armwise as aw
from armwise.goals.shares import oracle
from armwise.numerics.compilation import compiled

COINS = aw.Bernoulli()


def repeat(solver, seen, chosen, weights, times):
    for _ in range(times):
        solver.shares(seen, chosen, weights)


def oracles(times=20_000):
    seen, chosen, weights = aw.Best().supposing(COINS, [0.5, 0.45, 0.43, 0.4]), np.zeros(4, bool), np.zeros(4)
    for name, goal in {"Best": aw.Best(), "Above": aw.Above(0.44), "Top(2)": aw.Top(2)}.items():
        puzzle = goal.puzzle(COINS, range(4))
        puzzle.guess(seen, chosen)
        arguments = oracle(puzzle, 4), seen, chosen, weights, times
        run, start = compiled(repeat, *arguments), time.process_time()
        run(*arguments)
        yield {"goal": name, "µs a solve": f"{(time.process_time() - start) / times * 1e6:.2f}"}


def scaling():
    for name, goal in {"Best": aw.Best(), "BetterThan": aw.BetterThan(0), "Top(10)": aw.Top(10)}.items():
        aw.plan(np.linspace(0.1, 0.9, 20), goal=goal, model=COINS)
        row, gaps = {"goal": name}, []
        for arms in (100, 1000, 10_000):
            means, start = np.random.default_rng(SEED).uniform(0.1, 0.9, arms), time.process_time()
            gaps.append(aw.plan(means, goal=goal, model=COINS).gap)
            row[f"{arms:,} arms"] = f"{(time.process_time() - start) * 1000:,.0f} ms"
        yield row | {"largest gap": f"{max(gaps):.0e}"}


def fresh():
    """Ten random problems a row, or three of many arms. A miniature is forced by allowing little time."""
    rng = np.random.default_rng(SEED)
    kinds = {
        "2 to 6 arms": (lambda: 0.3 + 0.05 * rng.permutation(8)[: rng.integers(2, 7)], aw.Best(), 0.6, 10, 200),
        "rates near 3%": (lambda: 0.03 - 0.002 * rng.permutation(4)[: rng.integers(2, 5)], aw.Best(), 1, 10, 30),
        "2,000 arms": (lambda: rng.beta(4, 6, 2000), aw.Best(epsilon=0.02), 0.6, 3, 20),
    }
    for name, (draw, goal, seconds, problems, runs) in kinds.items():
        within, ratios, scaled = [], [], []
        for k in range(problems):
            plan = aw.plan(means := draw(), goal=goal, model=COINS, seconds=seconds, seed=SEED + k)
            samples = aw.simulate(aw.problems.bernoulli(means), goal=goal, runs=runs, seed=100 + k)["auto"].samples
            within.extend(samples[:, None] <= plan.samples)
            ratios.append(plan.samples.median / np.median(samples))
            scaled.append("extrapolation" in plan.method)
        yield {"problems": name, **judged(within, scaled), "median ÷ real median": mean(ratios, 2)}


def sets(problems=2, runs=5):
    """Questions whose answer is a set, on 1,000 arms: the forecast median over that of fresh runs, for each problem."""
    rng = np.random.default_rng(SEED)
    for goal in (aw.Top(10, epsilon=0.03), aw.BetterThan(0, epsilon=0.08), aw.Above(0.55, epsilon=0.08)):
        ratios = {1: [], 3: []}
        for k in range(problems):
            means = rng.beta(4, 6, 1000)
            real = aw.simulate(aw.problems.bernoulli(means), goal=goal, runs=runs, seed=100 + k)["auto"].samples
            for seconds, found in ratios.items():
                found.append(aw.plan(means, goal=goal, model=COINS, seconds=seconds).samples.median / np.median(real))
        cells = {f"in {seconds} s": ", ".join(f"{ratio:.2f}" for ratio in found) for seconds, found in ratios.items()}
        yield {"goal": type(goal).__name__} | cells


def judged(within, scaled):
    median, ninety = np.transpose(within)
    extrapolated = f"{sum(scaled)} of {len(scaled)}"
    return {"extrapolated": extrapolated, "within median": share(median), "within 90%": share(ninety)}


def play(experiment, rates, samples, rng):
    """Go on for so many samples or to the verdict, and say which came first."""
    taken = 0
    while taken < samples and not experiment.done:
        decisions = experiment.ask_many(int(min(1 + taken // 40, samples - taken)))
        experiment.tell_many(decisions.ids, (rng.random(len(decisions)) < rates[list(decisions.arms)]).astype(float))
        taken += len(decisions)
    return experiment.done


def running(experiments=150):
    """Three arms with random rates, planned once if they are still undecided, and then played on."""
    for low, high, before, seconds in [(0.1, 0.9, 150, 0.2), (0.4, 0.6, 3000, 0.1)]:
        rng, within, scaled = np.random.default_rng(SEED), [], []
        while len(within) < experiments:
            rates, experiment = rng.uniform(low, high, 3), aw.Experiment(range(3), model=COINS, seed=len(within))
            if not play(experiment, rates, before, rng):
                plan = aw.plan(experiment, seconds=seconds, seed=len(within))
                median, ninety = plan.samples
                within.append([play(experiment, rates, more, rng) for more in (median, ninety - median)])
                scaled.append("is an extrapolation" in plan.method)
        yield {"rates": f"{low} to {high}", "samples so far": before, **judged(within, scaled)}


if __name__ == "__main__":
    for section in (oracles, scaling, fresh, sets, running):
        if section.__name__ in sys.argv[1:] or not sys.argv[1:]:
            show(section.__name__, section())
