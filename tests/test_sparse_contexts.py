"""Named arms with contexts under SparseLinear."""

import itertools
import json
import math

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

import armwise as aw
from armwise.experiment.storing import stored

pytestmark = pytest.mark.usefixtures("plain")


@pytest.fixture(autouse=True)
def short_chains(monkeypatch):
    monkeypatch.setattr("armwise.models.sparse.panel._APART", 1)
    for module in ("chains", "census"):
        monkeypatch.setattr(f"armwise.models.sparse.{module}.MOVES", 4)


def start(model=None, goal=None, policy="thompson", **options):
    model, goal = model or aw.SparseLinear(), goal or aw.Earn()
    return aw.Experiment(["a", "b"], goal=goal, model=model, policy=policy, seed=0, **options)


def test_inclusion_is_that_of_enumeration_on_standardised_columns(monkeypatch):
    monkeypatch.setattr("armwise.models.sparse.census._KEPT", 64)
    monkeypatch.setattr("armwise.models.sparse.crossed.GROWTH", 1)
    rng, experiment = np.random.default_rng(0), start(aw.SparseLinear(1, 2, 3), policy="uniform")
    ages, arms = rng.normal(5000, 300, 16), np.arange(16) % 2
    z = (ages - ages.mean()) / math.sqrt(ages.std() * np.ptp(ages))
    y = 2.5 * z * arms + rng.normal(size=16)
    for age, arm, reward in zip(ages, arms, y, strict=True):
        experiment.tell(experiment.ask(context={"age": age}, eligible=["ab"[arm]]).id, reward)
    rows = np.column_stack([column * block for column in (np.ones(16), z) for block in (1, 1 - arms, arms)])
    sets = np.array(list(itertools.product([0, 1], repeat=6)))
    fits = [stats.multivariate_normal.logpdf(y, cov=np.eye(16) + 3 * (rows * held) @ rows.T) for held in sets]
    exact = special.softmax(fits + sets.sum(axis=1) * math.log(2 / 4)) @ sets
    found = experiment.posterior()["inclusion"]
    assert list(found) == ["intercept", "a: intercept", "b: intercept", "age", "a: age", "b: age"]
    assert list(found.values()) == pytest.approx(exact, abs=0.05)  # 3 standard errors of 1,000 independent draws


@pytest.mark.parametrize("minimize", [False, True])
def test_an_arms_own_effects_are_named_in_the_fields_units_and_used(minimize):
    rng, experiment = np.random.default_rng(0), start(goal=aw.Earn(minimize=minimize), policy="auto")
    for step in range(60):
        context = {"price": rng.normal(0, 100), "city": rng.choice(["Oslo", "Rome", "Bern"]).item(), "x": rng.normal()}
        decision = experiment.ask(context=context, eligible=["ab"[step % 2]])
        edge = 3.0 * (decision.arm == "b" and context["city"] == "Rome") + (decision.arm == "a")
        experiment.tell(decision.id, edge + 0.02 * context["price"] + 0.1 * rng.normal())
    posterior, result = experiment.posterior(), experiment.result()
    means = dict(zip(posterior["inclusion"], posterior["mean"], strict=True))
    assert means["price"] + means["a: price"] == pytest.approx(0.02, abs=0.001)
    assert means["b: city=Rome"] - means["a: city=Rome"] == pytest.approx(3, abs=0.3)
    assert result.inclusion["x"] < 0.3
    assert json.loads(json.dumps(result.to_dict()))["inclusion"].keys() == means.keys()
    chosen = [experiment.ask(context={"price": 0, "city": city, "x": 0}).arm for city in ("Rome", "Oslo")]
    assert chosen == (["a", "b"] if minimize else ["b", "a"])


@pytest.mark.parametrize(("policy", "snapshots"), [("thompson", 10**6), ("variance-ids", 3), ("auto", 3)])
def test_reopening_changes_nothing_as_fields_and_arms_come_and_rewards_are_late(
    monkeypatch, tmp_path, policy, snapshots
):
    monkeypatch.setattr(stored, "_SNAPSHOT_EVERY", snapshots)

    def play(reach):
        waiting = []
        for step in range(5):
            contexts = [{"age": step**2, "city": f"c{step % 3}"}, {"late": step} if step > 1 else {}]
            waiting += reach().ask_many(2, context=contexts)
            reach().tell(waiting.pop(step % 2).id, math.sin(step))
            if step == 3:
                reach().add_arm("c")
        return reach().history(), reach().posterior()["inclusion"]

    settings = {"policy": policy, "goal": aw.Earn(half_life=20)}
    unbroken = start(**settings)
    start(**settings, storage=tmp_path / "runs.db")
    reopened, expected = play(lambda: aw.Experiment.open(tmp_path / "runs.db")), play(lambda: unbroken)
    pd.testing.assert_frame_equal(reopened[0], expected[0])
    assert reopened[1] == expected[1]


def test_probabilities_follow_each_context_of_a_batch():
    experiment = start(aw.SparseLinear(0.3))
    for x, arm in itertools.product((-1, 1, -2, 2), "ab"):
        experiment.tell(experiment.ask(context={"x": x}, eligible=[arm]).id, x * (arm == "b"))
    batch = experiment.ask_many(2, context=[{"x": 2}, {"x": -2}])
    assert list(batch.arms) == ["b", "a"]
    assert min(batch.probabilities) > 0.9


def test_odd_contexts_give_finite_chances_with_distinct_names():
    experiment = start(aw.SparseLinear(sparsity=50))
    assert list(experiment.posterior()["inclusion"].values()) == pytest.approx([1, 1, 1])
    for step, value in enumerate([0, 1e-50, None, 1e30, 1e30, -3]):
        experiment.tell(experiment.ask(context={"intercept": value, "a: intercept": step, "same": 1}).id, step)
    posterior = experiment.posterior()
    assert len(posterior["inclusion"]) == len(posterior["mean"]) == 12
    assert np.isfinite([posterior["mean"], posterior["sd"], list(posterior["inclusion"].values())]).all()
