"""A stored experiment makes the choices of an unbroken one, however it is reopened, shared or changed."""

import itertools

import numpy as np
import pandas as pd
import pytest

import armwise as aw
from armwise.experiment.storing import stored
from armwise.goals.catalog import Goal
from armwise.models.model import Model
from armwise.policies.catalog import POLICIES

SETTINGS = [
    {"goal": aw.Best(1e-9)},
    {"goal": aw.Best(1e-9, 0.01), "model": aw.Gaussian(0.5)},
    {"goal": aw.Best(1e-9), "policy": "top-two", "reward_window": "20s"},
    {"goal": aw.Earn(), "policy": "thompson", "model": aw.Bernoulli()},
    {"goal": aw.Earn(500, half_life=50)},
    {"goal": aw.Earn(min_share=0.05), "reward_window": "20s"},
]
RATES = {"a": 0.3, "b": 0.5, "c": 0.6, "d": 0.7}


def play(reach, now, steps=260):
    """Everything that users do, in a seeded order. `reach` gives the experiment to use for each call."""
    rng, waiting, splits, seen = np.random.default_rng(0), [], [], []
    for step in range(steps):
        now[0], action = float(step), rng.random()
        if step == 5 and reach().policy.name != "top-two":
            reach().warm_start(pd.DataFrame({"arm": ["a", "b", "b"], "reward": [1, 0, 1]}))
        elif step in (90, 130, 180):
            reach().change_arms(**{90: {"add": ["d"]}, 130: {"retire": ["c"]}, 180: {"add": ["c"]}}[step])
        elif action < 0.3:
            waiting += reach().ask_many(int(rng.integers(1, 9)))
        elif action < 0.35:
            waiting.append(reach().ask(eligible=["a", "b"]))
        elif action < 0.4:
            seen.append(reach().ask(unit=int(rng.integers(4))))
            waiting += seen[-1:] if seen[-1] not in seen[:-1] else []
        elif action < 0.43:
            splits.append(reach().allocate())
        elif action < 0.5 and splits:
            split = splits.pop()
            counts = dict(zip(split.weights, rng.multinomial(30, list(split.weights.values())), strict=True))
            ones = {arm: rng.binomial(count, RATES[arm]) for arm, count in counts.items()}
            reach().tell_totals(split.id, {arm: (counts[arm], ones[arm], ones[arm]) for arm in counts})
        elif action < 0.55:
            seen.append(repr(reach().result()))
        else:
            for _ in range(min(len(waiting), 4)):
                decision, luck = waiting.pop(int(rng.integers(min(len(waiting), 6)))), rng.random()
                try:
                    reach().cancel(decision.id) if luck < 0.05 else reach().tell(
                        decision.id, luck < RATES[decision.arm]
                    )
                except aw.ConflictError as late:
                    seen.append(str(late))
    return seen, reach().history(times=True), reach().result().table()


@pytest.mark.parametrize(("settings", "snapshot_every"), [*((some, 7) for some in SETTINGS), (SETTINGS[0], 10**6)])
def test_workers_that_come_and_go_act_as_one_unbroken_run(plain, monkeypatch, storage, settings, snapshot_every):
    monkeypatch.setattr(stored, "_SNAPSHOT_EVERY", snapshot_every)
    monkeypatch.setattr("armwise.experiment.core._FIRST_ROWS", 4)
    now, turn = [0.0], np.random.default_rng(1)
    settings = settings | {"seed": 0, "clock": lambda: now[0]}
    unbroken = aw.Experiment(["a", "b", "c"], **settings)
    workers = [aw.Experiment(["a", "b", "c"], storage=storage, **settings) for _ in range(2)]

    def any_worker():
        if turn.random() < 0.03:
            workers[0] = aw.Experiment.open(storage, clock=settings["clock"])
        return workers[turn.integers(2)]

    expected, found = play(lambda: unbroken, now), play(any_worker, now)
    assert found[0] == expected[0]
    pd.testing.assert_frame_equal(found[1], expected[1])
    pd.testing.assert_frame_equal(found[2], expected[2])


def coin(rate):
    return {1: rate, 0: 1 - rate}


