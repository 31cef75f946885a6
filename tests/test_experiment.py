"""Single decisions: asking, telling, cancelling and looking."""

import math
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

import armwise as aw

pytestmark = pytest.mark.usefixtures("plain")

ARMS = ["a", "b", "c"]
POLICIES = ["betting", "rounds", "top-two"]
MODELS = [aw.Bernoulli(), aw.Bounded(-2, 6), aw.Gaussian(0.5), aw.Gaussian()]
SUITED = [(policy, model) for policy in POLICIES for model in MODELS if model.bounded or policy != "betting"]


def reward(model, mean, rng):
    if model.binary:
        return float(rng.random() < mean)
    return np.interp(rng.beta(4 * mean, 4 - 4 * mean), (0, 1), model.limits) if model.bounded else rng.normal(mean, 0.5)


def play(experiment, means, steps, look=lambda: None):
    rng = np.random.default_rng(0)
    for _ in range(steps):
        decision = experiment.ask()
        experiment.tell(decision.id, reward(experiment.model, means[decision.arm], rng))
        look()
    return experiment


@pytest.mark.parametrize("minimize", [False, True])
@pytest.mark.parametrize(("policy", "model"), SUITED, ids=str)
def test_every_policy_and_model_names_the_best_arm(policy, model, minimize):
    experiment = aw.Experiment(ARMS, goal=aw.Best(0.001, minimize=minimize), model=model, policy=policy, seed=1)
    rng, means, best = np.random.default_rng(1), {"a": 0.5, "b": 0.85, "c": 0.15}, "c" if minimize else "b"
    while not experiment.done:
        decision = experiment.ask()
        assert decision.id < 10_000
        assert 0 < decision.probability <= 1
        experiment.tell(decision.id, reward(model, means[decision.arm], rng))
    result = experiment.result()
    assert (result.answer, result.contenders, result.stopped) == (best, [best], "decided")
    assert (result.samples, experiment.arms_left, experiment.can_ask) == (decision.id + 1, 1, False)
    assert experiment.ask() == aw.Decision(decision.id + 1, best, 1.0)


def test_a_stated_probability_is_the_real_chance():
    batch = play(aw.Experiment(ARMS, seed=0), {"a": 0.5, "b": 0.55, "c": 0.4}, 40).ask_many(20_000)
    for arm in ARMS:  # Σ 1/p over an arm's draws estimates the number of draws; allow four standard errors
        weights = 1 / batch.probabilities[batch.arms == arm]
        assert weights.sum() == pytest.approx(20_000, abs=4 * math.sqrt((weights * (weights - 1)).sum()))


@pytest.mark.parametrize("policy", POLICIES)
def test_batches_equal_single_calls_in_any_order_as_the_ledger_grows(policy):
    single, batched = (aw.Experiment(ARMS, goal=aw.Best(1e-9), policy=policy, seed=3) for _ in range(2))
    rng, told = np.random.default_rng(0), []
    for size in (1, 50, 973, 1, 1100):  # ends on the first 1,024 rows, then passes them and the next
        batch, rewards = batched.ask_many(size), rng.random(size)
        assert [single.ask() for _ in range(size)] == list(batch)
        for id, value in zip(batch.ids, rewards, strict=True):
            single.tell(id, value)
        order = rng.permutation(size)
        batched.tell_many(batch.ids[order], rewards[order])
        told += rewards.tolist()
    assert single.result().to_dict() == batched.result().to_dict()
    assert batched.history().reward.tolist() == told


def test_a_batch_is_a_sequence_of_decisions():
    experiment = aw.Experiment([("x", 1), ("y", 2)], seed=0)
    assert list(experiment.ask_many(0)) == []
    experiment.tell_many([], [])
    batch = experiment.ask_many(4)
    assert batch[-1] == aw.Decision(3, batch.arms[3], batch.probabilities[3], None)
    assert [decision.id for decision in batch[1:3]] == [1, 2]
    assert set(batch.arms) <= {("x", 1), ("y", 2)}


def test_the_seed_fixes_the_choices():
    first, again, other = (list(aw.Experiment(ARMS, seed=seed).ask_many(40)) for seed in (5, 5, 6))
    assert first == again != other


def test_a_repeated_reward_counts_once_and_another_conflicts():
    experiment = aw.Experiment(ARMS, seed=0)
    experiment.ask_many(2)
    for _ in range(3):
        experiment.tell(0, 1)
    experiment.tell_many([1, 0, 1], [0.5, 1, 0.5])
    with pytest.raises(aw.ConflictError, match="already has the reward 1,"):
        experiment.tell(0, 0)
    assert experiment.result().samples == 2


