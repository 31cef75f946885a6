"""Pools: what is drawn, what is promised of it, and what happens when a pool fails."""

import itertools
import json
import math
import pickle

import numpy as np
import pandas as pd
import pytest
from fastapi.testclient import TestClient
from scipy import optimize, special, stats

import armwise as aw
from armwise.evidence.pools import bets as pool_bets
from armwise.numerics.kl_bounds import kl_upper

pytestmark = pytest.mark.usefixtures("plain")

GOAL = aw.TopFraction(0.3, 0.3, 0.2)


def value(candidate):
    return candidate


def uniform(rng):
    return rng.random()


def play(experiment, steps):
    for _ in range(steps):
        decision = experiment.ask()
        experiment.tell(decision.id, decision.arm["x"] if isinstance(decision.arm, dict) else decision.arm)


@pytest.mark.parametrize("seed", range(20))
def test_the_number_of_draws_is_the_least_that_scipy_allows(seed):
    rng = np.random.default_rng(seed)
    k, size = int(rng.integers(1, 5)), [None, 100, 5000][seed % 3]
    goal = aw.TopFraction(int(rng.integers(5, 60)) / 100, 0.1, 10 ** -rng.uniform(0.5, 6), k)
    n, good = goal.slots(size, 0.5), round(goal.fraction * (size or 0))

    def tail(n):
        return stats.hypergeom.cdf(k - 1, size, good, n) if size else stats.binom.cdf(k - 1, n, goal.fraction)

    assert tail(n) <= goal.delta / 2 < tail(n - 1)
    assert goal.among(n, size).delta + tail(n) == pytest.approx(goal.delta, rel=1e-9)


def test_the_published_count():
    assert aw.TopFraction(0.1).slots(None, 0.5) == 36 == math.ceil(math.log(0.025) / math.log(0.9))


def test_kl_bounds_lie_just_outside_the_root():
    rng = np.random.default_rng(0)
    for average, level in zip([0.0, *rng.random(200)], 10 ** rng.uniform(-5, 0, 201), strict=True):

        def excess(mean, p=average, level=level):
            return special.rel_entr(p, mean) + special.rel_entr(1 - p, 1 - mean) - level

        root = optimize.brentq(excess, average, 1 - 1e-15, xtol=1e-15) if excess(1 - 1e-15) > 0 else 1.0
        assert -1e-9 <= kl_upper(average, level) - root <= 1e-3 * (root - average)


def test_the_level_of_lucb_covers_the_mixture_for_fractional_totals():
    for n in (1, 2, 7, 1000):
        ones = np.linspace(0, n, 201)
        fitted = special.xlogy(ones, ones / n) + special.xlogy(n - ones, 1 - ones / n)
        regret = fitted - special.betaln(ones + 0.5, n - ones + 0.5) + math.log(math.pi)
        assert regret.max() <= math.log(2 * math.sqrt(n)) + 1e-12


POLICIES = [
    "auto",
    "betting",
    "rounds",
    "anytime",
    "lucb",
    aw.policies.LUCB("hoeffding", "union"),
    "two-stage",
    "top-two",
]


@pytest.mark.parametrize("policy", POLICIES, ids=str)
@pytest.mark.parametrize("minimize", [False, True])
def test_each_policy_finds_a_good_candidate(policy, minimize):
    def score(x):
        return float((x > 0.5) != minimize)

    goal = aw.TopFraction(0.4, 0.6, 0.2, minimize=minimize)
    result = aw.find(aw.Pool(uniform), score, goal=goal, policy=policy, seed=0)
    assert result.decided
    assert result.answer > 0.5
    assert set(result.history().arm) == set(result.table().index)
    assert ("lowest 40%" if minimize else "top 40%") in result.guarantee


def test_median_elimination_takes_its_published_schedule():
    goal = aw.TopFraction(0.7, 0.99, 0.5)  # two candidates, so one round
    result = aw.find(aw.Pool(uniform), value, goal=goal, policy="median-elimination", seed=0)
    risk = (0.5 - 0.3**2) / 2
    assert result.samples == 2 * math.ceil(2 * math.log(3 / risk) / (0.99 / 4) ** 2)
    assert result.answer == max(result.table().index)


def test_several_distinct_candidates_on_shared_examples():
    pool, goal = aw.Pool(lambda rng: int(rng.integers(40))), aw.TopFraction(0.5, 0.3, 0.2, k=3)
    result = aw.find(pool, lambda x, hard: x > hard, examples=np.linspace(0, 40, 500), goal=goal, seed=0)
    assert result.decided
    assert len(set(result.answer)) == 3
    assert min(result.answer) >= 20 - 12
    assert not result.history().duplicated(["arm", "example"]).any()


