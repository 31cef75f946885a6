"""Each feature at any size, for everything.py and scaling.py. Rewards are noise, so that questions stay open."""

import itertools
from typing import Any, NamedTuple

import numpy as np
from report import SEED

import armwise as aw
from armwise import problems

DIMENSION = 20
RARELY = 1e-100  # a chance of error that no short run can reach
SLATE, TRAFFIC = 3, 100  # positions in a slate, and visitors to an average arm of a split
rng = np.random.default_rng(SEED)
COINS = (rng.random(999) < 0.4).astype(float).tolist()
BELLS = rng.normal(size=9999).tolist()


class Work(NamedTuple):
    arms: Any
    goal: Any
    model: Any
    problem: Any  # None if the simulator has no such thing
    size: str
    peer: str  # one of peers.PEERS
    policy: str = "auto"
    verb: str = "ask"  # or "rank", or "allocate"
    ask: dict = {}  # noqa: RUF012 (never changed)
    rewards: list = COINS

    def experiment(self, storage=None):
        return aw.Experiment(
            self.arms, goal=self.goal, model=self.model, policy=self.policy, storage=storage, seed=SEED
        )

    def one(self, experiment):
        """A step that plays one decision, slate or split."""
        rewards, ask = itertools.cycle(self.rewards), self.ask

        def decision():
            experiment.tell(experiment.ask(**ask).id, next(rewards))

        def slate():
            for decision in experiment.rank(SLATE):
                experiment.tell(decision.id, next(rewards))

        def split():
            handed = experiment.allocate()
            experiment.tell_totals(handed.id, totals(handed.weights))

        return {"ask": decision, "rank": slate, "allocate": split}[self.verb]

    def many(self, experiment, n):
        """A step that plays a batch of decisions, and says how many."""
        rewards = list(itertools.islice(itertools.cycle(self.rewards), n))
        rewards = rewards if isinstance(rewards[0], tuple) else np.array(rewards)

        def batch():
            experiment.tell_many(experiment.ask_many(n, **self.ask).ids, rewards)
            return n

        return batch


def totals(weights):
    counts = rng.multinomial(TRAFFIC * len(weights), list(weights.values()))
    return dict(zip(weights, zip(counts.tolist(), rng.binomial(counts, 0.4).tolist(), strict=True), strict=True))


def rates(*shape):
    return rng.uniform(0.3, 0.5, shape)


def named(goal, peer, model=None, world=problems.bernoulli, **settings):
    def work(n):
        problem = world and world(rates(n))
        return Work(range(n), goal, model or problem.model, problem, f"{n:,} arms", peer, **settings)

    return work


def featured(goal, model, changing=False):
    def work(n, d=DIMENSION):
        rows = rng.normal(size=(n, d)) / d**0.5
        problem = (problems.logistic if model.binary else problems.linear)(n, d, changing=changing)
        arms, ask = (None, {"arms": rows}) if changing else (rows, {})
        return Work(arms, goal, model, problem, f"{n:,} rows", "pymab, linear", ask=ask)

    return work


def contextual(n, d=DIMENSION):
    ask = {"context": {f"x{k}": value for k, value in enumerate(rng.normal(size=d).tolist())}}
    problem = problems.contextual(n, d, noise_sd=None)
    return Work(range(n), aw.Earn(), aw.Logistic(), problem, f"{n:,} arms", "pymab, linear", ask=ask)


def optimised(actions, size, peer, minimize=False):
    return Work(actions, aw.Earn(minimize=minimize), aw.Linear(1.0), problems.action_set(actions), size, peer)


def subsets(n):
    return optimised(aw.Subsets(n, 3), f"{n:,} items", "linprog, subset")


def polytope(n):
    rows = rng.normal(size=(3 * n, n))
    return optimised(aw.Polytope(rows - rows.mean(axis=0), np.ones(3 * n)), f"{n:,} variables", "linprog")


