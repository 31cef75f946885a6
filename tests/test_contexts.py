"""Contexts as users give them."""

import datetime
import math
from collections import Counter

import numpy as np
import pandas as pd
import pytest

import armwise as aw

POLICIES = ["auto", "thompson", "linucb", "bayes-ucb", "gp-ucb", "uniform"]
MODELS = [aw.Linear(), aw.Logistic()]
MATRIX = np.array([[0.0, 10], [1, 30], [2, 20]])


def start(arms=("a", "b"), model=None, goal=None, **settings):
    return aw.Experiment(arms, goal=goal or aw.Earn(), model=model or aw.Logistic(), seed=0, **settings)


def visitor(step):
    """Categories and fields keep appearing, and values go missing."""
    rng = np.random.default_rng(step)
    context = {"country": f"c{rng.integers(1 + step // 6)}", "age": int(rng.integers(18, 70)), "member": step % 3 == 0}
    return context | ({"income": rng.uniform(2e4, 2e5) if step % 7 else None} if step > 25 else {})


def play(experiment, steps, flipped=False):
    """The first arm suits the young, and the others the old. Return whether each choice was right."""
    right = []
    for step in steps:
        decision = experiment.ask(context=(context := visitor(step)))
        right.append((decision.arm in ("a", 0)) == (context["age"] < 44))
        experiment.tell(decision.id, float(right[-1] != flipped))
    return right


@pytest.mark.parametrize("model", MODELS, ids=str)
@pytest.mark.parametrize("policy", POLICIES[:-1])
def test_every_policy_learns_from_raw_contexts(plain, policy, model):
    minimize = policy in ("auto", "gp-ucb")
    experiment = start(model=model, policy=policy, goal=aw.Earn(minimize=minimize))
    rng, right = np.random.default_rng(0), []
    for income in rng.uniform(2e4, 2e5, 90):
        decision = experiment.ask(context={"income": income, "constant": 7, "zero": 0.0})
        right.append((decision.arm == "a") == (income > 1.1e5))
        experiment.tell(decision.id, float(right[-1] != minimize))
    assert np.mean(right[50:]) >= 0.8  # without the context it would be a half
    assert experiment.posterior()["columns"] == ["intercept", "income"]


def test_every_form_and_order_of_a_context_gives_the_same_choices(plain):
    forms = [dict, lambda row: dict(reversed(row.items())), pd.Series, lambda row: pd.DataFrame([row])]
    histories = []
    for form in forms:
        experiment = start(policy="linucb")
        for step in range(30):
            experiment.tell(experiment.ask(context=form(visitor(step))).id, step % 2)
        histories.append(experiment.history())
    for history in histories[1:]:
        pd.testing.assert_frame_equal(history, histories[0])


def test_a_batch_is_its_contexts_one_by_one(plain):
    contexts, (single, listed, framed) = [visitor(step) for step in range(40)], (start() for _ in range(3))
    for context in contexts:
        single.ask(context=context)
    listed.ask_many(context=contexts)
    framed.ask_many(context=pd.DataFrame(contexts))
    pd.testing.assert_frame_equal(listed.history(), single.history())
    pd.testing.assert_frame_equal(framed.history(), single.history())
    given = pd.DataFrame(contexts).add_prefix("context.")
    pd.testing.assert_frame_equal(single.history()[given.columns], given, check_dtype=False)
    assert len(single.ask_many(context=[])) == len(single.ask_many(context=given[:0])) == 0


@pytest.mark.parametrize("gap", [None, math.nan, pd.NA, np.float32("nan")])
def test_a_missing_value_is_an_absent_field(plain, gap):
    found = []
    for missing in ({}, {"age": gap, "city": gap}):
        experiment = start()
        for step in range(12):
            experiment.tell(experiment.ask(context={"age": step, "city": "x"} if step % 3 else missing).id, step % 2)
        found.append(experiment.posterior())
    assert "age is missing" in found[0]["columns"]
    np.testing.assert_equal(*found)


def test_categories_past_the_limit_share_a_column(plain):
    experiment = start(policy="uniform")
    decisions = experiment.ask_many(context=pd.DataFrame({"zip": pd.Categorical(range(105))}))
    experiment.tell_many([decision.id for decision in decisions][98:], [1] * 7)
    assert experiment.history()["context.zip"].tolist() == [*map(str, range(100)), *["(other)"] * 5]
    assert experiment.posterior()["columns"] == ["intercept", "zip=(other)", "zip=98", "zip=99"]