@pytest.mark.parametrize("goal", [GOAL, aw.Earn()], ids=str)
def test_candidates_are_drawn_only_when_asked_for(goal):
    drawn = []
    pool = aw.Pool(lambda rng: drawn.append(rng.random()) or drawn[-1])
    experiment = aw.Experiment(pool, goal=goal, seed=0)
    assert not drawn
    assert "candidate" in repr(experiment.result())
    for _ in range(6):
        play(experiment, 1)
        assert drawn == list(experiment.history().arm.unique()) == list(experiment.arms)


def test_every_kind_of_pool(tmp_path):
    (lines := tmp_path / "long.txt").write_text("\n".join(f"line {n}" for n in range(12_000)))
    pd.DataFrame({"n": range(30), "text": [f"a\nb {n}" for n in range(30)]}).to_csv(table := tmp_path / "t.csv")
    space = {"x": stats.uniform(2, 1), "mode": ["a", "b"], "rate": {"loguniform": [0.1, 1]}}
    cases = [
        (aw.Pool(range(10**12)), lambda x: type(x) is int),
        (aw.Pool(lines), lambda x: x.startswith("line ")),
        (aw.Pool(table, column="text"), lambda x: x.startswith("a\nb")),
        (aw.Pool(space), lambda x: 2 <= x["x"] <= 3 and x["mode"] in "ab" and 0.1 <= x["rate"] <= 1),
        (aw.Pool(pd.DataFrame({"n": range(20), "x": 0.5})), lambda x: type(x["n"]) is int),
        (aw.Pool(lambda rng: rng.random(3)), lambda x: x.shape == (3,)),
        (aw.Pool(lambda rng: rng.random(2).tolist()), lambda x: len(x) == 2),
        (aw.Pool({"a": [1, 2], "b": [3, 3, 4]}), lambda x: x["b"] in (3, 4)),
    ]
    for number, (pool, fits) in enumerate(cases):
        kept = aw.find(pool, fits, goal=GOAL, budget=30, seed=0)
        stored = aw.Experiment(
            pool, goal=GOAL, policy="anytime", seed=0, storage=tmp_path / "runs.db", name=str(number)
        )
        with stored.transaction():
            for _ in range(30):
                decision = stored.ask()
                stored.tell(decision.id, fits(decision.arm))
        assert kept.history().reward.all()
        assert repr(kept) == repr(pickle.loads(pickle.dumps(kept)))
        assert kept.to_dict()["table"] == stored.result().to_dict()["table"]
        assert len(kept.table()) == len(json.loads(json.dumps(kept.to_dict()))["table"]) > 2
        assert "candidate" in kept.to_html()


def test_a_list_is_drawn_evenly_and_without_repeats():
    pool, counts = aw.Pool([*range(8), 0, 0, 0]), np.zeros(8)
    for seed in range(80):
        experiment = aw.Experiment(pool, goal=aw.TopFraction(0.3, 0.1, 0.3), policy="rounds", seed=seed)
        drawn = experiment.ask_many(4).arms.tolist()
        assert len(set(drawn)) == 4
        counts[drawn] += 1
    assert stats.chisquare(counts).pvalue > 0.001


@pytest.mark.parametrize("settings", [{}, {"policy": "anytime"}, {"policy": "two-stage"}, {"goal": aw.Earn()}], ids=str)
def test_workers_share_one_run_and_draw_nothing_twice(storage, monkeypatch, settings):
    monkeypatch.setattr("armwise.experiment.storing.stored._SNAPSHOT_EVERY", 150)
    drawn, settings = [], {"goal": aw.TopFraction(0.3, 0.01, 0.2), "seed": 0} | settings
    pool = aw.Pool(lambda rng: drawn.append(rng.random()) or drawn[-1])
    play(unbroken := aw.Experiment(aw.Pool(uniform), **settings), 24)
    workers = [aw.Experiment(pool, storage=storage, **settings) for _ in range(2)]
    for turn in range(8):
        play(workers[turn % 3] if turn % 3 < 2 else aw.Experiment.open(storage, arms=pool), 3)
    pd.testing.assert_frame_equal(aw.Experiment.open(storage).history(), unbroken.history())
    assert drawn == list(unbroken.arms)


