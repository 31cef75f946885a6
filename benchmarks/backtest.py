"""Backtests: the Open Bandit logs, how often intervals cover, and a million rows.

Usage: python benchmarks/backtest.py [real] [coverage] [learning] [speed]
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from report import SEED, data_file, mean, share, show

import armwise as aw
from armwise.jobs.backtesting import targets
from armwise.jobs.backtesting.estimators import Scale
from armwise.jobs.backtesting.judging import METHODS, judge
from armwise.tables.decision_log import DecisionLog

ARMS = 10
RUNS = 1000


def real():
    thompson, uniform = (data_file(f"open_bandit/{name}/men/men.csv") for name in ("bts", "random"))
    if thompson and uniform:
        result = aw.backtest(thompson, "uniform")
        rows = result.table()[["value", "low", "high"]].map("{:.7f}".format).reset_index().to_dict("records")
        show(f"Open Bandit: an even split from the Thompson log, effective size {result.effective_size:.1f}", rows)
        print(f"\nGuaranteed: {result.guaranteed}. Run live, it earned {pd.read_csv(uniform).click.mean()}.")


def steady(chances, rates, rows):
    """Each world gives the arms, their chances, the rewards, the contexts, and the means of the target and logger."""
    chances = chances / chances.sum()

    def world(rng):
        arm = rng.choice(ARMS, rows, p=chances)
        return arm, chances[arm], rng.random(rows) < rates[arm], {}, rates.mean(), chances @ rates

    return world


def adaptive(rates, floor):
    """Probability matching in 50 batches of 200, with the shares of 200 posterior draws above a floor."""

    def world(rng):
        clicks, pulls, batches, earned = np.zeros(ARMS), np.zeros(ARMS), [], []
        for _ in range(50):
            wins = np.bincount(rng.beta(1 + clicks, 1 + pulls - clicks, (200, ARMS)).argmax(1), minlength=ARMS)
            chances = floor + (1 - ARMS * floor) * wins / 200
            arm = rng.choice(ARMS, 200, p=chances)
            reward = rng.random(200) < rates[arm]
            clicks, pulls = clicks + np.bincount(arm, reward, ARMS), pulls + np.bincount(arm, minlength=ARMS)
            batches.append((arm, chances[arm], reward))
            earned.append(chances @ rates)
        return *map(np.concatenate, zip(*batches, strict=True)), {}, rates.mean(), np.mean(earned)

    return world


def contextual(rng, rows=3000):
    """The logger gives 82% to the arm that suits the visitor, which triples a rate that rises with age."""
    suits, age = rng.integers(ARMS, size=rows), rng.random(rows)
    arm = np.where(rng.random(rows) < 0.8, suits, rng.integers(ARMS, size=rows))
    reward = rng.random(rows) < 0.1 * age * np.where(arm == suits, 3, 1)
    contexts = {"segment": suits.astype(str), "age": age}
    return arm, np.where(arm == suits, 0.82, 0.02), reward, contexts, 0.05 * 1.2, 0.05 * 2.64


def slates(rng, visitors=400, length=5):
    """Each visitor gets a run of arms from an uneven start, and clicks all of them or none."""
    position = np.tile(np.arange(length), visitors)
    chances = np.linspace(0.04, 0.16, ARMS)
    start = np.repeat(rng.choice(ARMS, visitors, p=chances), length)
    reward = np.repeat(rng.random(visitors) < 0.3, length)
    return (start + position) % ARMS, chances[start], reward, {"position": position}, 0.3, 0.3


def covered(world, rng):
    """The files' reader is passed by, for speed."""
    arm, chance, reward, contexts, truth, earned = world(rng)
    zeros, frame = np.zeros(len(arm), int), pd.DataFrame(contexts, index=range(len(arm)))
    names = list(map(str, range(ARMS)))
    position = frame.pop("position").to_numpy() if "position" in frame else zeros
    log = DecisionLog("", names, arm, reward * 1.0, chance, position, frame, zeros, None, frame[[]], {}, {}, [])
    found = judge(log, targets.uniform(log, targets.Arms(log)), Scale(0.0, 1.0, 0.05), True, rng)
    if found["withheld"]:
        return {}
    estimates, weighted = found["estimates"], reward / chance / ARMS
    first, error = estimates[found["recommended"]], 1.96 * weighted.std(ddof=1) / len(arm) ** 0.5
    return {name: one.low <= truth <= one.high for name, one in estimates.items() if one.value == one.value} | {
        "difference": first.difference_low <= truth - earned <= first.difference_high,
        "guaranteed": found["guaranteed"][0] <= truth <= found["guaranteed"][1],
        "normal": abs(weighted.mean() - truth) <= error,
        "width": first.high - first.low,
        "normal width": 2 * error,
    }