def test_a_late_reward_goes_to_its_own_arm_and_holds_up_later_ones():
    experiment = aw.Experiment(ARMS, policy="rounds", seed=0)
    first, second = experiment.ask_many(2)
    experiment.tell(second.id, 0.25)
    waiting = experiment.result()
    assert (waiting.samples, waiting.answer) == (1, None)
    assert waiting.notes[0].startswith("Decision 0 has no reward yet, and holds up 1 later report:")
    experiment.tell(first.id, 0.75)
    assert experiment.result().table().estimate.dropna().to_dict() == {first.arm: 0.75, second.arm: 0.25}


@pytest.mark.parametrize("policy", POLICIES)
def test_cancelling_releases_later_rewards_and_is_no_sample(policy):
    experiment = aw.Experiment(ARMS, policy=policy, seed=0)
    _, used, _ = experiment.ask_many(3)
    experiment.tell(used.id, 1)
    experiment.cancel(0)
    experiment.cancel(0)
    assert experiment.result().samples == 1
    assert experiment.result().table().estimate.dropna().to_dict() == {used.arm: 1}
    assert experiment.history().state.tolist() == ["cancelled", "settled", "waiting"]


@pytest.mark.parametrize(
    ("method", "arguments", "message"),
    [
        *[("tell", (2, bad), "must be 0 or 1") for bad in (math.nan, -1, 1000, 0.5, "1", None, [1], 10**400)],
        *[("tell", (bad, 1), "No decision or split") for bad in (-1, 5, 2.0, "2", True, None, 10**30)],
        ("tell", (1, 1), "was cancelled"),
        ("tell", (4, 1), "belongs to a split"),
        ("tell_many", ([2, 3], [1, math.nan]), "not nan"),
        ("tell_many", ([2, 3], [1, [0, 1]]), "must be 0 or 1"),
        ("tell_many", ([2, 3], np.ma.array([1, 0], mask=[False, True])), "must be 0 or 1"),
        ("tell_many", ([2, 3], {1, 0}), "not set"),
        ("tell_many", ([2, 3], [1]), "2 ids and 1 rewards"),
        ("tell_many", ([2, 99], [1, 1]), "the id 99"),
        ("tell_many", (np.array([2, -1]), [1, 1]), "the id -1"),
        ("tell_many", ([2, 4], [1, 1]), "belongs to a split"),
        ("tell_many", ([2, 0], [1, 0]), "already has the reward"),
        ("tell_many", ([2, 2], [1, 0]), "already has the reward"),
        ("tell_many", (2, 1), "must be a list"),
        ("tell_totals", (2, {}), "belongs to a decision"),
        ("cancel", (0,), "cannot be cancelled"),
        ("cancel", (5,), "No decision or split"),
        *[("ask_many", (bad,), "^n ") for bad in (-1, 2.5, True, 10**9)],
    ],
    ids=lambda value: str(value)[:30],
)
def test_bad_input_changes_nothing(method, arguments, message):
    tried, untouched = pair = [aw.Experiment(ARMS, model=aw.Bernoulli(), seed=0) for _ in range(2)]
    for experiment in pair:
        experiment.ask_many(4)
        experiment.tell(0, 1)
        experiment.cancel(1)
        experiment.allocate()
    with pytest.raises(aw.ArmwiseError, match=message):
        getattr(tried, method)(*arguments)
    assert list(tried.ask_many(10)) == list(untouched.ask_many(10))
    assert tried.result().to_dict() == untouched.result().to_dict()
    pd.testing.assert_frame_equal(tried.history(), untouched.history())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"arms": ["a"]}, "At least two"),
        ({"arms": "ab"}, "list of names"),
        ({"arms": ["a", "b", "a"]}, "'a' is listed 2 times"),
        ({"arms": [[1], [2]]}, "hashable"),
        ({"goal": aw.Best}, "goal must be"),
        ({"model": "bernoulli"}, "model must be"),
        ({"policy": "nonesuch"}, "These suit.*'rounds'"),
        ({"policy": "betting", "model": aw.Gaussian()}, "needs rewards with bounds"),
        ({"policy": "top-two", "examples": 5}, "cannot share examples"),
        ({"seed": -1}, "seed must be"),
        ({"examples": 0}, "number of examples"),
        ({"exact": True}, "Give examples"),
        ({"exact": True, "examples": 5, "model": aw.Gaussian()}, "needs bounds"),
    ],
)
def test_a_senseless_experiment_is_refused(arguments, message):
    with pytest.raises(aw.ArmwiseError, match=message):
        aw.Experiment(**{"arms": ARMS} | arguments)