def test_a_common_candidate_is_held_to_a_stricter_level(storage):
    pool = aw.Pool(lambda rng: 0.5 if rng.random() < 0.6 else rng.random())
    experiment = aw.Experiment(pool, goal=GOAL, storage=storage, seed=0)
    draws = []
    pool.source.draw = lambda rng, draw=pool.source.draw: draws.append(draw(rng)) or draws[-1]
    experiment.ask_many(GOAL.betting_slots)
    levels = aw.Experiment.open(storage)._keeper.core.engine.evidence.draws
    assert levels.tolist() == [draws.count(candidate) for candidate in experiment.arms]
    assert levels.max() > 5


def test_an_upper_bound_lapses_no_more_often_than_it_may():
    rng, stakes, lapsed = np.random.default_rng(0), pool_bets._stakes(0.08), 0
    for _ in range(100):
        totals = np.cumsum(rng.random(60) < 0.4)
        moments = [(n, total / n, total * (1 - total / n)) for n, total in enumerate(totals.tolist(), 1)]
        lapsed += any(pool_bets._raised(0.4, *row, stakes, math.log(2)) > 0.4 for row in moments)
    assert 15 < lapsed < 50 + 15  # Ville's bound is 50, with a standard deviation of 5


def test_a_pool_that_is_data_is_stored_and_a_function_is_not(tmp_path):
    space, runs = aw.Pool({"x": stats.beta(2, b=3), "n": range(5)}), tmp_path / "runs.db"
    aw.Experiment(space, goal=GOAL, storage=runs, seed=0)
    assert aw.Experiment.open(runs).ask() == aw.Experiment(space, goal=GOAL, seed=0).ask()
    with pytest.raises(aw.ConflictError, match="pool"):
        aw.Experiment(aw.Pool({"x": stats.beta(2, 4)}), storage=runs)
    aw.Experiment(aw.Pool(uniform), goal=GOAL, storage=runs, name="own")
    with pytest.raises(aw.PoolError, match="pass the pool again"):
        aw.Experiment.open(runs, "own").ask()


def failing(how):
    calls = itertools.count()
    return aw.Pool(lambda rng: rng.random() if next(calls) < 3 else how())


@pytest.mark.parametrize(
    ("how", "message"),
    [
        (lambda: next(iter(())), "ran dry after 3"),
        (lambda: None, "returned None"),
        (lambda: 0.5, "repeating itself after 4"),
        (lambda: 1 / 0, "candidate 4 failed: ZeroDivisionError"),
        (object, "cannot be stored"),
    ],
)
def test_a_failing_pool_keeps_the_results_and_resumes(tmp_path, how, message):
    settings = {"goal": GOAL, "storage": tmp_path / "runs.db", "seed": 0}
    with pytest.raises(aw.EvaluationError, match=message) as caught:
        aw.find(failing(how), value, **settings)
    before = caught.value.result
    assert before.samples == before.spent >= 3
    after = aw.find(aw.Pool(uniform), value, **settings)
    assert after.decided
    assert after.history().arm[: before.samples].tolist() == before.history().arm.tolist()


def test_a_failed_batch_makes_no_decision_but_keeps_its_draws():
    experiment = aw.Experiment(failing(lambda: 1 / 0), goal=GOAL, seed=0)
    with pytest.raises(aw.PoolError):
        experiment.ask_many(50)
    assert experiment.history().empty
    assert experiment.ask().arm == experiment.arms[0]
    assert len(experiment.arms) == 3


def on_pool(**settings):
    return aw.Experiment(aw.Pool(uniform), **{"goal": GOAL} | settings)


