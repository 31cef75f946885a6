"""Experiments and simulations over sets that are reached through an optimiser."""

import itertools
import math

import numpy as np
import pytest
from scipy import stats

import armwise as aw
from armwise.policies import TSUCB, ConfidenceBall, EpsilonGreedy

STATED = aw.Linear(noise_sd=0.5, prior_variance=2.0)
ROADS = [("s", "a"), ("a", (1, 2)), ("s", "b"), ("b", (1, 2)), ("a", "b")]
SETS = {
    "subsets": aw.Subsets(["a", "b", 3, ("d", 1), "e"], 2),
    "paths": aw.Paths(ROADS, "s", (1, 2)),
    "roads": aw.Paths(ROADS, "s", (1, 2), directed=False),
    "polytope": aw.Polytope([[1, 2, 1, 3, 1], [2, 1, 3, 1, 0.7]], [3, 3.5], low=0, high=1),
    "argmax": aw.Argmax(lambda weights: weights > 0, 5),
}
THETA = np.array([1.0, 2.5, 3.0, 0.5, 0.2])


def start(actions, model=STATED, minimize=True, **settings):
    return aw.Experiment(actions, goal=aw.Earn(minimize=minimize), model=model, seed=0, **settings)


def vector(actions, arm):
    if isinstance(actions, aw.Subsets):
        return np.array([item in arm for item in actions.items], float)
    if isinstance(actions, aw.Paths):
        crossed = [set(edge) for edge in itertools.pairwise(arm)]
        return np.array([set(edge) in crossed for edge in actions.edges], float)
    return np.array(arm)


def play(experiment, actions, rounds, theta=THETA):
    arms = []
    for _ in range(rounds):
        decision = experiment.ask()
        noise = np.random.default_rng(decision.id).normal(0, 0.5)
        experiment.tell(decision.id, vector(actions, decision.arm) @ theta + noise)
        arms.append(decision.arm)
    return arms