@pytest.mark.parametrize("policy", POLICIES)
def test_looking_changes_nothing(policy):
    watched, alone = (aw.Experiment(ARMS, model=aw.Bernoulli(), policy=policy, seed=2) for _ in range(2))
    means = {"a": 0.7, "b": 0.5, "c": 0.1}
    play(watched, means, 200, lambda: (watched.result(), watched.done, watched.can_ask, watched.arms_left))
    pd.testing.assert_frame_equal(watched.history(), play(alone, means, 200).history())
    assert watched.result().to_dict() == alone.result().to_dict()


def test_later_rewards_do_not_change_a_result():
    experiment = aw.Experiment(ARMS, seed=0)
    experiment.tell_many(experiment.ask_many(20).ids[:10], np.linspace(0, 1, 10))
    split, result = experiment.allocate(), experiment.result()
    text, values, history = repr(result), result.to_dict(), result.history()
    experiment.tell_many(range(10, 20), [1] * 10)
    experiment.tell_totals(split.id, dict.fromkeys(ARMS, (10, 5)))
    experiment.ask_many(2000)
    assert experiment.result().samples == 50
    assert (repr(result), result.to_dict()) == (text, values)
    pd.testing.assert_frame_equal(result.history(), history)


def test_arms_share_each_example_once_until_they_run_out():
    experiment = aw.Experiment(ARMS, examples=7, seed=0)
    batch = experiment.ask_many(100)
    assert sorted(zip(batch.arms, batch.examples, strict=True)) == [(arm, k) for arm in ARMS for k in range(7)]
    assert batch.examples[::3].tolist() != list(range(7))
    assert (experiment.can_ask, experiment.done) == (False, False)
    for call in (experiment.ask, lambda: experiment.ask_many(1)):
        with pytest.raises(aw.ArmwiseError, match="every example"):
            call()
    experiment.tell_many(batch.ids, [0.5] * 21)
    assert (experiment.done, experiment.result().decided, experiment.result().stopped) == (True, False, "examples")
    assert experiment.history().example.tolist() == batch.examples.tolist()


@pytest.mark.parametrize("minimize", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_exact_names_the_best_total(seed, minimize):
    scores = np.random.default_rng(seed).random((4, 30))
    experiment = aw.Experiment(range(4), goal=aw.Best(1e-6, minimize=minimize), examples=30, exact=True, seed=seed)
    while experiment.can_ask:
        decision = experiment.ask()
        experiment.tell(decision.id, scores[decision.arm, decision.example])
    result = experiment.result()
    assert (result.decided, result.answer) == (True, scores.sum(axis=1).argsort()[0 if minimize else -1])
    assert "on these 30 examples" in result.guarantee
    with pytest.raises(aw.ArmwiseError, match="is decided"):
        experiment.ask()


def test_epsilon_ends_a_tie():
    experiment = aw.Experiment(ARMS, goal=aw.Best(epsilon=0.3), model=aw.Bernoulli(), seed=0)
    result = play(experiment, dict.fromkeys(ARMS, 0.5), 1500).result()
    assert (result.decided, result.shortfall) == (True, 0.3)


def test_threads_lose_nothing_and_a_reader_sees_consistent_states():
    experiment = aw.Experiment(ARMS, goal=aw.Best(1e-9), seed=0)

    def write():
        for _ in range(400):
            id = experiment.ask().id
            experiment.tell(id, id % 7 / 8)

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(4) as pool:
            writers = [pool.submit(write) for _ in range(4)]
            results = [experiment.result() for _ in range(20)]
            for writer in writers:
                writer.result()
    finally:
        sys.setswitchinterval(interval)
    assert all(result.samples == result.history().reward.count() for result in results)
    assert experiment.history().reward.tolist() == [id % 7 / 8 for id in range(1600)]
    assert experiment.result().samples == 1600


def test_the_guarantee_says_when_the_arms_have_changed():
    experiment = aw.Experiment(ARMS)
    assert "earlier set" not in experiment.result().guarantee
    experiment.add_arm("d")
    assert "earlier set" in experiment.result().guarantee


def test_a_warm_start_names_the_argument_for_an_unknown_column():
    with pytest.raises(aw.ArmwiseError, match="reward="):
        aw.Experiment(ARMS).warm_start(pd.DataFrame({"arm": ["a"], "clicked": [1]}))


def test_the_guarantee_leaves_out_a_bound_that_says_nothing():
    experiment = aw.Experiment(ARMS, goal=aw.Earn(), seed=0)
    experiment.tell(experiment.ask().id, 1)
    assert "trails" not in experiment.result().guarantee