@pytest.mark.parametrize(
    ("refused", "message"),
    [
        (lambda: aw.Pool(iter([1, 2])), "next"),
        (lambda: aw.Pool(lambda: 1), "draw\\(rng\\)"),
        (lambda: aw.Pool([1, 1]), "two different"),
        (lambda: aw.Pool({"x": 3}), "'x'"),
        (lambda: aw.Pool({"x": {"describe": [1]}}), "not a distribution"),
        (lambda: aw.Pool({"x": stats.norm(0, -1)}), "finite"),
        (lambda: aw.TopFraction(1), "fraction"),
        (lambda: aw.Experiment(["a", "b"], goal=GOAL), "aw.Pool"),
        (lambda: aw.Experiment(aw.Pool(range(10)), goal=aw.TopFraction(0.2, k=3)), "Lower k"),
        (lambda: aw.find(aw.Pool(uniform), value, goal=aw.TopFraction(0.1)), "budget"),
        (lambda: on_pool(goal=aw.Best()), "TopFraction"),
        (lambda: on_pool(goal=aw.TopFraction(1e-300)), "limit"),
        (lambda: on_pool(goal=aw.TopFraction(0.1, 1)), "spans"),
        (lambda: on_pool(goal=aw.Earn(), policy="thompson"), "'pool-moss'"),
        (lambda: on_pool(model=aw.Linear()), "Linear"),
        (lambda: on_pool(model=aw.Gaussian(), policy="lucb"), "bounds"),
        (lambda: on_pool().allocate(), "ask_many"),
        (lambda: on_pool().add_arm(1), "at random"),
        (lambda: on_pool().ask(eligible=[0]), "at random"),
        (lambda: on_pool(goal=aw.Earn()).rank(2), "pool"),
        (lambda: aw.Experiment(["a", "b"], policy="anytime"), "pool"),
        (lambda: aw.Experiment(["a", "b"], goal=aw.AnyOfTop(1, 2)), "Lower m"),
        (lambda: aw.plan(aw.problems.pool(stats.uniform()), goal=GOAL), "simulate"),
    ],
)
def test_what_makes_no_sense_is_refused(refused, message):
    with pytest.raises(aw.ArmwiseError, match=message):
        refused()


def test_a_simulation_is_judged_by_the_pools_quantile():
    problem = aw.problems.pool([0.0, 1.0], [0.7, 0.3])
    runs = aw.simulate(problem, goal=aw.TopFraction(0.3, 0.9, 0.98), policies="rounds", runs=200, seed=0)["rounds"]
    # It is wrong only if both draws miss. Three standard errors are 0.11.
    assert runs.wrong.mean() == pytest.approx(0.7 ** aw.TopFraction(0.3, 0.9, 0.98).slots(None), abs=0.11)
    rare = aw.problems.pool([0.0, 1.0], [0.99, 0.01], regret_from=0.5)
    assert aw.simulate(rare, goal=aw.Earn(20), runs=20, seed=0)["auto"].regret.max() == 0
    table = aw.problems.pool(aw.problems.table(np.outer(np.arange(20) / 20, np.ones(200))))
    runs = aw.simulate(table, goal=GOAL, runs=2, seed=0)["auto"]
    assert (runs.decided & runs.correct).all()


@pytest.mark.parametrize("policy", ["auto", "lucb", "kl-lucb"])
def test_any_of_the_top_needs_no_tie_broken(policy):
    means = {"a": 0.0, "b": 1.0, "c": 1.0, "d": 0.1, "e": 1.0}
    result = aw.find(list(means), means.get, goal=aw.AnyOfTop(2, 3), policy=policy, budget=500, seed=0)
    assert result.decided
    assert len(set(result.answer) & set("bce")) == 2


@pytest.mark.parametrize("policy", ["auto", "rounds"])
def test_a_running_search_can_be_planned(policy):
    experiment = on_pool(goal=aw.TopFraction(0.5, 0.05, 0.3), policy=policy, seed=0)
    experiment.tell_many((batch := experiment.ask_many(12)).ids, batch.arms)
    assert set(aw.plan(experiment, seconds=0.05).weights) == set(experiment.arms)


def test_the_command_line_draws_with_a_command():
    from typer.testing import CliRunner

    from armwise.cli import app

    goal = ["--goal", "top-fraction:0.5", "--epsilon", "0.5", "--budget", "12", "--seed", "0", "--json"]
    done = CliRunner().invoke(app, ["find", "--draw", "echo 0.{seed}", "--run", "echo {arm}", *goal])
    found = json.loads(done.stdout)
    assert found["answer"] == max((row["arm"] for row in found["table"]), key=float)


def test_the_service_takes_a_pool_that_is_data(tmp_path):
    from armwise.server.app import create_app

    goal = {"kind": "TopFraction", "settings": {"fraction": 0.1, "epsilon": 0.1}}
    with TestClient(create_app(str(tmp_path / "runs.db")), base_url="http://localhost") as client:

        def create(name, draw):
            arms = {"kind": "Pool", "settings": {"draw": draw}}
            return client.post("/experiments", json={"name": name, "arms": arms, "goal": goal})

        assert create("tune", {"x": {"uniform": [2, 1]}, "mode": ["a", "b"]}).status_code == 201
        decision = client.post("/experiments/tune/ask", json={}).json()
        assert 2 <= decision["arm"]["x"] <= 3
        assert "one setting" in create("file", "candidates.txt").text