@pytest.mark.usefixtures("plain")
class TestPlain:
    @pytest.mark.parametrize("policy", ["auto", "thompson", TSUCB(4), EpsilonGreedy(0.3)])
    @pytest.mark.parametrize("name", SETS)
    def test_the_best_action_is_found_with_an_interval_that_holds_its_mean(self, name, policy):
        actions = SETS[name]
        theta = THETA - 0.8 * (name in ("polytope", "argmax"))
        experiment = start(actions, policy=policy)
        play(experiment, actions, 80, theta)
        expected = {"subsets": (("d", 1), "e"), "polytope": (0, 0, 0, 2 / 3, 1), "argmax": (0, 0, 0, 1, 1)}
        result, best = experiment.result(), expected.get(name, ("s", "a", "b", (1, 2)))
        regret = (vector(actions, result.answer) - vector(actions, best)) @ theta
        row = result.table().iloc[0]
        assert regret <= min(result.shortfall, 0.31)  # the nearest rivals are 0.3 behind, the others further
        assert row.low < vector(actions, result.answer) @ theta < row.high

    def test_totals_and_items_give_the_conjugate_posterior_in_any_order(self):
        actions, rng, rows, values = SETS["roads"], np.random.default_rng(0), [], []
        experiment = start(actions)
        for decision in reversed(experiment.ask_many(12)):
            edges = list(itertools.pairwise(decision.arm))
            told = rng.normal(size=len(edges) if decision.id % 3 else 1).tolist()
            named = {edge[::-1]: value for edge, value in zip(edges, told, strict=False)}
            experiment.tell(decision.id, [told[0], told, dict(reversed(named.items()))][decision.id % 3])
            rows += [vector(actions, part) for part in (edges if decision.id % 3 else [decision.arm])]
            values += told
        rows = np.array(rows)
        covariance = np.linalg.inv(np.eye(5) / 2 + rows.T @ rows / 0.25)
        assert experiment.posterior()["covariance"] == pytest.approx(covariance)
        assert experiment.posterior()["mean"] == pytest.approx(covariance @ rows.T @ values / 0.25)
        history = experiment.history()
        assert history.reward[1] == pytest.approx(sum(history["items"][1].values()))

    @pytest.mark.parametrize("minimize", [False, True])
    @pytest.mark.parametrize("itemised", [False, True])
    def test_logistic_learns_from_clicks(self, minimize, itemised):
        rng, odds = np.random.default_rng(0), np.array([-3.0, -2.0, 0.0, 1.0])
        experiment = start(aw.Subsets(4, 2), aw.Logistic(), minimize, policy="thompson")
        for _ in range(300):
            decision = experiment.ask()
            logits = odds[list(decision.arm)] if itemised else odds[list(decision.arm)].sum()
            experiment.tell(decision.id, rng.random(np.shape(logits)) < stats.logistic.cdf(logits))
        result, best = experiment.result(), [0, 1] if minimize else [2, 3]
        chance = 1 - stats.logistic.sf(odds[best]).prod() if itemised else stats.logistic.cdf(odds[best].sum())
        assert result.answer == tuple(best)
        assert result.table().estimate.iloc[0] == pytest.approx(chance, abs=0.08)  # 3 standard errors of 300 coins

    def test_a_windows_default_counts_against_each_item(self):
        now = [0.0]
        experiment = start(aw.Subsets(3, 2), aw.Logistic(), False, reward_window=5, clock=lambda: now[0])
        first, _ = experiment.ask_many(2)
        experiment.tell(first.id, [1, 0])
        now[0] = 10.0
        covariance = experiment.posterior()["covariance"]
        assert list(experiment.history().state) == ["settled", "expired"]
        assert np.count_nonzero(covariance) == 3

    def test_the_ball_matches_its_index_over_the_listed_rows(self):
        actions = aw.Subsets(5, 2)
        experiment = start(actions, minimize=False, policy="confidence-ball")
        rows = np.array([vector(actions, pair) for pair in itertools.combinations(range(5), 2)])
        play(experiment, actions, 2)
        for t in range(3, 20):
            ellipsoid, level = experiment.ellipsoid(), math.log(t * t / 0.05)
            beta = max(128 * 5 * math.log(t) * level, (8 / 3 * level) ** 2)
            index = rows @ ellipsoid.centre + math.sqrt(5 * beta) * abs(rows @ np.linalg.inv(ellipsoid.root)).max(
                axis=1
            )
            (arm,) = play(experiment, actions, 1)
            assert index[(rows == vector(actions, arm)).all(axis=1)] == pytest.approx(index.max())
        assert set(experiment.history().probability) == {1.0}
        assert experiment.estimate_probability(5) == (1.0, 0.0)

    @pytest.mark.parametrize("itemised", [False, True])
    def test_a_probability_is_estimated_as_things_stood(self, tmp_path, itemised):
        experiment = start(aw.Subsets(2, 1), minimize=False, policy="thompson", storage=tmp_path / "runs.db")
        for decision in experiment.ask_many(4):
            experiment.tell(decision.id, [0.1] if itemised else 0.1)
        belief, decision = experiment.posterior(), experiment.ask()
        contrast = 2 * vector(aw.Subsets(2, 1), decision.arm) - 1
        exact = stats.norm.cdf(contrast @ belief["mean"] / math.sqrt(contrast @ belief["covariance"] @ contrast))
        experiment.tell(decision.id, 50.0)
        value, error = aw.Experiment.open(tmp_path / "runs.db").estimate_probability(decision.id, 2500)
        assert math.isnan(decision.probability)
        assert abs(value - exact) < 4 * error <= 0.04

    @pytest.mark.parametrize("policy", ["auto", ConfidenceBall(order=1)])
    @pytest.mark.parametrize("name", SETS)
    def test_reopening_changes_no_decision(self, storage, name, policy):
        actions, arms = SETS[name], []
        start(actions, aw.Linear(), policy=policy, storage=storage).close()
        for _ in range(3):
            with aw.Experiment.open(storage, arms=actions if name == "argmax" else None) as experiment:
                arms += play(experiment, actions, 3)
        assert arms == play(start(actions, aw.Linear(), policy=policy), actions, 9)
        with start(actions, aw.Linear(), storage=storage) as experiment:
            assert list(experiment.history().arm) == arms
            assert experiment.ask(key="once") == experiment.ask(key="once")

    def test_a_stored_set_must_be_the_same_one(self, tmp_path):
        start(SETS["argmax"], storage=tmp_path / "own.db")
        start(aw.Subsets(4, 2), storage=tmp_path / "some.db")
        with pytest.raises(aw.ArmwiseError, match=r"aw.Argmax\(function, 5\)"):
            aw.Experiment.open(tmp_path / "own.db")
        with pytest.raises(aw.ConflictError, match="3 of 4"):
            start(aw.Subsets(4, 3), storage=tmp_path / "some.db")
        with pytest.raises(aw.ArmwiseError, match="cannot be stored"):
            start(aw.Subsets([1j, 2j], 1), storage=tmp_path / "odd.db")

    @pytest.mark.parametrize(
        ("reward", "words"),
        [([1.0], "1 values"), ([1, math.nan], "nan"), ({9: 1}, "not among"), ({}, "no value"), ("3", "'3'")],
    )
    def test_bad_feedback_changes_nothing(self, reward, words):
        experiment = start(aw.Subsets(4, 2))
        experiment.ask_many(2)
        with pytest.raises(aw.ArmwiseError, match=words):
            experiment.tell_many([0, 1], [[1, 2], reward])
        assert experiment.result().samples == 0

    def test_a_context_is_refused(self):
        with pytest.raises(aw.ArmwiseError, match="Subsets is a fixed set"):
            start(aw.Subsets(4, 2)).ask(context={"age": 31})

    def test_items_can_be_told_again_but_not_changed(self):
        experiment = start(aw.Subsets(4, 2))
        for _ in range(2):
            experiment.tell(experiment.ask(key="a").id, [1, 2])
        with pytest.raises(aw.ConflictError):
            experiment.tell(0, [2, 1])
        assert experiment.result().samples == 1

    @pytest.mark.parametrize(
        ("settings", "words"),
        [
            ({"policy": "bayes-ucb"}, "needs a list.*'confidence-ball', 'epsilon-greedy', 'ts-ucb', 'thompson'"),
            ({"policy": ConfidenceBall(order=2)}, "order=1"),
            ({"model": None, "goal": None}, "aw.Linear"),
            ({"model": aw.Gaussian(), "policy": "thompson"}, "aw.Linear"),
            ({"model": aw.Linear(prior_mean=[1, 2])}, "prior_mean is for 2"),
            ({"goal": aw.Earn(min_share=0.1)}, "min_share"),
            ({"goal": aw.Earn()}, "cycles"),
        ],
    )
    def test_what_cannot_work_is_refused(self, settings, words):
        with pytest.raises(aw.ArmwiseError, match=words):
            aw.Experiment(SETS["roads"], **{"goal": aw.Earn(minimize=True), "model": STATED} | settings)

    @pytest.mark.parametrize("minimize", [False, True])
    @pytest.mark.parametrize("feedback", ["total", "items"])
    def test_simulated_regret_is_measured_from_the_best_action(self, minimize, feedback):
        problem = aw.problems.subsets(3, 1, theta=[0, 1, 3], noise_sd=1e-3, feedback=feedback)
        goal = aw.Earn(horizon=10, minimize=minimize)
        stuck = aw.Linear(1e-3, 1e-20, prior_mean=[0, -1 if minimize else 1, 0])
        assert aw.simulate(problem, goal=goal, model=stuck, runs=2)["auto"].regret == pytest.approx(20 - 10 * minimize)

    @pytest.mark.parametrize("delay", [0, 3])
    def test_items_teach_more_than_totals(self, delay):
        total, items = (
            aw.simulate(
                aw.problems.subsets(12, 4, noise_sd=0.1, feedback=feedback),
                goal=aw.Earn(horizon=20),
                policies="thompson",
                runs=12,
                delay=delay,
                seed=0,
            )["thompson"].regret.mean()
            for feedback in ("total", "items")
        )
        assert items < 0.8 * total  # every item is known after about a quarter as many rounds


