"""Regret under lists of hypotheses, beside the exact figures. Run: python benchmarks/hypotheses.py"""

import itertools
import math
import time

import numpy as np
from report import SEED, mean, ratio, show

import armwise as aw
from armwise.models.appraisal import new_appraisal
from armwise.numerics.mixture import best_mixture

POLICIES = ["ids", "variance-ids", "thompson", "ucb"]


def estimate(values):
    return mean(values, 3)


def regrets(problem, horizon, runs, **options):
    study = aw.simulate(problem, goal=aw.Earn(horizon), policies=POLICIES, runs=runs, seed=SEED, **options)
    return {policy: study[policy].regret for policy in POLICIES}


def row(problem, horizon, runs):
    return {policy: estimate(regret) for policy, regret in regrets(problem, horizon, runs).items()}


def revealing():
    for arms in (10, 100):
        exact = 1 - sum(1 / k for k in range(1, arms + 1)) / (2 * arms)
        measured = row(aw.problems.revealing_action(arms), arms, 1000)
        yield {"arms": arms, **measured, "exact ids": f"{exact:.3f}", "exact thompson": (arms - 1) / 2}


def sparse():
    for d in (16, 128, 1024):
        problem, exact = aw.problems.one_sparse(d), math.log2(d) - 1 + 1 / d
        yield {"d": d, **row(problem, d, 1000), "exact ids": f"{exact:.3f}", "exact thompson": (d - 1) / 2}


def rounds_to_find(model, policy, truth):
    experiment = aw.Experiment(model.actions, goal=aw.Earn(), model=model, policy=policy, seed=SEED)
    left, rounds = range(model.candidates), 0
    while len(left) > 1:
        decision = experiment.ask()
        hit = truth in left[: decision.arm]
        experiment.tell(decision.id, "hit" if hit else "miss")
        left, rounds = left[: decision.arm] if hit else left[decision.arm :], rounds + 1
    return rounds


def sparse_rounds():
    model, truths = aw.problems.one_sparse(1024).model, np.random.default_rng(SEED).integers(1024, size=200).tolist()
    for policy in ("ids", "thompson"):
        rounds_to_find(model, policy, 0)  # compiles
        start = time.process_time()
        rounds = [rounds_to_find(model, policy, truth) for truth in truths]
        milliseconds = 1000 * (time.process_time() - start) / len(truths)
        yield {"policy": policy, "rounds": estimate(rounds), "most": max(rounds), "ms a search": round(milliseconds, 1)}


def assortments():
    for size in (2, 5, 10, 25, 50):
        found = regrets(aw.problems.assortment(100, size), 100, 4000)
        factor = ratio(found["thompson"], found["ids"], 1)
        yield {"size": size, **{policy: estimate(found[policy]) for policy in POLICIES}, "factor": factor}


def full_feedback(rates):
    arms = range(rates.shape[1])
    outcomes = list(itertools.product((0, 1), repeat=len(arms)))
    tables = [{y: np.prod(np.where(y, rate, 1 - rate)) for y in outcomes} for rate in rates]
    rewards = {arm: {y: y[arm] for y in outcomes} for arm in arms}
    return aw.Hypotheses({h: dict.fromkeys(arms, table) for h, table in enumerate(tables)}, rewards)


def information_ratios(models=40, steps=50, arms=3):
    rng, ratios = np.random.default_rng(SEED), []
    eligible, pending, out = np.ones(arms, bool), np.zeros(arms, int), new_appraisal(arms)
    for _ in range(models):
        rates = rng.random((10, arms))
        model = full_feedback(rates)
        posterior, appraiser = model.posterior(arms), model.appraiser(arms, False, False)
        for _ in range(steps):
            appraiser.appraise(posterior, pending, eligible, out)
            mixture = best_mixture(out.regret, out.gain, eligible)
            ratios.append(mixture.ratio)
            posterior.hear(mixture.first, model.check(rng.random(arms) < rates[0]))
    yield {"steps": len(ratios), "largest": f"{max(ratios):.3f}", "bound": 0.5}


def random_lists(models=10):
    for (count, arms, horizon), batch in itertools.product([(5, 3, 200), (50, 10, 20), (50, 10, 200)], [1, 10]):
        rng, means = np.random.default_rng(SEED), []
        for rates in rng.random((models, count, arms)):
            chances = {h: {a: {1: p, 0: 1 - p} for a, p in enumerate(rate)} for h, rate in enumerate(rates)}
            found = regrets(aw.problems.hypotheses(aw.Hypotheses(chances)), horizon, 40, batch=batch)
            means.append([found[policy].mean() for policy in POLICIES])
        measured = dict(zip(POLICIES, map(estimate, np.transpose(means)), strict=True))
        yield {"hypotheses": count, "arms": arms, "horizon": horizon, "batch": batch, **measured}


if __name__ == "__main__":
    show("Revealing action: total regret", revealing())
    show("1-sparse: total regret", sparse())
    show("1-sparse, d = 1,024, live: rounds until one candidate is left", sparse_rounds())
    show("Assortment, 100 types: total regret, and Thompson's over that of IDS", assortments())
    show("Full feedback: the information ratio of IDS", information_ratios())
    show("Random lists of Bernoulli rates: regret, with standard errors over the lists", random_lists())