# Parts that need arguments, or have settings worth a second look. All others are found, and built with their defaults.
EXAMPLES = {
    "Above": [aw.Above(0.5)],
    "BestPerContext": [aw.BestPerContext(["DE", 7])],
    "BestCVaR": [aw.BestCVaR(0.5)],
    "BestMDPPolicy": [aw.BestMDPPolicy({"a": ["x", "y"], 1: 1, "end": 0}, 0.5)],
    "BestMove": [aw.BestMove({"x": "a", ("y", 1): ["b", "c"]})],
    "BestQuantile": [aw.BestQuantile(0.5)],
    "BetterThan": [aw.BetterThan("b", 0.1)],
    "AnyOfTop": [aw.AnyOfTop(1, 2)],
    "TopFraction": [aw.TopFraction(0.3, 0.1)],
    "Top": [aw.Top(2)],
    "Earn": [aw.Earn(), aw.Earn(horizon=40), aw.Earn(discount=0.8)],
    "Gaussian": [aw.Gaussian(), aw.Gaussian(0.5)],
    "Hypotheses": [
        aw.Hypotheses(
            {"x": {"a": coin(0.4), "b": coin(0.5), "c": coin(0.6)}, ("y", 1): dict.fromkeys("abc", coin(0.45))},
            prior={"x": 1, ("y", 1): 3},
        )
    ],
}


def discovered(base):
    kinds = [kind for name in dir(aw) if isinstance(kind := getattr(aw, name), type) and issubclass(kind, base)]
    return [part for kind in kinds for part in EXAMPLES.get(kind.__name__) or [kind()]]


def arms_for(goal, model, policy):
    if isinstance(goal, aw.TopFraction) or policy == "pool-moss":
        return aw.Pool(range(1000))
    return getattr(goal, "arms", ()) or ([[1, 0], [0, 1], [1, 1]] if model.featured else ["a", "b", "c"])


def suits(goal, model, policy):
    try:
        aw.Experiment(arms_for(goal, model, policy), goal=goal, model=model, policy=policy)
    except aw.ArmwiseError:
        return False
    return True


def rounds(reach, count):
    rng, seen = np.random.default_rng(0), []
    for _ in range(count):
        experiment = reach()
        seen += (pair := experiment.ask_many(2))
        low = 0.5 if isinstance(experiment.model, aw.Exponential) else 0
        rewards = [1 if rng.random() < 0.5 else low for _ in pair]
        if isinstance(experiment.goal, aw.BestMDPPolicy):
            rewards = [(reward, ["a", 1, "end"][rng.integers(3)]) for reward in rewards]
        experiment.tell_many([decision.id for decision in pair][::-1], rewards)
    return [(decision.id, decision.arm, round(decision.probability, 9)) for decision in seen]


@pytest.mark.parametrize("part", [*discovered(Goal), *discovered(Model), *POLICIES], ids=str)
def test_every_goal_model_and_policy_stores_and_resumes(plain, monkeypatch, storage, part):
    monkeypatch.setattr(stored, "_SNAPSHOT_EVERY", 7)  # so that some openings replay and some do not
    choices = [
        [part] if isinstance(part, base) else parts
        for base, parts in ((Goal, discovered(Goal)), (Model, discovered(Model)), (str, ["auto"]))
    ]
    goal, model, policy = next(parts for parts in itertools.product(*choices) if suits(*parts))
    settings = {"goal": goal, "model": model, "policy": policy, "seed": 0}
    unbroken = aw.Experiment(arms_for(goal, model, policy), **settings)
    aw.Experiment(arms_for(goal, model, policy), storage=storage, **settings)
    assert rounds(lambda: aw.Experiment.open(storage), 6) == rounds(lambda: unbroken, 6)
    resumed = aw.Experiment(arms_for(goal, model, policy), storage=storage, **settings)
    assert (resumed.goal, resumed.model, resumed.policy) == (goal, model, unbroken.policy)
    pd.testing.assert_frame_equal(resumed.result().table(), unbroken.result().table())


@pytest.mark.parametrize("settings", [SETTINGS[0], SETTINGS[3]], ids=["best", "earn"])
def test_a_snapshot_equals_a_replay_of_the_log(plain, monkeypatch, storage, sql, settings):
    monkeypatch.setattr(stored, "_SNAPSHOT_EVERY", 7)
    now = [0.0]
    experiment = aw.Experiment(["a", "b", "c"], storage=storage, seed=0, clock=lambda: now[0], **settings)
    play(lambda: experiment, now, steps=100)
    monkeypatch.setattr(stored, "_SNAPSHOT_EVERY", 10**6)
    restored = aw.Experiment.open(storage)
    assert sql("DELETE FROM armwise_snapshots RETURNING asked")[0][0] > 50
    replayed = aw.Experiment.open(storage)
    pd.testing.assert_frame_equal(restored.result().table(), replayed.result().table(), check_exact=True)
    assert restored.result().guarantee == replayed.result().guarantee
