"""Rows that change from one ask to the next."""

import json
import math
import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import armwise as aw
from armwise.policies import OFUL, TSUCB, ConfidenceBall, LinUCB

ROWS = np.random.default_rng(0).normal(size=(5, 3))
THETA = np.array([1.0, -1.0, 0.5])
KNOWN = aw.Linear(noise_sd=0.5, prior_variance=2)
INDICES = ["auto", "bayes-ucb", "gp-ucb", "linucb", TSUCB(8)]
OPTIMISTS = ["oful", OFUL(switch=1), "confidence-ball", ConfidenceBall(order=1), "variance-ids"]
PAIRS = [(aw.Linear(), policy) for policy in [*INDICES, *OPTIMISTS, "thompson", "uniform"]]
PAIRS += [(aw.Logistic(), policy) for policy in ["auto", "thompson", "glm-ucb"]]


@pytest.fixture(autouse=True)
def few_draws(monkeypatch):
    monkeypatch.setattr("armwise.models.linear.IDS_DRAWS", 20)


def start(model=KNOWN, policy="auto", rows=None, goal=None, **more):
    return aw.Experiment(rows, goal=goal or aw.Earn(), model=model, policy=policy, seed=0, **more)


def pay(experiment, x, rng):
    value = x @ THETA + 0.5 * rng.normal()
    return int(value > 0) if experiment.model.binary else value


def play(experiment, counts, seed=1):
    """Return the chosen rows and their rewards. A count of 0 brings no offer."""
    rng, seen, rewards = np.random.default_rng(seed), [], []
    for count in counts:
        rows = rng.normal(size=(count, 3)) if count else ROWS
        decision = experiment.ask(arms=rows if count else None)
        seen.append(rows[decision.arm])
        rewards.append(pay(experiment, seen[-1], rng))
        experiment.tell(decision.id, rewards[-1])
    return np.array(seen), np.array(rewards)


def conjugate(seen, rewards):
    covariance = np.linalg.inv(seen.T @ seen * 4 + np.eye(3) / 2)
    return covariance @ seen.T @ rewards * 4, covariance


@pytest.mark.parametrize("minimize", [False, True])
@pytest.mark.parametrize("window", [None, "1h"])
def test_late_rewards_meet_their_own_rows_across_the_switch(plain, minimize, window):
    experiment = start(policy="linucb", rows=ROWS, goal=aw.Earn(minimize=minimize), reward_window=window)
    rng, (seen, rewards), late = np.random.default_rng(2), map(list, play(experiment, [0, 0])), []
    split = experiment.allocate()
    for count in (0, 2, 9, 0, 1, 30, 4):
        rows = rng.normal(size=(count, 3)) if count else ROWS
        decision = experiment.ask(arms=rows if count else None)
        late.append((decision.id, rows[decision.arm]))
    experiment.cancel(late.pop(2)[0])
    arm = max(split.weights, key=split.weights.get)
    experiment.tell_totals(split.id, {arm: (1, 3.0, 9.0)})
    for id, x in reversed(late):
        seen.append(x)
        rewards.append(pay(experiment, x, rng))
        experiment.tell(id, rewards[-1])
    mean, covariance = conjugate(np.array([*seen, ROWS[arm]]), np.array([*rewards, 3.0]))
    assert experiment.posterior()["mean"] == pytest.approx(mean, rel=1e-10)
    assert experiment.posterior()["covariance"] == pytest.approx(covariance, rel=1e-10)
    assert experiment.ellipsoid().centre == pytest.approx(mean)
    rows = rng.normal(size=(40, 3))
    index = (-1) ** minimize * rows @ mean + 2 * np.sqrt(((rows @ covariance) * rows).sum(axis=1))
    assert experiment.ask(arms=rows).arm == index.argmax()


@pytest.mark.parametrize(("model", "policy"), [pair for pair in PAIRS if pair[1] != "uniform"], ids=str)
def test_offering_the_same_rows_changes_no_choice(plain, model, policy):
    def history(*offers):
        experiment, rng = start(model, policy, ROWS, aw.Earn(half_life=40)), np.random.default_rng(3)
        for offer in offers:
            decision = experiment.ask(arms=offer)
            experiment.tell(decision.id, pay(experiment, ROWS[decision.arm], rng))
        return experiment.history()[["arm", "probability", "reward"]]

    fixed = 0 if getattr(policy, "switch", None) else 4  # it renews its ellipsoid when the rows begin to change
    pd.testing.assert_frame_equal(history(*[None] * fixed, *[ROWS] * (12 - fixed)), history(*[None] * 12))