@pytest.mark.parametrize(
    ("context", "message"),
    [
        ({"age": math.inf, "new": "x"}, "'age' is inf"),
        ({"age": 10**400}, "must be finite"),
        ({"age": "old"}, "holds numbers"),
        ({"country": 3}, "holds categories"),
        ({"when": datetime.date(2020, 1, 1)}, "its hour"),
        ({"tags": ["a"]}, "a field for each item"),
        ({"text": "x" * 2000}, "short label"),
        ({(1, 2): 3}, "named by short strings"),
        ("DE", "must be a dict"),
        ([1.0, 2.0], "cannot be mixed"),
        (pd.DataFrame({"age": [1, 2]}), "2 contexts for 1 decision"),
        (pd.Series([1, 2], ["age", "age"]), "twice"),
        (dict.fromkeys(map(str, range(3000)), 1), "the limit is 2,000"),
    ],
)
def test_a_bad_context_changes_nothing(plain, context, message):
    experiment, untouched = start(), start()
    play(experiment, range(3))
    with pytest.raises(aw.ArmwiseError, match=message):
        experiment.ask(context=context)
    play(experiment, range(3, 6))
    play(untouched, range(6))
    pd.testing.assert_frame_equal(experiment.history(), untouched.history())


def test_a_vector_keeps_its_length(plain):
    experiment = start()
    experiment.ask(context=[1.0, 2.0, None])
    for context in ([1.0, 2.0], np.ones(4)):
        with pytest.raises(aw.ArmwiseError, match="earlier ones had 3"):
            experiment.ask(context=context)
    assert len(experiment.ask_many(context=np.ones((5, 3)))) == 5


def test_what_does_not_suit_is_refused(plain):
    matrix = start(MATRIX, aw.Linear(), policy="variance-ids")
    for message, action in [
        ("'thompson'", lambda: start(policy="ucb1")),
        ("does not use contexts", lambda: matrix.ask(context={"age": 3})),
        ("features alone", lambda: start(model=aw.Linear(effects="shared"))),
        ("effects must be", lambda: aw.Linear(effects="all")),
        ("one number", lambda: start(model=aw.Linear(prior_variance=[1, 2]))),
        ("one context", lambda: start().ask_many(context={"age": 3})),
        ("no arms=", lambda: start().ask(arms=MATRIX)),
        ("no ellipsoid", start().ellipsoid),
        ("with contexts", start(model=aw.Linear()).information),
    ]:
        with pytest.raises(aw.ArmwiseError, match=message):
            action()
    assert matrix.ask().id == 0


@pytest.mark.parametrize("policy", POLICIES)
def test_asks_before_any_reward_are_spread(plain, policy):
    experiment = start(["a", "b", "c"], policy=policy)
    counts = Counter(decision.arm for decision in experiment.ask_many(90, context=[0.0, 0.0]))
    assert all(12 <= counts[arm] <= 48 for arm in "abc")  # 4 standard deviations


def test_a_late_reward_meets_its_own_context(plain):
    experiment = start(model=aw.Linear())
    first, _ = experiment.ask(context={"city": "x"}), experiment.ask(context={"city": "y", "age": 3})
    experiment.tell(first.id, 5)
    found = experiment.posterior()
    assert found["columns"] == ["intercept", "city=x"]
    assert found["mean"].sum(axis=1).argmax() == found["arms"].index(first.arm)


@pytest.mark.parametrize("policy", POLICIES)
def test_only_eligible_arms_are_chosen(plain, policy):
    experiment = start(["a", "b", "c"], policy=policy)
    play(experiment, range(8))
    decision = experiment.ask(context=visitor(1), eligible=["c"])
    assert (decision.arm, decision.probability) == ("c", 1)
    with pytest.raises(aw.ArmwiseError):
        experiment.ask(context={"new": 1}, eligible=[])
    assert "context.new" not in experiment.history()


@pytest.mark.parametrize("minimize", [False, True])
@pytest.mark.parametrize("rewards", [(10, 1), (1e6, -1e6)])
def test_constant_rewards_favour_the_right_arm(plain, rewards, minimize):
    experiment = start([0, 1], aw.Linear(), aw.Earn(minimize=minimize), policy="thompson")
    for step in range(30):
        decision = experiment.ask(context=[step % 4, 1.0])
        experiment.tell(decision.id, rewards[decision.arm])
    assert (decision.arm, experiment.result().answer) == (minimize, minimize)
    assert 0.9 < decision.probability <= 1


