"""Plans, as a user sees them."""

import json
import math
import time

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import armwise as aw
from armwise.cli import main
from armwise.jobs.planning.bound import Solver, bound_of
from armwise.jobs.planning.case import case_of
from armwise.jobs.planning.miniature import miniature
from armwise.jobs.planning.runs import Rehearsal
from armwise.numerics import patience

COINS = {"model": aw.Bernoulli()}


def played(experiment, rates, asks, seed=0):
    rng = np.random.default_rng(seed)
    for _ in range(asks // 10):
        decisions = experiment.ask_many(10)
        experiment.tell_many(decisions.ids, [float(rng.random() < rates[arm]) for arm in decisions.arms])
    return experiment


@pytest.mark.parametrize(
    ("means", "seconds", "method"), [([0.5, 0.4, 0.35], 1, "runs of armwise itself"), ([0.3, 0.28], 0.25, "wider gaps")]
)
def test_the_forecast_matches_fresh_runs(means, seconds, method):
    """With 300 runs on each side, a share of a half has a standard error of 0.04."""
    plan = aw.plan(means, **COINS, seconds=seconds)
    fresh = aw.simulate(aw.problems.bernoulli(means), runs=300, seed=9)["auto"].samples
    assert method in plan.method
    assert np.mean(fresh <= plan.samples.median) == pytest.approx(0.5, abs=0.12)
    assert np.mean(fresh <= plan.samples.p90) == pytest.approx(0.9, abs=0.08)
    assert plan.lower_bound < fresh.mean()


def test_a_plan_in_days_says_that_an_export_needs_more():
    assert "analyze" in aw.plan([0.1, 0.11], **COINS, per_day=500).notes[-1]
    assert aw.plan([0.1, 0.11], **COINS).notes == ()


def test_a_seed_repeats_a_plan():
    first, same, other = (aw.plan([0.7, 0.4], **COINS, seed=seed).samples for seed in (1, 1, 2))
    assert first == same != other


@pytest.mark.usefixtures("plain")
class TestUncompiled:
    def test_the_fixed_size_is_the_textbook_one(self):
        z = stats.norm.ppf(1 - 0.05 / 2) + stats.norm.ppf(0.9)
        plan = aw.plan([0.0, 0.1, -1.0], model=aw.Gaussian(2), power=0.9)
        assert plan.fixed_size == 3 * math.ceil(2 * (2 * z / 0.1) ** 2)
        steady = aw.plan([(50, 2), (50.1, 2), (49, 2)], model=aw.Bounded(0, 100), power=0.9)
        assert steady.fixed_size == pytest.approx(plan.fixed_size, rel=2e-3)

    def test_the_same_truth_in_any_form_has_the_same_time(self):
        forms = [
            ({"a": 0.6, "b": 0.3}, COINS),
            (pd.Series({"a": 0.6, "b": 0.3}), {}),
            (aw.problems.bernoulli([0.6, 0.3]), {}),
            (aw.problems.discrete([0, 10], [[4, 6], [7, 3]]), {}),
            (np.array([0.4, 0.7]), {"goal": aw.Best(minimize=True)}),
        ]
        plans = [aw.plan(truth, **options) for truth, options in forms]
        assert [plan.characteristic_time for plan in plans] == pytest.approx([plans[0].characteristic_time] * 5)
        assert list(plans[1].weights) == list(plans[1].table().index) == ["a", "b"]

    @pytest.mark.parametrize(
        ("means", "goal"),
        [
            ([0.5, 0.5, 0.1], aw.Best()),
            ([1, 1], aw.Best()),
            ([0.1, 0.12], aw.BetterThan(0, 0.02)),
            ([0.3, 0.9], aw.Above(0.3)),
            ([0.9, 0.5, 0.5, 0.1], aw.Top(2)),
        ],
    )
    def test_a_tie_never_ends(self, means, goal):
        plan = aw.plan(means, goal=goal, per_day=10)
        assert plan.characteristic_time == plan.lower_bound == plan.samples.median == plan.days.p90 == math.inf
        assert "never end" in str(plan)
        assert json.loads(json.dumps(plan.to_dict(), allow_nan=False))["samples"] == {"median": None, "p90": None}

    @pytest.mark.parametrize(
        ("truth", "options"),
        [
            ([1, 0], COINS),
            ([1, 1, 0], {"goal": aw.Best(epsilon=0.3)}),
            ([0.5, 0.4], {"goal": aw.Best(epsilon=2)}),
            ([0.5, 0.4], {"goal": aw.Above(3)}),
            ([0.5, 0.4], {"goal": aw.Best(delta=0.9)}),
            ([0.5, 0.4], {"goal": aw.Best(delta=1e-300)}),
            ([0.5, 0.500002], COINS),
            ([1e-7, 0], COINS),
            ([(0.5, 0), (0.4, 0)], {}),
            ([(3, 1), (2, 0.1)], {"model": aw.Gaussian()}),
            ([1e9, 0], {"model": aw.Gaussian(1e-9)}),
            ([0, 4], {"model": aw.Poisson(), "goal": aw.Best(minimize=True)}),
            ([1e-3, 1.01e-3], {"model": aw.Exponential()}),
            (aw.problems.table(np.eye(2)[[0, 1]] * [[1], [0.5]]), {}),
        ],
    )
    def test_odd_cases_get_a_plan(self, truth, options):
        plan = aw.plan(truth, **options, seconds=0.05)
        assert 0 < plan.samples.median <= plan.samples.p90
        assert 0 <= plan.lower_bound < math.inf
        assert "nan" not in str(plan)

    @pytest.mark.parametrize(
        ("truth", "options", "words"),
        [
            ([0.5], {}, "two arms"),
            (0.5, {}, "needs means"),
            ("0.5,0.4", {}, "needs means"),
            ([0.5, "x"], {}, "'x'"),
            ([0.5, math.nan], {}, "nan"),
            ([0.5, 7], {}, "from 0 to 1"),
            ([1, 2], {"model": aw.Gaussian()}, "noise_sd"),
            ([(0.5, 0.1), 0.4], COINS, "ignored"),
            ([(0.5, 0.6), 0.4], {}, "up to 0.5"),
            ([0.5, 0.4], {"goal": aw.Earn()}, "asks none"),
            ([0.5, 0.4], {"per_day": 0}, "per_day"),
            ([0.5, 0.4], {"power": 1}, "power"),
            (aw.problems.bernoulli(arms=3), {}, "drawn anew"),
        ],
    )
    def test_bad_input_is_refused(self, truth, options, words):
        with pytest.raises(aw.ArmwiseError, match=words):
            aw.plan(truth, **options)

    def test_short_runs_keep_to_the_time_allowed(self):
        plan, start = aw.plan([1e9, 0], model=aw.Gaussian(1), seconds=0.05), time.thread_time()
        assert plan.samples.median < 10
        assert time.thread_time() - start < 1

    def test_an_experiment_cannot_outlast_its_examples(self):
        plan = aw.plan(played(aw.Experiment([0, 1], examples=20, seed=0), [0.5, 0.5], 30), seconds=0.05)
        assert plan.samples.p90 == math.inf
        assert "run out" in str(plan)

    def test_days_and_names_are_shown_safely(self):
        plan = aw.plan({"<b>\n": 0.9, "x": 0.1}, goal=aw.Best(min_duration="7d"), per_day=1000, seconds=0.1)
        assert plan.days == (7, 7)
        assert "<b>\\n" in str(plan)
        assert "&lt;b&gt;" in plan._repr_html_()


def test_planning_changes_nothing_and_reads_storage(tmp_path):
    rates, place = {"a": 0.5, "b": 0.47}, tmp_path / "runs.db"
    twins = [played(aw.Experiment(list(rates), **COINS, seed=1, storage=at), rates, 200) for at in (None, place)]
    for experiment in twins:
        experiment.tell(experiment.ask_many(3).ids[2], 1)
    plan = aw.plan(aw.Experiment.open(place), seconds=0.2)
    assert (plan.so_far, plan.weights) == (201, aw.plan(twins[0]).weights)
    assert plan.samples.p90 > 3 * plan.samples.median  # the gap could be anything
    assert "awaited for 2" in str(plan)
    assert list(twins[0].ask_many(50).arms) == list(twins[1].ask_many(50).arms)


def test_evidence_already_won_counts():
    rates, experiment, plans = [0.55, 0.45], aw.Experiment([0, 1], goal=aw.Best(1e-9), **COINS, seed=0), []
    with pytest.raises(aw.ArmwiseError, match="too little"):
        aw.plan(experiment)
    with pytest.raises(aw.ArmwiseError, match="its own goal"):
        aw.plan(experiment, goal=aw.Best())
    while not experiment.done:
        plans.append(aw.plan(played(experiment, rates, 200, len(plans)), seconds=0.5))
    assert plans[-1].samples == (0, 0)
    assert "Decided" in str(plans[-1])
    assert 0 < plans[-2].samples.median < 0.25 * plans[-2].so_far


def run(capsys, words):
    with pytest.raises(SystemExit) as stop:
        main(["plan", *words.split()])
    return stop.value.code, *capsys.readouterr()


@pytest.mark.usefixtures("plain")
@pytest.mark.parametrize(
    ("words", "truth", "options"),
    [
        ("0.9 0.1", [0.9, 0.1], {}),
        ("--means a=0.9,b=0.1 --goal better-than:b", {"a": 0.9, "b": 0.1}, {"goal": aw.BetterThan("b")}),
        ("--baseline 0.2 --lift 300% --arms 3", {"control": 0.2, "variant": 0.8, "other 1": 0.2}, {}),
        ("-1:1 2:0.5 --model gaussian", [(-1, 1), (2, 0.5)], {"model": aw.Gaussian()}),
    ],
)
def test_the_command_gives_the_same_plan(capsys, words, truth, options):
    code, out, _ = run(capsys, f"{words} --json --seconds 0.05 --per-day 10")
    found = json.loads(out)
    assert (code, found["characteristic_time"]) == (0, pytest.approx(aw.plan(truth, **options).characteristic_time))
    assert found["days"]["median"] == found["samples"]["median"] / 10


@pytest.mark.parametrize(
    "words",
    [
        "",
        "0.5 x",
        "a=0.5 0.4",
        "a=1 a=0",
        "--baseline 0.1",
        "1 0 --lift 1",
        "1 0 --name a",
        "--name a --delta 0.1",
        "1 0 --no",
    ],
)
def test_the_command_refuses_bad_input(capsys, words):
    code, out, error = run(capsys, words)
    assert (code, out, error.startswith("Error: ")) == (2, "", True)


def test_the_command_forecasts_a_stored_experiment(capsys, tmp_path):
    played(aw.Experiment([0, 1], **COINS, storage=tmp_path / "runs.db", name="x", seed=0), [0.5, 0.5], 100)
    code, out, _ = run(capsys, f"--storage {tmp_path / 'runs.db'} --name x --seconds 0.1")
    assert (code, out.startswith("After 100 samples, expect about")) == (0, True)


def test_a_few_slow_runs_on_many_arms_set_the_scale(plain, monkeypatch):
    lengths = iter([(90_000, True), (70_000, True), (80_000, True), (5, False)])
    monkeypatch.setattr(Rehearsal, "run", lambda *_: next(lengths))
    plan = aw.plan([0.9] * 20 + [0.1] * 20, goal=aw.Above(0.5), **COINS)
    assert plan.samples.median == pytest.approx(80_000, rel=0.01)
    assert "only 3 runs" in plan.method


def test_a_miniature_of_a_set_question_needs_as_much_evidence_for_each_comparison(plain):
    case = case_of([0.5, *[0.3, 0.7] * 20], aw.BetterThan(0), aw.Bernoulli(), "auto")
    small = miniature(case, bound_of(case), math.inf, 11)[0].definition.setup
    assert small.arms < 15
    assert (small.arms - 1) / small.goal.delta == pytest.approx(40 / 0.05)


@pytest.mark.parametrize("running", [False, True])
def test_the_solver_is_compiled_before_a_forecast_starts_its_clock(plain, monkeypatch, running):
    truth = played(aw.Experiment(range(2), **COINS, seed=0), [0.4, 0.6], 30) if running else [0.0, 1.0]
    plan, waits, build = aw.plan(truth, seconds=0.05), [], Solver.__init__
    monkeypatch.setattr(patience, "_seconds", 0.5)
    monkeypatch.setattr(Solver, "__init__", lambda *given: waits.append(patience.patient()) or build(*given))
    assert plan.samples.median > 0
    assert waits == [False] * max(len(waits), 1)