@pytest.mark.parametrize(("model", "policy"), PAIRS, ids=str)
def test_a_reopened_experiment_goes_on_as_an_unbroken_one(plain, tmp_path, model, policy):
    rows = ROWS if len(str(policy)) % 2 else None

    def stretch(experiment, counts):
        with experiment.transaction():
            play(experiment, counts)
            batch = experiment.ask_many(3, arms={"a": ROWS[0], "a longer name": ROWS[1], 7: ROWS[2]})
            experiment.cancel(batch[0].id)
            experiment.tell(batch[2].id, 1)
        return experiment

    first = [3 if rows is None else 0, 2, 4]
    stretch(start(model, policy, rows, storage=tmp_path / "runs.db"), first).close()
    with aw.Experiment.open(tmp_path / "runs.db") as resumed:
        history = stretch(resumed, [4, 7]).history()
    unbroken = stretch(stretch(start(model, policy, rows), first), [4, 7])
    pd.testing.assert_frame_equal(history, unbroken.history(), check_exact=True)
    assert history.probability.between(0, 1, "right").all()
    with start(model, policy, rows, storage=tmp_path / "runs.db") as again:
        assert again.posterior()["mean"] == pytest.approx(unbroken.posterior()["mean"])


def test_rare_switching_is_optimistic_over_the_ellipsoid_that_it_kept(plain):
    experiment = start(policy=OFUL(switch=1e50))
    play(experiment, [4])
    kept, rng = experiment.ellipsoid(), np.random.default_rng(4)
    for _ in range(10):
        rows = rng.normal(size=(8, 3))
        decision = experiment.ask(arms=rows)
        assert decision.arm == kept.bounds(rows)[1].argmax()
        experiment.tell(decision.id, -20.0)


def test_thompsons_probability_follows_each_offer_and_the_minimum_share(plain):
    experiment = start(policy="thompson", goal=aw.Earn(min_share=0.1))
    mean, covariance = conjugate(*play(experiment, [6]))
    for rows in (ROWS[:2], ROWS[2:4]):
        apart = rows[0] - rows[1]
        chance = 0.1 + 0.8 * stats.norm.cdf(apart @ mean / math.sqrt(apart @ covariance @ apart))
        batch = experiment.ask_many(600, arms=rows)
        assert batch.probabilities == pytest.approx(np.where(batch.arms == 0, chance, 1 - chance), abs=1e-5)
        assert np.mean(batch.arms == 0) == pytest.approx(chance, abs=0.08)  # four standard errors


@pytest.mark.parametrize("model", [KNOWN, aw.Logistic()])
def test_pending_asks_spread_within_a_batch_and_between_asks(plain, model):
    assert sorted(start(model).ask_many(4, arms=np.eye(4)).arms) == [0, 1, 2, 3]
    experiment = start(model)
    chosen = [np.roll(range(4), k)[experiment.ask(arms=np.roll(np.eye(4), k, axis=0)).arm] for k in range(4)]
    assert sorted(chosen) == [0, 1, 2, 3]


def test_named_features_are_matched_by_name(plain, tmp_path):
    frame = pd.DataFrame({"price": [1.0, 0.0], "size": [0.0, 1.0]})
    start(aw.Linear(1, 1, [5, -5]), LinUCB(0), frame, storage=tmp_path / "runs.db").close()
    with aw.Experiment.open(tmp_path / "runs.db") as experiment:
        assert experiment.ask(arms=frame[["size", "price"]]).arm == 0
        assert experiment.ask(arms=[{"size": 1, "price": 0}, {"price": 2, "size": 0}]).arm == 1
        assert experiment.ask(arms={"x": {"size": 1, "price": 0}, "y": {"size": 0, "price": 3}}).arm == "y"
        assert experiment.history()["features.price"].tolist() == [1, 2, 3]


