"""The best arm in each context, against separate experiments for the best arm."""

import pickle

import numpy as np
import pandas as pd
import pytest
from fastapi.testclient import TestClient
from typer.testing import CliRunner

import armwise as aw
from armwise.cli import app
from armwise.experiment.storing import stored
from armwise.server.app import create_app

pytestmark = pytest.mark.usefixtures("plain")

ARMS = ["a", "b", "c"]
RATES = {"DE": {"a": 0.2, "b": 0.9, "c": 0.3}, "FR": {"a": 0.9, "b": 0.4, "c": 0.1}}
GOAL = aw.BestPerContext(["DE", "FR"])


def coin(seed=0):
    rng = np.random.default_rng(seed)
    return lambda arm, context: rng.random() < RATES[context][arm]


@pytest.mark.parametrize("policy", ["auto", "rounds", "top-two"])
def test_find_names_each_winner(policy):
    result = aw.find(ARMS, coin(), goal=GOAL, policy=policy, budget=3000, seed=0)
    assert (result.decided, result.answer) == (True, {"DE": "b", "FR": "a"})
    table = pickle.loads(pickle.dumps(result)).table()
    assert list(table.index[table.state == "winner"]) == [("DE", "b"), ("FR", "a")]
    assert table.samples.to_dict() == result.history().groupby(["context", "arm"]).size().to_dict()


def test_minimizing_with_a_tie_within_epsilon():
    means = {"DE": {"a": 1, "b": 1, "c": 9}, "FR": {"a": 9, "b": 5, "c": 0}}
    goal = aw.BestPerContext(["DE", "FR"], epsilon=1, minimize=True)
    result = aw.find(ARMS, lambda arm, context: means[context][arm], goal=goal, model=aw.Gaussian(1.0), seed=0)
    assert result.answer in ({"DE": "a", "FR": "c"}, {"DE": "b", "FR": "c"})
    assert result.table().state["DE"].value_counts()["contender"] >= 1


def test_a_context_is_an_experiment_of_its_own_at_its_share_of_delta():
    both, alone = aw.Experiment(ARMS, goal=GOAL, seed=0), aw.Experiment(ARMS, goal=aw.Best(0.025), seed=0)
    score = coin()
    while not alone.done:
        assert "winner" not in set(both.result().table().state)
        ours, theirs = both.ask(context="FR"), alone.ask()
        assert (ours.arm, ours.probability) == (theirs.arm, theirs.probability)
        both.tell(ours.id, reward := score(ours.arm, "FR"))
        alone.tell(theirs.id, reward)
    result = both.result()
    assert (result.decided, result.answer) == (False, {"DE": None, "FR": "a"})
    assert result.table().state["FR", "a"] == "winner"
    assert {(one.arm, one.probability) for one in both.ask_many(9, context="FR")} == {("a", 1.0)}
    assert {one.context for one in both.ask_many(9)} == {"DE"}


def play(reach, steps):
    """Contexts arrive or are chosen, and rewards come late, out of order or never."""
    rng, score, waiting, seen = np.random.default_rng(0), coin(), [], []
    for _ in range(steps):
        asked = reach().ask_many(context=rng.choice(["DE", "FR"], 3)) if rng.random() < 0.7 else reach().ask_many(3)
        waiting, seen = [*waiting, *asked], [*seen, *asked]
        late = [waiting.pop(int(rng.integers(min(len(waiting), 5)))) for _ in range(max(len(waiting) - 6, 0))]
        if late and rng.random() < 0.1:
            reach().cancel(late.pop().id)
        reach().tell_many([one.id for one in late], [score(one.arm, one.context) for one in late])
    return seen, reach().result()


@pytest.mark.parametrize("snapshot_every", [7, 10**6])
def test_workers_act_as_one_unbroken_run_past_the_verdict(monkeypatch, storage, snapshot_every):
    monkeypatch.setattr(stored, "_SNAPSHOT_EVERY", snapshot_every)
    unbroken, turn = aw.Experiment(ARMS, goal=GOAL, seed=0), np.random.default_rng(1)
    workers = [aw.Experiment(ARMS, goal=GOAL, seed=0, storage=storage, policy="betting") for _ in range(2)]

    def any_worker():
        return aw.Experiment.open(storage) if turn.random() < 0.03 else workers[turn.integers(2)]

    (expected, result), (found, resumed) = play(lambda: unbroken, 90), play(any_worker, 90)
    assert found == expected
    assert resumed.decided
    assert {(one.context, one.arm) for one in found[-12:]} == {("DE", "b"), ("FR", "a")}
    pd.testing.assert_frame_equal(resumed.table(), result.table())
    pd.testing.assert_frame_equal(resumed.history(), result.history())