def ladder(n):
    """About n edges, each from a node to one of the next two."""
    return [(node, node + step) for node in range(n // 2) for step in (1, 2)]


def paths(n):
    return optimised(aw.Paths(ladder(n), 0, n // 2 + 1), f"{n:,} edges", "dijkstra", minimize=True)


def hypotheses(n):
    table = {k: {arm: {0: 1 - p, 1: p} for arm, p in enumerate(row)} for k, row in enumerate(rates(n, 10).tolist())}
    model, clicks = aw.Hypotheses(table), [*map(int, COINS)]
    problem = problems.hypotheses(model)
    return Work(model.actions, aw.Earn(), model, problem, f"{n:,} hypotheses", "NumPy, Bayes", rewards=clicks)


def tree(n):
    goal = aw.BestMove(np.arange(n).reshape(-1, 5).tolist(), delta=RARELY)
    return Work(goal.arms, goal, aw.Bernoulli(), problems.bernoulli(rates(n)), f"{n:,} leaves", "best-arm")


def per_context(n):
    goal, problem = aw.BestPerContext(range(n // 5), delta=RARELY), problems.per_context(rates(n // 5, 5))
    return Work(range(5), goal, aw.Bernoulli(), problem, f"{n // 5:,} contexts of 5 arms", "best-arm")


def mdp(n):
    states = max(n // 5, 2)
    goal = aw.BestMDPPolicy([5] * states, 0.7, delta=RARELY)
    problem = problems.mdp(rates(states, 5), rng.dirichlet(np.ones(states), (states, 5)))
    outcomes = list(zip(COINS, rng.integers(states, size=len(COINS)).tolist(), strict=True))
    return Work(goal.arms, goal, aw.Bernoulli(), problem, f"{states} states of 5 actions", "best-arm", rewards=outcomes)


def pool(earns):
    def work(n):
        goal, peer = (aw.Earn(), "pymab") if earns else (aw.TopFraction(3 / n), "best-arm")
        size = f"{10 * n:,} candidates" if earns else f"the top {3 / n:.1%}"
        return Work(aw.Pool(range(10 * n)), goal, aw.Bernoulli(), problems.pool(rates(n)), size, peer)

    return work


FEATURES = {  # what makes each, and the large size
    "Earn": (named(aw.Earn(), "pymab"), 1000),
    "Earn, Thompson": (named(aw.Earn(), "pymab", policy="thompson"), 1000),
    "Earn, Gaussian": (named(aw.Earn(), "pymab, Gaussian", world=problems.gaussian, rewards=BELLS), 1000),
    "Earn, Poisson": (named(aw.Earn(), "pymab", world=problems.poisson), 1000),
    "Earn, IDS": (named(aw.Earn(), "bayesianbandits", policy="variance-ids"), 100),
    "Earn, structured": (named(aw.Earn(), "pymab", policy="structured"), 100),
    "Earn, pool": (pool(earns=True), 1000),
    "slates": (named(aw.Earn(), "pymab, 3 rounds", aw.Bernoulli(), None, verb="rank"), 1000),
    "splits": (named(aw.Earn(), "NumPy, draws", aw.Bernoulli(), None, verb="allocate"), 1000),
    "Hypotheses": (hypotheses, 1000),
    "Best": (named(aw.Best(RARELY), "best-arm"), 1000),
    "Best, Gaussian": (named(aw.Best(RARELY), "best-arm", world=problems.gaussian, rewards=BELLS), 1000),
    "Best, Track-and-Stop": (named(aw.Best(RARELY), "best-arm", policy="track-and-stop"), 1000),
    "Top": (named(aw.Top(3, delta=RARELY), "best-arm"), 1000),
    "BetterThan": (named(aw.BetterThan(0, delta=RARELY), "best-arm"), 1000),
    "Above": (named(aw.Above(0.4, delta=RARELY), "best-arm"), 1000),
    "TopFraction, pool": (pool(earns=False), 1000),
    "BestQuantile": (
        named(aw.BestQuantile(0.9, delta=RARELY), "best-arm", aw.Real(), problems.gaussian, rewards=BELLS),
        1000,
    ),
    "BestCVaR": (named(aw.BestCVaR(0.3, tail="upper", delta=RARELY), "best-arm", aw.Bounded()), 1000),
    "BestPerContext": (per_context, 1000),
    "BestMove": (tree, 1000),
    "BestMDPPolicy": (mdp, 200),
    "Best, rows": (featured(aw.Best(RARELY), aw.Linear(1.0)), 1000),
    "Linear": (featured(aw.Earn(), aw.Linear(1.0)), 1000),
    "Logistic": (featured(aw.Earn(), aw.Logistic()), 1000),
    "SparseLinear": (featured(aw.Earn(), aw.SparseLinear()), 1000),
    "changing rows": (featured(aw.Earn(), aw.Linear(1.0), changing=True), 1000),
    "contexts": (contextual, 1000),
    "Subsets": (subsets, 100),
    "Paths": (paths, 100),
    "Polytope": (polytope, 50),
}
