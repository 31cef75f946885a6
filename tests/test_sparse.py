"""Experiments under SparseLinear, through every door."""

import functools
import json
import math

import numpy as np
import pandas as pd
import pytest
from fastapi.testclient import TestClient

import armwise as aw
from armwise.cli import main
from armwise.experiment.storing import stored
from armwise.models.appraisal import new_appraisal
from armwise.models.sparse.panel import new_poll
from armwise.server.app import create_app

pytestmark = pytest.mark.usefixtures("plain")

ROWS = pd.DataFrame(np.random.default_rng(0).normal(size=(6, 4)), columns=["age", "price", "stars", "size"])
MEANS = 2 * ROWS.price.to_numpy()
POLICIES = ["thompson", "variance-ids", "ts-ucb", "horizon-index"]


@pytest.fixture(autouse=True)
def short_chains(monkeypatch):
    monkeypatch.setattr("armwise.models.sparse.panel._APART", 1)
    for module in ("models.sparse.chains", "models.sparse.census", "policies.sparse.sets"):
        monkeypatch.setattr(f"armwise.{module}.MOVES", 4)


def start(arms=ROWS, policy="thompson", goal=None, model=None, **options):
    model = model or aw.SparseLinear()
    return aw.Experiment(arms, goal=goal or aw.Earn(), model=model, policy=policy, seed=0, **options)


def teach(experiment, counts=5, means=MEANS):
    rng = np.random.default_rng(1)
    for arm, mean in enumerate(means):
        ids = experiment.ask_many(counts, eligible=[arm]).ids
        experiment.tell_many(ids, mean + 0.2 * rng.normal(size=counts))
    return experiment


@pytest.mark.parametrize(
    ("policy", "sampler", "snapshots", "changing"),
    [
        ("thompson", "gibbs", 10**6, False),
        ("variance-ids", "gibbs", 3, False),
        ("auto", "gibbs", 10**6, True),
        ("thompson", "langevin", 3, True),
    ],
)
def test_a_reopened_experiment_makes_the_same_choices(monkeypatch, tmp_path, policy, sampler, snapshots, changing):
    monkeypatch.setattr(stored, "_SNAPSHOT_EVERY", snapshots)

    def play(reach):
        waiting = []
        for step in range(5):
            offer = {"arms": ROWS[: 2 + step]} if changing and step > 1 else {"eligible": range(step % 2, 6)}
            waiting += reach().ask_many(2, **offer)
            late = waiting.pop(step % 2)
            reach().tell(late.id, MEANS[late.arm] + math.sin(step))
        return reach().history()

    settings = {"policy": policy, "model": aw.SparseLinear(sampler=sampler), "goal": aw.Earn(half_life=20)}
    unbroken = start(**settings)
    start(**settings, storage=tmp_path / "runs.db")
    pd.testing.assert_frame_equal(play(lambda: aw.Experiment.open(tmp_path / "runs.db")), play(lambda: unbroken))


def test_reading_changes_no_choice_and_late_probabilities_are_the_stated_ones():
    read, unread = start(), start(reward_window="1h")
    for step in range(4):
        for experiment in (read, unread):
            decision = experiment.ask()
            experiment.tell(decision.id, MEANS[decision.arm] + step)
        read.posterior()
    pd.testing.assert_frame_equal(read.history()[["arm", "probability"]], unread.history()[["arm", "probability"]])


def test_thompson_probabilities_are_the_frequencies_even_with_ties():
    batch = start(np.eye(5), model=aw.SparseLinear(1, 1)).ask_many(3000, eligible=[0, 1, 2, 4])
    stated = pd.Series(batch.probabilities).groupby(batch.arms).first()
    assert list(stated.index) == [0, 1, 2, 4]
    assert stated.sum() == pytest.approx(1)
    assert np.bincount(batch.arms.astype(int))[stated.index] / 3000 == pytest.approx(stated, abs=0.032)  # 4 sd


@pytest.mark.parametrize("minimize", [False, True])
def test_the_feature_that_matters_is_named(minimize):
    experiment = teach(start(goal=aw.Earn(minimize=minimize)))
    posterior, result = experiment.posterior(), experiment.result()
    assert posterior["inclusion"]["price"] > 0.99 > 0.5 > posterior["inclusion"]["age"]
    assert posterior["mean"] == pytest.approx([0, 2, 0, 0], abs=0.2)
    assert next(iter(result.inclusion)) == "price"
    assert "'price' (100%)" in result.notes[0]
    assert result.answer == (MEANS.argmin() if minimize else MEANS.argmax())
    assert result.table().estimate.sort_index().to_numpy() == pytest.approx(MEANS, abs=0.3)