def test_min_duration_holds_every_context():
    now, score = [0.0], coin()
    experiment = aw.Experiment(
        ARMS, goal=aw.BestPerContext(["DE", "FR"], min_duration=400), clock=lambda: now[0], seed=0
    )
    while not experiment.done:
        decision = experiment.ask()
        experiment.tell(decision.id, score(decision.arm, decision.context))
        now[0] += 1
    assert 400 < now[0] < 450


def test_the_characteristic_times():
    means, model = [[1.0, 0.0], [0.0, 0.5]], aw.Gaussian(1.0)  # two Gaussian arms take 8 / gap²
    assert aw.plan(means, goal=GOAL, model=model).characteristic_time == pytest.approx(8 + 32)
    arriving = aw.plan(aw.problems.per_context(means, frequencies=[1, 9], noise_sd=1), goal=GOAL)
    assert arriving.characteristic_time == pytest.approx(max(8 / 0.1, 32 / 0.9))
    assert arriving.weights == pytest.approx([0.05, 0.05, 0.45, 0.45], abs=1e-4)


def test_a_simulation_judges_every_context():
    problem = aw.problems.per_context([[0.0, 1.0], [1.0, 0.0]], frequencies=[1, 3])
    runs = aw.simulate(problem, goal=GOAL, runs=3, delay=2, seed=0)["auto"]
    assert runs.decided.all()
    assert runs.correct.all()
    scores, chosen = np.tile([0.0, 1, 1, 0], (2, 1)), np.array([[0, 1, 1, 0], [0, 1, 0, 1]], bool)
    assert list(GOAL.correct(aw.Bernoulli(), range(4), scores, chosen)) == [True, False]


def test_it_is_served_over_http(tmp_path):
    with TestClient(create_app(str(tmp_path / "runs.db")), base_url="http://localhost") as client:
        goal = {"kind": "BestPerContext", "settings": {"contexts": ["DE", "FR"]}}
        assert client.post("/experiments", json={"name": "x", "arms": ARMS, "goal": goal}).is_success
        decision = client.post("/experiments/x/ask", json={"context": "FR"}).json()
        assert client.post("/experiments/x/tell", json={"id": decision["id"], "reward": 1}).is_success
        several = client.post("/experiments/x/ask_many", json={"context": ["FR", "DE"]}).json()["decisions"]
        assert [one["context"] for one in several] == ["FR", "DE"]
        assert client.post("/experiments/x/ask", json={"context": "UK"}).status_code in (400, 422)
        rows = client.get("/experiments/x/result").json()["table"]
        assert [(row["context"], row["arm"]) for row in rows if row["samples"]] == [("FR", decision["arm"])]


def test_the_command_line_takes_a_context_as_it_prints(tmp_path):
    def run(line):
        return CliRunner().invoke(app, f"{line} --storage {tmp_path / 'runs.db'}").output

    run("create a b --goal best-per-context:DE,FR")
    assert run("ask --context FR").split()[::2] == ["0", "FR"]


def started(**settings):
    return aw.Experiment(ARMS, goal=GOAL, **settings)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        *((lambda bad=bad: aw.BestPerContext(bad), "contexts") for bad in ("DE", [], ["a", "a"], [1, "1"], [1.5], 3)),
        (lambda: started().ask(context="UK"), "not one of"),
        (lambda: started().ask(context={"country": "DE"}), "not one of"),
        (lambda: started().ask_many(3, context=["DE", "FR"]), "one for each"),
        (lambda: started().ask(context="DE", eligible=["a"]), "same arms"),
        (lambda: started().add_arm("d"), "same arms"),
        (lambda: started().allocate(), "totals"),
        (lambda: started().rank(2, context="DE"), "Earn"),
        (lambda: started(examples=9), "examples"),
        (lambda: aw.Experiment(range(201), goal=GOAL), "limits"),
        (lambda: aw.find(ARMS, lambda arm: 1, goal=GOAL, budget=9), "context"),
        (lambda: aw.find(ARMS, coin(), goal=GOAL, budget=99, policy="sequential-halving"), "budget"),
        (lambda: aw.simulate(aw.problems.bernoulli(arms=4), goal=GOAL), "need each other"),
        (lambda: aw.simulate(aw.problems.per_context([[0, 1]])), "need each other"),
        (lambda: aw.simulate(aw.problems.per_context([[0, 1]]), goal=GOAL), "Make them agree"),
        (lambda: aw.problems.per_context([[0, 1]], frequencies=[0]), "above 0"),
    ],
)
def test_what_makes_no_sense_is_refused(call, words):
    with pytest.raises(aw.ArmwiseError, match=words):
        call()
