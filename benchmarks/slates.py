"""Slates under a position-based click model: regret, what is learned, and the time that a slate takes."""

import time

import numpy as np
from report import SEED, mean, share, show

import armwise as aw

ARMS, SLATES, RUNS = 10, 2000, 50
SEEN = np.array([1.0, 0.6, 0.3])


def ranked(experiment):
    return list(experiment.rank(len(SEEN)))


def blind(experiment):
    """Fill each position with a plain ask, so that the model takes every reward at face value."""
    left, slate = set(range(ARMS)), []
    for _ in SEEN:
        slate.append(experiment.ask(eligible=left))
        left.remove(slate[-1].arm)
    return slate


def run(policy, fill, number):
    rng = np.random.default_rng([SEED, number])
    rates, goal = rng.uniform(0.05, 0.6, ARMS), aw.Earn(horizon=SLATES * len(SEEN))
    experiment = aw.Experiment(range(ARMS), goal=goal, model=aw.Bernoulli(), policy=policy, seed=number)
    best, regret = np.argsort(-rates)[: len(SEEN)], 0.0
    for luck in rng.random((SLATES, len(SEEN))):
        slate = fill(experiment)
        chances = rates[[decision.arm for decision in slate]] * SEEN
        regret += rates[best] @ SEEN - chances.sum()
        for decision, click in zip(slate, (luck < chances).tolist(), strict=True):
            experiment.tell(decision.id, click)
    found = experiment.result().table().index[: len(SEEN)].tolist()
    effects = experiment.position_effects()["effect"].tolist() if fill is ranked else [np.nan] * 3
    return regret, found == best.tolist(), rates[found] @ SEEN / (rates[best] @ SEEN), *effects[1:]


def learning():
    for policy in ("auto", "thompson"):
        for name, fill in (("rank", ranked), ("ignoring position", blind)):
            regret, exact, worth, *effects = np.array([run(policy, fill, number) for number in range(RUNS)]).T
            learned = ", ".join(mean(effect, 2) for effect in effects) if fill is ranked else ""
            row = {"policy": policy, "method": name, "regret": mean(regret, 1), "best slate found": share(exact)}
            yield row | {"its clicks, of the best's": mean(worth, 3), "effects (0.6, 0.3)": learned}


def timing():
    rng = np.random.default_rng(SEED)
    for label, arms, model in (
        ("10 named arms", range(10), aw.Bernoulli()),
        ("1,000 named arms", range(1000), aw.Bernoulli()),
        ("100 rows, d = 20", rng.normal(size=(100, 20)), aw.Logistic()),
    ):
        for policy in ("auto", "thompson"):
            settings = {"goal": aw.Earn(horizon=6000), "model": model, "policy": policy, "seed": SEED}
            unread, read = (microseconds(aw.Experiment(arms, **settings), reads, rng) for reads in (False, True))
            yield {"arms": label, "policy": policy, "µs": unread, "reading each probability": read}


def microseconds(experiment, reads, rng):
    for slates in (100, 300):  # the first pass compiles
        clicks, began = (rng.random((slates, 3)) < 0.3 * SEEN).tolist(), time.process_time()
        for row in clicks:
            for decision in experiment.rank(3):
                assert not reads or decision.probability > 0
                experiment.tell(decision.id, row[decision.position])
    return round((time.process_time() - began) / slates * 1e6)


if __name__ == "__main__":
    show(f"{SLATES:,} slates of 3 from {ARMS} arms, {RUNS} runs", learning())
    show("A slate of 3, with its rewards", timing())