@pytest.mark.parametrize("policy", POLICIES)
def test_totals_teach_every_policy_the_best_row(policy):
    experiment = start(policy=policy)
    experiment.warm_start(pd.DataFrame({"arm": [*range(6)] * 100, "reward": np.tile(MEANS, 100) + np.sin(range(600))}))
    assert experiment.ask().arm == MEANS.argmax()
    assert experiment.ask(eligible=np.argsort(MEANS)[:3].tolist()).arm == np.argsort(MEANS)[2]


def test_the_appraisal_is_that_of_the_published_formulas():
    experiment, eligible = start(), np.array([1, 1, 0, 1, 1, 1], bool)
    experiment.tell(experiment.ask().id, 1.0)
    experiment.result()
    knowledge, out = experiment._keeper.core.engine.knowledge, new_appraisal(6)
    appraiser = experiment.model.appraiser(6, False, True)
    appraiser.appraise(knowledge, np.zeros(6, int), eligible, out)
    thetas, rows = appraiser.poll.panel.thetas, ROWS.to_numpy()
    values = np.where(eligible, thetas @ rows.T, -np.inf)
    winners = values.argmax(axis=1)
    shifts = np.array([thetas[winners == winner].mean(axis=0) for winner in winners]) - thetas.mean(axis=0)
    assert out.gain == pytest.approx(np.diag(rows @ (shifts.T @ shifts / len(shifts)) @ rows.T))
    assert out.regret[eligible] == pytest.approx(values.max(axis=1).mean() - values.mean(axis=0)[eligible])
    before = out.gain.copy()
    appraiser.appraise(knowledge, np.array([3, 0, 0, 0, 0, 0]), eligible, out)
    assert out.gain[0] < before[0]


@pytest.mark.parametrize("policy", ["thompson", aw.policies.TSUCB(4)], ids=str)
def test_a_set_of_actions_finds_its_one_good_item(tmp_path, policy):
    items, rng = aw.Subsets([("a", 1), "b", "c", "d", "e", "f"], 2), np.random.default_rng(0)
    experiment = start(items, policy, storage=tmp_path / "runs.db")
    assert experiment.result().answer is None
    for step in range(16):
        decision = experiment.ask()
        values = [3.0 * (item == "e") + 0.2 * rng.normal() for item in decision.arm]
        experiment.tell(decision.id, values if step % 2 else sum(values))
    result = aw.Experiment.open(tmp_path / "runs.db").result()
    assert "e" in result.answer
    assert next(iter(json.loads(json.dumps(result.to_dict()))["inclusion"])) == "e"


def test_ten_thousand_features_need_no_square_matrix():
    experiment = start(np.random.default_rng(0).normal(size=(3, 10_000)))
    assert experiment._keeper.core.state.nbytes < 10_000**2 * 8 / 25
    with pytest.raises(aw.ArmwiseError, match="fixed matrix"):
        experiment.ask(arms=np.ones((2, 10_000)))


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: start(model=aw.SparseLinear(sparsity=5)), "only 4 features"),
        (lambda: start(None, model=aw.SparseLinear(sparsity=5)).ask(arms=ROWS), "only 4 features"),
        (lambda: aw.SparseLinear(sparsity=0), "sparsity"),
        (lambda: aw.SparseLinear(sparsity=math.nan), "sparsity"),
        (lambda: aw.SparseLinear(noise_sd=-1), "noise_sd"),
        (lambda: aw.SparseLinear(sampler="hmc"), '"gibbs" or "langevin"'),
        (lambda: aw.SparseLinear(prior_variance=np.eye(2)), "not a matrix"),
        (lambda: start(["a", "b"], model=aw.SparseLinear(sampler="langevin")), 'need sampler="gibbs"'),
        (lambda: start(["a", "b"], "bayes-ucb"), "'thompson'"),
        (lambda: start(["a", "b"]).ask(context=[1.0] * 700), "limit is 682"),
        (lambda: start().ask(context={"age": 3}), "goes with named arms"),
        (lambda: start(policy="oful"), "'thompson'"),
        (lambda: start(goal=aw.Best(), policy="auto"), "cannot answer Best"),
        (lambda: start(aw.Subsets(5, 2), "epsilon-greedy"), "'thompson' or 'ts-ucb'"),
        (lambda: start(aw.Subsets(3000, 2)), "fixed matrix"),
        (lambda: start().rank(2), "cannot rank"),
        (lambda: start().ellipsoid(), "no ellipsoid"),
        (lambda: start(np.ones((2, 5001)), model=aw.Linear()), "SparseLinear"),
    ],
)
def test_what_makes_no_sense_is_refused(call, words):
    with pytest.raises(aw.ArmwiseError, match=words):
        call()


