"""A pool's candidates stay what they were, repeats are counted once, and a result claims only what is proven."""

import collections
import dataclasses
import json

import numpy as np
import pytest
from fastapi.testclient import TestClient
from typer.testing import CliRunner

import armwise as aw
from armwise.cli import app
from armwise.server.app import create_app

pytestmark = pytest.mark.usefixtures("plain")

GOAL = aw.TopFraction(0.3, 0.3, 0.2)


@dataclasses.dataclass
class Settings:
    values: list


def test_a_pool_may_reuse_its_container():
    inner, drawn = [0.0], []
    for outer, read in [
        (inner, lambda x: x[0]),
        (collections.OrderedDict(x=(inner,)), lambda x: x["x"][0][0]),
        (Settings(inner), lambda x: x.values[0]),
    ]:

        def draw(rng, outer=outer):
            inner[0] = rng.random()
            drawn.append(inner[0])
            return outer

        drawn.clear()
        result = aw.find(aw.Pool(draw), read, goal=GOAL, seed=0)
        assert sorted(map(read, result.table().index)) == sorted(drawn)
        assert read(result.answer) >= max(drawn) - GOAL.epsilon


@pytest.mark.parametrize("stored", [False, True])
def test_a_user_may_change_what_is_handed_out(tmp_path, stored):
    pool = aw.Pool(lambda rng: {"x": rng.random(), "w": np.ones(2)})
    experiment = aw.Experiment(pool, goal=GOAL, storage=tmp_path / "runs.db" if stored else None, seed=0)
    for decision in [experiment.ask(), *experiment.ask_many(30)]:
        assert decision.arm["w"].all()
        decision.arm["w"][:] = 0
        experiment.tell(decision.id, decision.arm.pop("x"))
    for candidate in (experiment.result().answer, experiment.history().arm[0], *experiment.arms):
        candidate.clear()
    assert all("x" in candidate for candidate in experiment.arms)


def test_arrays_are_stored_as_they_were(tmp_path):
    candidate = {"w": np.ones((1, 2), np.float32), "rest": (np.array(["a", 1], object), [np.array([True])])}
    experiment = aw.Experiment(aw.Pool(lambda rng: candidate), goal=GOAL, storage=tmp_path / "runs.db")
    assert repr(experiment.ask().arm) == repr(aw.Experiment.open(tmp_path / "runs.db").arms[0]) == repr(candidate)


@pytest.mark.parametrize("candidate", [np.arange(2), {"w": np.arange(2)}], ids=["alone", "nested"])
def test_arrays_go_out_as_json_lists(tmp_path, candidate):
    runs = str(tmp_path / "runs.db")
    experiment = aw.Experiment(aw.Pool(lambda rng: candidate), goal=GOAL, storage=runs)
    experiment.tell(experiment.ask(key="first").id, 1)
    asked = CliRunner().invoke(app, ["ask", "--storage", runs, "--key", "first", "--json"])
    assert json.loads(asked.stdout)["arm"] == experiment.result().to_dict()["answer"] in ([0, 1], {"w": [0, 1]})
    with TestClient(create_app(runs), base_url="http://localhost") as client:
        served = client.post("/experiments/default/ask", json={}, headers={"Idempotency-Key": "first"})
        assert served.json()["arm"] == json.loads(asked.stdout)["arm"]
        assert client.get("/experiments/default/result").json()["answer"] == served.json()["arm"]


def test_which_candidates_are_the_same():
    assert aw.Pool({"features": [1, 1.0, True, np.float64(1), np.int64(1)]}).source.size == 3
    assert aw.Pool([Settings([n % 3]) for n in range(9)]).source.size == 3


def test_a_space_of_very_many_combinations():
    pool = aw.Pool({n: [0, 1] for n in range(1100)})
    assert len(aw.Experiment(pool, goal=GOAL, policy="lucb").ask().arm) == 1100


def test_a_long_files_repeats_are_counted_once(tmp_path):
    (path := tmp_path / "long.txt").write_text("\n".join("same" if n % 10 else str(n) for n in range(11_000)))
    goal = aw.TopFraction(0.1, 0.1)
    experiment = aw.Experiment(aw.Pool(path), goal=goal, seed=0)
    experiment.ask_many(goal.betting_slots)
    counts = dict(zip(experiment.arms, experiment._keeper.core.engine.evidence.draws, strict=True))
    assert counts.pop("same") == pytest.approx(9 * len(counts), abs=300)  # negative binomial: four deviations
    assert set(counts.values()) == {1}


def test_a_long_list_of_few_candidates_is_given_up_soon():
    reads = []

    class Long:
        def __len__(self):
            return 10**6

        def __getitem__(self, position):
            reads.append(position)
            return position % 3

    with pytest.raises(aw.PoolError, match=r"after 3 distinct.*Remove the repeated"):
        aw.Experiment(aw.Pool(Long()), goal=GOAL, seed=0).ask_many(5)
    assert len(reads) < 6000


@pytest.mark.parametrize(("share", "k", "noted"), [(0.4, 2, True), (0.4, 1, False), (0, 2, False)])
def test_a_common_candidate_is_noted_where_it_weakens_the_promise(storage, monkeypatch, share, k, noted):
    monkeypatch.setattr("armwise.experiment.storing.stored._SNAPSHOT_EVERY", 5)
    pool = aw.Pool(lambda rng: 1.0 if rng.random() < share else rng.random())
    aw.Experiment(pool, goal=aw.TopFraction(0.3, 0.3, k=k), storage=storage, seed=0).ask_many(12)
    assert any("repeated a candidate" in note for note in aw.Experiment.open(storage).result().notes) == noted