def test_a_new_arm_takes_over_and_a_retired_one_stops(plain):
    experiment, rng, rates = start(), np.random.default_rng(0), {"a": 0.2, "b": 0.1, "c": 0.9}
    for step in range(190):
        if step == 150:
            experiment.add_arm("c")
        decision = experiment.ask(context={"age": rng.uniform(20, 60)})
        experiment.tell(decision.id, float(rng.random() < rates[decision.arm]))
    assert (experiment.history().arm[-20:] == "c").mean() >= 0.9
    experiment.retire_arm("c")
    assert experiment.ask(context={"age": 30}).arm != "c"
    assert experiment.posterior()["arms"] == ["a", "b"]


def test_a_window_randomises_and_counts_silence(plain):
    now = [0.0]
    experiment = start(reward_window=10, clock=lambda: now[0])
    decisions = experiment.ask_many(context=[visitor(step) for step in range(20)])
    assert all(0.4 < decision.probability < 0.6 for decision in decisions)
    now[0] = 11
    result = experiment.result()
    assert (result.samples, result.contenders[0]) == (20, result.answer)
    assert (result.table().estimate < 0.2).all()
    assert "depends on the context" in str(result)
    assert "depends on the context" in result.to_html()


def test_a_matrix_keeps_what_it_learned_before_its_first_context(plain):
    experiment = start(MATRIX, aw.Linear(), policy="uniform")
    for _ in range(30):
        decision = experiment.ask()
        experiment.tell(decision.id, 10.0 * decision.arm)
    experiment.ask(context={"age": 30})
    np.testing.assert_allclose(experiment.result().table().estimate, [20, 10, 0], atol=0.5)


def test_one_wild_value_does_not_undo_the_learning(plain):
    experiment = start()
    play(experiment, range(60))
    experiment.tell(experiment.ask(context={"age": 1e25}).id, 0)
    assert np.mean(play(experiment, range(60, 100))) >= 0.7


@pytest.mark.parametrize("arms", [["a", "b"], MATRIX], ids=["names", "matrix"])
def test_stored_and_reopened_equals_unbroken(request, tmp_path, arms):
    if arms is MATRIX:  # the other case is compiled, where more room could change the order of sums
        request.getfixturevalue("plain")
    url, unbroken = f"sqlite:///{tmp_path}/runs.db", start(arms, aw.Linear())
    stored = start(arms, aw.Linear(), storage=url)
    for experiment in (unbroken, stored):
        experiment.tell(experiment.ask().id, 1)
        experiment.ask(context={"age": 20})
    play(unbroken, range(40))
    for first in range(0, 40, 10):
        play(stored := aw.Experiment.open(url, "default"), range(first, first + 10))
    for experiment in (unbroken, stored):
        experiment.tell(1, 0)
    reopened = aw.Experiment.open(url, "default")
    pd.testing.assert_frame_equal(reopened.history(), unbroken.history(), check_exact=True)
    np.testing.assert_equal(reopened.posterior(), unbroken.posterior())


def test_the_simulator_measures_regret_in_each_context(plain):
    problem = aw.problems.contextual(2, 2, shared_sd=3, noise_sd=0.3)
    study = aw.simulate(problem, goal=aw.Earn(80), policies=["auto", "uniform"], runs=6, seed=0)
    # Two independent standard normals differ from their maximum by 1/√π on average, and nearly so for these.
    assert study["uniform"].regret.mean() / 80 == pytest.approx(1 / math.sqrt(math.pi), rel=0.45)
    assert study["auto"].regret.mean() < study["uniform"].regret.mean() / 3
    with pytest.raises(aw.ArmwiseError, match="does not suit"):
        aw.simulate(problem, goal=aw.Earn(10), model=aw.Logistic())


def test_the_short_path_decides_as_the_full_one(plain):
    values = [1.5, 2, True, np.float32(0.5), np.int64(3), None, math.nan, 1e30, np.float64(-1), 0.0]

    def play(keyed):
        experiment, made = aw.Experiment(["a", "b"], goal=aw.Earn(), model=aw.Linear(), seed=0), []
        for step, value in enumerate(values):
            made.append(experiment.ask(context={"x": value, "kind": "pqr"[step % 3]}, key=step if keyed else None))
            experiment.tell(made[-1].id, math.sin(step))
        for bad in ({"x": 10**400, "kind": "p"}, {"x": "1", "kind": "p"}, {"x": 1, "kind": ["p"]}, {"x": 1, "kind": 1}):
            with pytest.raises(aw.ArmwiseError, match="The context's"):
                experiment.ask(context=bad)
        return made, experiment.history().to_dict()

    assert repr(play(keyed=False)) == repr(play(keyed=True))