def coverage():
    heavy, rising = 0.55 ** np.arange(ARMS), np.linspace(0.5, 1.5, ARMS)
    worlds = {
        "common clicks, mild weights": (steady(rising, 0.3 * rising, 5000), RUNS),
        "rare clicks, weights to 48": (steady(heavy, 0.005 * rising, 10_000), RUNS),
        "the rarest arm pays 30 times more": (steady(heavy, np.r_[[0.003] * (ARMS - 1), 0.09], 10_000), RUNS),
        "300 rows": (steady(rising**2, 0.03 * rising, 300), RUNS),
        "adaptive, rare clicks": (adaptive(0.01 * rising, 0.002), RUNS // 2),
        "adaptive, common clicks": (adaptive(0.3 * rising, 0.002), RUNS // 2),
        "contexts": (contextual, RUNS // 5),
        "slates of 5, all clicked or none": (slates, RUNS),
    }

    def row(name, world, runs):
        rng = np.random.default_rng(SEED)
        table = pd.DataFrame([covered(world, rng) for _ in range(runs)], dtype=float)
        shares = {key: f"{table[key].mean():.1%}" for key in (*METHODS, "difference", "guaranteed", "normal")}
        width = f"{table['width'].median() / table['normal width'].median():.2f}"
        return {"log": name, "runs": runs, "withheld": int(table["width"].isna().sum())} | shares | {"width": width}

    show("How often a 95% interval covers", (row(name, *case) for name, case in worlds.items()))


def learning(runs=100):
    """A replay from an uneven log must earn what the same policy earns live in as many rounds."""
    rates, rng = np.linspace(0.1, 0.6, ARMS), np.random.default_rng(SEED)
    world, replayed, live, hits = steady(np.linspace(2, 1, ARMS), rates, 6000), [], [], []
    for seed in range(runs):
        arm, chance, reward, *_ = world(rng)
        log = pd.DataFrame({"arm": arm, "probability": chance, "reward": reward})
        result = aw.backtest(log, "thompson", seed=seed)
        truth = result.arms().policy_share.sort_index() @ rates
        experiment = aw.Experiment(range(ARMS), goal=aw.Earn(), model=aw.Bernoulli(), policy="thompson", seed=seed)
        rewards = []
        for _ in range(int(result.effective_size)):
            decision = experiment.ask()
            rewards.append(rng.random() < rates[decision.arm])
            experiment.tell(decision.id, rewards[-1])
        replayed.append(result.estimate.value)
        live.append(np.mean(rewards))
        hits.append(result.estimate.low <= truth <= result.estimate.high)
    show("Thompson sampling", [{"replayed": mean(replayed, 4), "live": mean(live, 4), "covered": share(hits)}])


def speed(rows=1_000_000):
    arm, chance, reward, contexts, _, _ = contextual(rng := np.random.default_rng(SEED), rows)
    chance = chance * rng.uniform(0.999, 1.001, rows)  # as in an adaptive log, no two are the same
    log = pd.DataFrame({"arm": arm, "probability": chance, "reward": reward * 1} | contexts)
    cases = {
        "an even split": ("uniform", []),
        "with two fields of context": ("uniform", ["segment", "age"]),
        "a function of them": (lambda visitor: visitor["segment"], ["segment", "age"]),
        "replay of Thompson sampling": ("thompson", []),
    }
    with tempfile.TemporaryDirectory() as folder:
        log.to_csv(path := Path(folder, "log.csv"), index=False)

        def row(name, policy, context):
            aw.backtest(log[:20_000], policy, context=context)  # to import and compile
            start = time.process_time()
            verdict = aw.backtest(path, policy, context=context).verdict
            return {"policy": name, "CPU seconds": f"{time.process_time() - start:.1f}", "verdict": verdict}

        show(f"A CSV file of {rows:,} rows", (row(name, *case) for name, case in cases.items()))


if __name__ == "__main__":
    for part in (real, coverage, learning, speed):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            part()