def test_a_verdict_rules_out_no_equal_candidate():
    result = aw.find(aw.Pool(range(100)), lambda _: 1, goal=GOAL, policy="lucb", seed=0)
    assert set(result.table().state) == {"chosen", "not needed"}


def test_any_of_the_top_keeps_a_spared_arm_as_a_contender():
    means = {"a": 0.0, "b": 1.0, "c": 0.6, "d": 0.55, "e": 0.58}
    result = aw.find(list(means), means.get, goal=aw.AnyOfTop(2, 3), budget=30, seed=0)
    assert not result.decided
    assert set(result.contenders) == set(means)
    assert "not needed" not in set(result.table().state)


def test_a_long_answer_is_spelled_out():
    pool = aw.Pool(lambda rng: f"{'<q>' * 20}\x1b{rng.random()}{'z' * 60}")
    result = aw.find(pool, lambda _: 1, goal=GOAL, budget=3, seed=0)
    assert repr(result.answer) in str(result).replace("\n", "")
    assert "<q>" not in result.to_html()


def test_a_drawing_command_needs_its_goal():
    done = CliRunner().invoke(app, ["find", "--draw", "echo {seed}", "--run", "echo {arm}", "--budget", "5"])
    assert "--goal top-fraction" in str(done.exception)


@pytest.mark.parametrize("batch", [1, 40])
@pytest.mark.parametrize("ending", ["repeats", "None", "StopIteration"])
def test_earning_goes_on_when_the_pool_runs_out(ending, batch):
    three = iter([0.1, 0.9, 0.2])
    draws = {"repeats": lambda rng: next(three, 0.1), "None": lambda rng: next(three, None)}
    experiment = aw.Experiment(aw.Pool(draws.get(ending, lambda rng: next(three))), goal=aw.Earn(400), seed=0)
    while not experiment.done:
        decisions = experiment.ask_many(batch)
        experiment.tell_many(decisions.ids, decisions.arms.astype(float))
    result = experiment.result()
    assert result.answer == 0.9
    assert result.table().loc[0.9, "samples"] > 300
    assert "no new candidate after 3" in result.notes[-1]


def test_a_dry_pool_is_tried_at_each_doubling_and_a_reopened_one_agrees(tmp_path):
    def play(reopen):
        waiting, calls, path = [0.3, 0.6], [], tmp_path / f"{reopen}.db"
        pool = aw.Pool(lambda rng: calls.append(1) or (waiting.pop() if waiting else None))
        experiment = aw.Experiment(pool, goal=aw.Earn(100), storage=path, seed=0)
        for turn in range(60):
            waiting += [0.9] * (turn == 30)
            experiment = aw.Experiment.open(path, arms=pool) if reopen and turn % 7 == 0 else experiment
            decision = experiment.ask()
            experiment.tell(decision.id, decision.arm)
        return experiment.history().arm.tolist(), len(calls)

    arms, calls = play(False)
    assert (arms, calls) == play(True)
    assert arms.index(0.9) == 46
    assert calls == 3 + 4


def test_earning_needs_one_candidate():
    with pytest.raises(aw.PoolError, match="ran dry"):
        aw.Experiment(aw.Pool(lambda rng: None), goal=aw.Earn()).ask()


@pytest.mark.parametrize("wrap", [int, lambda n: [-n], lambda n: {"x": n}, lambda n: {n: 1}, lambda n: {n}])
def test_a_number_too_long_to_write_is_refused(wrap):
    with pytest.raises(aw.PoolError, match="4,300 digits"):
        aw.Experiment(aw.Pool(lambda rng: wrap(10**4300)), goal=GOAL).ask()
    with pytest.raises(aw.PoolError, match="4,300 digits"):
        aw.Pool([wrap(10**4300), 1])


def test_so_are_a_range_and_an_arm_but_not_the_longest_that_can_be_written(tmp_path):
    for build in (lambda: aw.Pool(range(10**4300)), lambda: aw.Experiment([10**4300, 1])):
        with pytest.raises(aw.ArmwiseError, match="4,300 digits"):
            build()
    pool = aw.Pool(range(10**4300 - 100, 10**4300 - 1))
    result = aw.find(pool, lambda n: n % 2, goal=GOAL, storage=tmp_path / "runs.db", seed=0)
    assert "999" in str(result)
    assert json.loads(json.dumps(result.to_dict()))["answer"] % 2


@pytest.mark.parametrize(
    ("goal", "asks", "said"),
    [
        (GOAL, 3000, "is within 0.3 of the top 30% of the pool</h1>"),
        (aw.TopFraction(0.3, 0.3, 0.2, k=2), 3000, "are within 0.3 of the top 30% of the pool</h1>"),
        (aw.TopFraction(0.01), 60, "The best guess, which is not proven"),
        (aw.TopFraction(0.01), 1, "The best guess, which is not proven"),
        (aw.Earn(400), 1, "is doing best so far"),
        (aw.Earn(400), 30, "may hold better options"),
        (GOAL, 0, "the pool has given 0"),
    ],
)
def test_a_pool_has_the_full_report(goal, asks, said):
    pool = aw.Pool(lambda rng: {"rate": rng.random(), "tag": "<i>"})
    experiment = aw.Experiment(pool, goal=goal, seed=0)
    while not experiment.done and (asks := asks - 1) >= 0:
        decision = experiment.ask()
        experiment.tell(decision.id, decision.arm["rate"])
    result = experiment.result()
    page = result.to_html()
    assert said in page
    assert "<i>" not in page
    assert "None<" not in page
    if result.samples:
        assert f"<b>{len(experiment.arms)}</b> options drawn" in page
        assert repr(result.contenders[0]["rate"]) in page