@pytest.mark.parametrize("name", ["", "7", 7, -(2**70), "é\0", "\ud800", "x" * 200])
def test_a_name_comes_back_as_it_was_given_even_on_a_retry(plain, name):
    experiment = start(aw.Linear(1, 1, 1), LinUCB(0))
    decision = experiment.ask(arms={"other": [0], name: [1]}, key="request")
    assert experiment.ask(arms=[[0], [1]]).arm == 1
    assert experiment.ask(arms={"new": [1]}, key="request") == decision
    assert (decision.arm, type(decision.arm)) == (name, type(name))


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"arms": np.ones((2, 4))}, "4 features"),
        ({"arms": [[1, 2, math.nan]]}, "Row 0, column 2"),
        ({"arms": {"a": [1, 2, 3], "b": [math.inf, 2, 3]}}, "Row 1, column 0"),
        ({"arms": [1, 2, 3]}, "shape"),
        ({"arms": np.array(3)}, "shape"),
        ({"arms": [[1, 2, 3], [1]]}, "equally long"),
        ({"arms": "rows"}, "matrix"),
        ({"arms": []}, "0 rows"),
        ({"arms": {}}, "0 rows"),
        ({"arms": np.ones((0, 3))}, "0 rows"),
        ({"arms": pd.DataFrame(columns=list("abc"))}, "0 rows"),
        ({"arms": pd.DataFrame(ROWS, columns=list("abd"))}, "lacks the feature 'c'"),
        ({"arms": pd.DataFrame(np.ones((2, 4)), columns=list("abcc"))}, "'c' twice"),
        ({"arms": [{"a": 1, "b": 1, "c": 1}, {"a": 1}]}, "Row 1"),
        ({"arms": {(1, 2): [1, 2, 3]}}, "tuple"),
        ({"arms": {"x" * 201: [1, 2, 3]}}, "200 bytes"),
        ({"arms": np.ones((11, 3))}, "min_share"),
        ({"arms": ROWS, "eligible": [0]}, "eligible"),
        ({"arms": ROWS, "context": {"age": 1}}, "context"),
    ],
)
@pytest.mark.parametrize("switched", [False, True])
def test_a_bad_offer_changes_nothing(plain, options, words, switched):
    frame = pd.DataFrame(ROWS, columns=list("abc"))
    experiment, twin = (start(policy="uniform", rows=frame, goal=aw.Earn(min_share=0.1)) for _ in range(2))
    for one in (experiment, twin) if switched else ():
        one.ask(arms=ROWS)
    with pytest.raises(aw.ArmwiseError, match=words):
        experiment.ask(**options)
    assert experiment.ask() == twin.ask()
    pd.testing.assert_frame_equal(experiment.history(), twin.history())


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: start().ask(), "no arms of its own"),
        (lambda: start().posterior(), "No rows have been offered"),
        (lambda: start().ellipsoid(), "No rows have been offered"),
        (lambda: start().information(), "list of arms"),
        (lambda: start().allocate(), "totals"),
        (lambda: start(aw.Linear(1, [1, 1])).ask(arms=ROWS), "2 features"),
        (lambda: start(policy="ucb1"), "'linucb'"),
        (lambda: start(goal=aw.Best()), "Earn"),
        (lambda: aw.problems.linear(ROWS, changing=True), "number of rows"),
        (lambda: aw.simulate(aw.problems.linear(3, 2, changing=True), goal=aw.Earn(5), model=aw.Gaussian()), "Linear"),
    ],
)
def test_refusals(plain, make, words):
    with pytest.raises(aw.ArmwiseError, match=words):
        make()


def test_silence_counts_at_the_chosen_row(plain):
    now = [0.0]
    experiment = start(reward_window="1h", default_reward=-1, clock=lambda: now[0])
    decision, now[0] = experiment.ask(arms=ROWS), 4000.0
    assert experiment.posterior()["mean"] == pytest.approx(conjugate(ROWS[[decision.arm]], np.array([-1]))[0])


@pytest.mark.parametrize("rows", [None, ROWS])
def test_a_result_reports_the_coefficients(plain, rows):
    experiment = start(rows=rows, goal=aw.Earn(minimize=True))
    assert "0 samples" in repr(experiment.result())
    experiment.cancel(experiment.ask(arms=pd.DataFrame(ROWS, columns=["<a>", "b", "c"])).id)
    mean, _ = conjugate(*play(experiment, [4] * 60))
    result = pickle.loads(pickle.dumps(experiment.result()))
    assert result.table().estimate.to_numpy() == pytest.approx(mean)
    assert result.table().state.to_dict() == {"<a>": "positive", "b": "negative", "c": "positive"}
    assert (result.answer, result.samples) == (None, 60)
    assert "&lt;a&gt;" in result.to_html()
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["contenders"] == []


def test_a_logistic_problem_with_late_rewards_is_learned(plain):
    problem = aw.problems.logistic(5, theta=[6, -6], changing=True)
    study = aw.simulate(problem, goal=aw.Earn(100), policies=["auto", "uniform"], runs=2, seed=0, delay=3)
    assert 0 <= study["auto"].regret.max() < study["uniform"].regret.min() / 3


def test_simulated_regret_is_from_the_best_row_on_offer():
    problem = aw.problems.linear(4, theta=[1.0], changing=True)
    study = aw.simulate(problem, goal=aw.Earn(1000), policies=["uniform"], runs=20, seed=0)
    assert study["uniform"].regret.mean() == pytest.approx(600, abs=18)  # E max of four U(−1, 1); four errors


@pytest.mark.parametrize("form", [np.asarray, np.asfortranarray, np.ndarray.tolist, lambda rows: dict(enumerate(rows))])
def test_the_short_path_decides_as_the_full_one(plain, form):
    def play(keyed):
        experiment, rng, made = aw.Experiment(None, goal=aw.Earn(), model=KNOWN, seed=0), np.random.default_rng(0), []
        for step, rows in enumerate((4, 4, 2, 6, 1, 6, 3)):
            made.append(experiment.ask(arms=form(rng.normal(size=(rows, 3))), key=step if keyed else None))
            experiment.tell(made[-1].id, rng.normal())
        return made, experiment.history().to_dict()

    assert repr(play(keyed=False)) == repr(play(keyed=True))


@pytest.mark.parametrize("value", [np.nan, -np.inf, 2e30, 1e200])
def test_a_bad_number_is_named_in_an_offer_of_the_usual_shape(plain, value):
    experiment = aw.Experiment(None, goal=aw.Earn(), model=KNOWN)
    experiment.ask(arms=np.eye(2))
    with pytest.raises(aw.ArmwiseError, match="Row 1, column 0"):
        experiment.ask(arms=np.array([[1, 0], [value, 1]]))
    assert experiment.ask(arms=np.full((2, 2), 1e30)).id == 1
