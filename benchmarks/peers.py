"""What everything.py compares a decision with. Each peer takes a size, and gives a step for `report.pace`."""

import contextlib
import functools
import io
import itertools

import bayesianbandits
import best_arm
import numpy as np
import optuna
from fastapi import FastAPI
from fastapi.testclient import TestClient
from pymab import policies
from report import SEED, command_seconds, pace
from scipy import sparse
from scipy.optimize import linprog
from scipy.sparse.csgraph import dijkstra
from workloads import COINS, DIMENSION, SLATE, ladder, rates, rng

luck = itertools.cycle(COINS)


def pymab_round(policy, **seen):
    return lambda: policy.update(action=policy.select_action(rng=rng, **seen), reward=next(luck), **seen)


def slate(n):
    one = pymab_round(policies.BernoulliThompsonSamplingPolicy(n_arms=n))

    def step():
        for _ in range(SLATE):
            one()

    return step


def linear_thompson(n):
    policy = policies.LinearThompsonSamplingPolicy(n_arms=n, n_features=DIMENSION)
    return pymab_round(policy, context=rng.normal(size=(n, DIMENSION)))


def variance_ids(n):
    learners = [bayesianbandits.DirichletClassifier({1: 1.0, 0: 1.0}) for _ in range(n)]
    arms = [bayesianbandits.Arm(arm, lambda chances: chances[..., 0], learner) for arm, learner in enumerate(learners)]
    agent = bayesianbandits.Agent(arms, bayesianbandits.InformationDirectedSampling(), random_seed=SEED)

    def step():
        agent.pull()
        agent.update(np.array([int(next(luck))]))

    return step


def track_and_stop(arms=10, samples=100):
    with contextlib.redirect_stdout(io.StringIO()):
        world = best_arm.BernoulliEnvironment(arms, "linear")
    world.probs = rates(arms)
    parts = best_arm.TRACKER_REGISTRY["d_tracking"](arms), best_arm.stopping_conditions.ChernoffStoppingCondition()
    best_arm.ALGO_REGISTRY["track_and_stop"](world, 0.1, *parts).run_fixed(samples)
    return samples


def chances_of_best(n, draws=10_000):
    """A split as it is usually made: the share of posterior draws that each arm wins, to within 0.005."""
    wins, losses = 1.0 + rng.binomial(100, rates(n)), np.full(n, 61.0)

    def step():
        np.bincount(rng.beta(wins, losses, (draws, n)).argmax(axis=1))

    return step


def bayes_rule(n):
    """Thompson sampling over a table of hypotheses."""
    table, weights = rates(n, 10), np.full(n, 1 / n)

    def step():
        arm = table[rng.choice(n, p=weights)].argmax()
        weights[:] *= table[:, arm] if next(luck) else 1 - table[:, arm]
        weights[:] /= weights.sum()

    return step


def best_subset(n):
    return lambda: linprog(rng.normal(size=n), A_eq=np.ones((1, n)), b_eq=[3], bounds=(0, 1)).success


def best_vertex(n):
    rows = rng.normal(size=(3 * n, n))
    rows -= rows.mean(axis=0)
    return lambda: linprog(rng.normal(size=n), rows, np.ones(3 * n), bounds=(None, None)).success


def best_path(n):
    edges = ladder(n)
    graph = sparse.csr_matrix((np.ones(len(edges)), np.transpose(edges)), (n // 2 + 2,) * 2)

    def step():
        graph.data[:] = rng.random(len(edges))
        dijkstra(graph, indices=0, return_predecessors=True)

    return step


PEERS = {
    "pymab": lambda n: pymab_round(policies.BernoulliThompsonSamplingPolicy(n_arms=n)),
    "pymab, 3 rounds": slate,
    "pymab, Gaussian": lambda n: pymab_round(policies.GaussianThompsonSamplingPolicy(n_arms=n)),
    "pymab, linear": linear_thompson,
    "bayesianbandits": variance_ids,
    "best-arm": lambda _: track_and_stop,  # it is too slow for many arms, so it always has 10
    "NumPy, draws": chances_of_best,
    "NumPy, Bayes": bayes_rule,
    "linprog, subset": best_subset,
    "linprog": best_vertex,
    "dijkstra": best_path,
}


@functools.cache
def peer_seconds(name, n):
    (step := PEERS[name](n))()
    return pace(step)


def door_seconds(folder):
    """The peers of the stored, HTTP and command-line columns, which do not depend on the feature."""
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    url, space = f"sqlite:///{folder}/optuna.db", {"arm": optuna.distributions.IntDistribution(0, 10)}
    study = optuna.create_study(storage=url, study_name="s", sampler=optuna.samplers.RandomSampler(SEED))
    app = FastAPI()
    app.post("/")(lambda: {"id": 0})
    asking = "-c", "from optuna.cli import main; main()", "ask", "--storage", url, "--study-name", "s"
    with TestClient(app) as client:
        return {
            "stored": pace(lambda: study.tell(study.ask(space), 1) and 1),
            "HTTP": 2 * pace(lambda: client.post("/", json={}) and 1),
            "command": np.median([command_seconds(*asking) for _ in range(3)]),
        }