def test_the_service_chooses_as_the_library_does(tmp_path):
    twin, model = start(model=aw.SparseLinear(sparsity=1)), {"kind": "SparseLinear", "settings": {"sparsity": 1}}
    body = {"name": "e", "arms": ROWS.to_dict("records"), "goal": "Earn", "model": model, "policy": "thompson"}
    with TestClient(create_app(tmp_path / "runs.db"), base_url="http://localhost") as client:
        assert client.post("/experiments", json=body | {"seed": 0}).status_code == 201
        for _ in range(3):
            served, expected = client.post("/experiments/e/ask", json={}).json(), twin.ask()
            assert (served["arm"], served["probability"]) == (expected.arm, expected.probability)
            client.post("/experiments/e/tell", json={"id": served["id"], "reward": MEANS[expected.arm]})
            twin.tell(expected.id, MEANS[expected.arm])
        assert client.get("/experiments/e/result").json()["inclusion"] == twin.result().inclusion


def test_the_command_line_keeps_the_features_names(tmp_path, monkeypatch, capsys):
    def run(line, status=0):
        with pytest.raises(SystemExit) as ending:
            main(line.split())
        assert ending.value.code == status
        return capsys.readouterr().out

    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("ARMWISE_STORAGE", "runs.db")
    ROWS.to_csv("rows.csv", index=False)
    run("create --features rows.csv --goal earn --model sparse-linear:many", status=2)
    run("create --features rows.csv --goal earn --model sparse-linear:2:gibbs --noise-sd 1")
    assert aw.Experiment.open("runs.db").model == aw.SparseLinear(1, 2)
    run("ask")
    run("tell 0 1.5")
    assert json.loads(run("report --json"))["inclusion"].keys() == set(ROWS)
    assert "auto" in run("simulate gaussian --features rows.csv --model sparse-linear --horizon 2 --runs 2")


@pytest.mark.parametrize("offer", [{}, {"arms": ROWS}], ids=["fixed", "changing"])
def test_a_batch_is_spread_over_rows(offer):
    assert len(set(start(policy="auto").ask_many(6, **offer).arms)) > 2


@pytest.mark.parametrize("kind", ["fixed", "wide", "changing", "contexts"])
def test_a_replay_finds_the_draws_that_several_rewards_shared(monkeypatch, tmp_path, kind):
    for name, value in {"_EARLY": 1, "_GROWTH": 0.5, "_MOVED": 1e9}.items():
        monkeypatch.setattr(f"armwise.models.sparse.chains.{name}", value)
    monkeypatch.setattr("armwise.models.sparse.tally.MOST_SQUARE", 0 if kind == "wide" else 100)
    monkeypatch.setattr("armwise.models.sparse.crossed.GROWTH", 3)
    monkeypatch.setattr("armwise.models.sparse.chains.MOVES", 1)
    monkeypatch.setattr("armwise.policies.sparse.rows.new_poll", functools.partial(new_poll, draws=4))
    arms, path = ["a", "b"] if kind == "contexts" else ROWS, tmp_path / "runs.db"
    experiment, lagged = start(arms, "auto", aw.Earn(half_life=100), storage=path), 0
    for step in range(10):
        cue = {"changing": {"arms": ROWS[step % 2 :]}, "contexts": {"context": [step % 2]}}.get(kind, {})
        id = experiment.ask(**cue).id
        replayed = aw.Experiment.open(path)._keeper.core.engine
        live = experiment._keeper.core.engine
        panels = [engine.policy.inner for engine in (replayed, live)]
        while hasattr(panels[0], "inner"):
            panels = [policy.inner for policy in panels]
        again, used = (policy.survey.panel for policy in panels)
        for draw in range(4):
            again.take(replayed.knowledge, draw)
        assert np.array_equal(again.thetas, used.thetas)
        lagged += live.knowledge.regression.fit.lagging
        experiment.tell(id, math.sin(step))
    assert lagged >= 2


def test_the_chains_wait_on_a_familiar_row_and_follow_a_new_one():
    belief, batch = aw.SparseLinear(1, 1, 1).on(np.eye(3)).posterior(3), aw.Gaussian(1).belief(3, False)
    batch.merge(0, 5000.0, 1.0, 5000.0)
    belief.hear_totals(batch)
    for _ in range(10):
        belief.hear(0, 1.0)
    assert belief.regression.fit.epoch == 1
    belief.regression.theta[:, 1] = 0.0
    belief.hear(1, 0.0)
    assert belief.regression.fit.epoch == 2
