"""CPU time for earning, beside pymab and bayesianbandits. Run: python benchmarks/earning_speed.py"""

import sys
import time

import numpy as np
from report import SEED, mean, ratio, show

import armwise as aw

try:
    import bayesianbandits
    import pymab
    from pymab import policies
except ImportError:
    sys.exit("Skipped: pymab and bayesianbandits are not both installed. See docs/benchmarks-earning.md.")

MEANS, HORIZON, REPEATS = np.linspace(0.1, 0.9, 10), 1000, 5
RATES = MEANS.tolist()
PEERS = {
    "thompson": policies.BernoulliThompsonSamplingPolicy,
    "kl-ucb": policies.KLUCBPolicy,
    "ucb1": policies.UCBPolicy,
}


def luck(steps):
    return np.random.default_rng(SEED).random(steps).tolist()


def simulate(policy, runs):
    aw.simulate(aw.problems.bernoulli(MEANS), goal=aw.Earn(HORIZON), policies=policy, runs=runs, seed=SEED)
    return runs * HORIZON


def pymab_simulate(policy, runs):
    world = pymab.BanditEnvironment(means=MEANS, reward_model=pymab.BernoulliReward())
    config = pymab.ExperimentConfig(horizon=HORIZON, n_replicates=runs, seed=SEED, backend="rust")
    pymab.Experiment(environment=world, policies={policy: PEERS[policy](n_arms=len(MEANS))}, config=config).run()
    return runs * HORIZON


def bayesianbandits_ids(steps=HORIZON):
    learners = [bayesianbandits.DirichletClassifier({1: 1.0, 0: 1.0}) for _ in MEANS]
    arms = [bayesianbandits.Arm(arm, lambda chances: chances[..., 0], learner) for arm, learner in enumerate(learners)]
    agent = bayesianbandits.Agent(arms, bayesianbandits.InformationDirectedSampling(), random_seed=SEED)
    for draw in luck(steps):
        (arm,) = agent.pull()
        agent.update(np.array([int(draw < RATES[arm])]))
    return steps


def experiment(policy="thompson"):
    return aw.Experiment(range(len(MEANS)), goal=aw.Earn(), model=aw.Bernoulli(), policy=policy, seed=SEED)


def live(policy, steps):
    running = experiment(policy)
    for draw in luck(steps):
        decision = running.ask()
        running.tell(decision.id, float(draw < RATES[decision.arm]))
    return steps


def live_batches(size=1000, batches=200):
    running, rng = experiment(), np.random.default_rng(SEED)
    for _ in range(batches):
        batch = running.ask_many(size)
        running.tell_many(batch.ids, rng.random(size) < MEANS[batch.arms.astype(int)])
    return size * batches


def pymab_live(steps):
    policy, rng = PEERS["thompson"](n_arms=len(MEANS)), np.random.default_rng(SEED)
    for draw in luck(steps):
        arm = policy.select_action(rng=rng)
        policy.update(action=arm, reward=float(draw < RATES[arm]))
    return steps


def microseconds(work, *arguments):
    start = time.process_time()
    decisions = work(*arguments)
    return 1e6 * (time.process_time() - start) / decisions


def race(ours, theirs):
    """Take turns, so that both sides meet the same load. The first turn compiles, and is dropped."""
    jobs = ours | theirs
    turns = [[microseconds(*job) for job in jobs.values()] for _ in range(REPEATS + 1)][1:]
    times = dict(zip(jobs, np.transpose(turns), strict=True))
    for own in ours:
        for peer in theirs:
            figures = {"peer's µs": mean(times[peer], 2), "times faster": ratio(times[peer], times[own], 1)}
            yield {"work": own, "µs": mean(times[own], 3), "peer": peer, **figures}


def races():
    for policy in PEERS:
        yield from race({f"simulate {policy}": (simulate, policy, 2000)}, {"pymab": (pymab_simulate, policy, 200)})
    directed = {f"simulate {policy}": (simulate, policy, 50) for policy in ("variance-ids", "ids")}
    directed["ask + tell, variance-ids"] = live, "variance-ids", HORIZON
    yield from race(directed, {"bayesianbandits": (bayesianbandits_ids,)})
    ours = {"ask + tell, thompson": (live, "thompson", 30_000), "ask_many + tell_many, thompson": (live_batches,)}
    yield from race(ours, {"pymab, live": (pymab_live, 30_000)})


if __name__ == "__main__":
    show("CPU time for a decision, on 10 Bernoulli arms", races())