@pytest.mark.parametrize("fault", [ZeroDivisionError(), [1.0], None, [0, math.nan, 0], "abc"])
@pytest.mark.parametrize("n", [1, 3])
def test_a_failing_argmax_changes_nothing_when_compiled(tmp_path, fault, n):
    faults = []

    def sphere(weights):
        if faults and faults.pop():
            if isinstance(fault, Exception):
                raise fault
            return fault
        return weights / np.linalg.norm(weights)

    experiment = start(aw.Argmax(sphere, 3), storage=tmp_path / "runs.db" if n == 1 else None)
    faults += [True] + [False] * (n - 1)
    with pytest.raises(aw.ArmwiseError, match="our argmax function"):
        experiment.ask_many(n)
    assert experiment.ask() == start(aw.Argmax(sphere, 3)).ask()


def test_compiled_code_chooses_as_plain_python_does(request):
    def arms():
        return [play(start(SETS[name], policy="thompson"), SETS[name], 20) for name in ("polytope", "roads")]

    compiled = arms()
    request.getfixturevalue("plain")
    assert arms() == compiled


def test_a_retry_after_a_snapshot_still_has_no_probability(plain, monkeypatch, tmp_path):
    monkeypatch.setattr("armwise.experiment.storing.stored.StoredKeeper._interval", lambda _: 1)
    experiment = start(SETS["subsets"], storage=tmp_path / "runs.db")
    first = experiment.ask(key="once")
    experiment.tell(first.id, 1)
    again = aw.Experiment.open(tmp_path / "runs.db").ask(key="once")
    assert (again.arm, math.isnan(again.probability)) == (first.arm, True)
