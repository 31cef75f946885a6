"""What find asks for, what it returns, and the arguments it refuses."""

import functools
import itertools
import sys
import threading

import numpy as np
import pandas as pd
import pytest

import armwise as aw
from armwise.jobs.finding import examples as examples_module

MEANS = {"poor": 0.2, "good": 0.8, "fair": 0.4}


def coin(seed=0):
    rng = np.random.default_rng(seed)
    return lambda arm: rng.random() < MEANS[arm]


def examples_seen(examples):
    seen = []
    aw.find(["a", "b"], lambda arm, example: seen.append(example) or 0.5, examples=examples)
    return seen


def test_it_names_the_best_arm_and_stops_early():
    result = aw.find(list(MEANS), coin(), budget=5000, seed=0)
    assert (result.answer, result.decided, result.stopped, result.failures) == ("good", True, "decided", 0)
    assert result.spent == result.samples == len(result.history()) < 500


def test_it_minimizes():
    assert aw.find(list(MEANS), coin(), goal=aw.Best(minimize=True), budget=5000, seed=0).answer == "poor"


def test_a_seed_gives_the_same_run_as_asking_and_telling_by_hand():
    experiment, score = aw.Experiment(list(MEANS), seed=3), coin()
    while not experiment.done:
        decision = experiment.ask()
        experiment.tell(decision.id, score(decision.arm))
    history = aw.find(list(MEANS), coin(), budget=5000, seed=3).history()
    assert list(history["arm"]) == list(experiment.history()["arm"])


def test_a_mapping_scores_objects_and_shows_names():
    result = aw.find({"low": [0.1], "high": [0.9]}, lambda arm: arm[0], budget=1000, seed=0)
    assert (result.answer, result.decided) == ("high", True)


def test_one_job_runs_in_the_calling_thread():
    threads = set()
    aw.find(["a", "b"], lambda arm: threads.add(threading.current_thread()) or 0.5, budget=10)
    assert threads == {threading.current_thread()}


def test_it_runs_outside_the_main_thread():
    results = []
    thread = threading.Thread(target=lambda: results.append(aw.find(list(MEANS), coin(), budget=5000, seed=0)))
    thread.start()
    thread.join()
    assert results[0].answer == "good"


def test_epsilon_alone_bounds_a_tie():
    assert aw.find(["a", "b"], lambda arm: 0.5, goal=aw.Best(epsilon=0.2), seed=0).decided


@pytest.mark.parametrize("n_jobs", [1, 4])
def test_a_tie_uses_each_pair_once_and_stays_undecided(n_jobs):
    pairs = []
    result = aw.find(list("abc"), lambda *pair: pairs.append(pair) or 0.5, examples=range(100, 130), n_jobs=n_jobs)
    assert sorted(pairs) == list(itertools.product("abc", range(100, 130)))
    assert (result.decided, result.stopped, result.spent) == (False, "examples", 90)


def test_exact_settles_the_smallest_lead():
    result = aw.find(["a", "b"], lambda arm, example: (arm, example) == ("b", 7), examples=range(20), exact=True)
    assert (result.answer, result.decided, result.stopped) == ("b", True, "decided")


@pytest.mark.parametrize(
    "examples",
    [[5, 6, 7], (5, 6, 7), np.array([5, 6, 7]), pd.Series([5, 6, 7], index=[2, 9, 0]), pd.Index([5, 6, 7])],
    ids=lambda examples: type(examples).__name__,
)
def test_sequences_are_read_by_position(examples):
    assert sorted(examples_seen(examples)) == [5, 5, 6, 6, 7, 7]


def test_a_generator_is_read_once():
    assert sorted(examples_seen(number for number in (5, 6))) == [5, 5, 6, 6]


def test_a_frame_gives_rows_that_keep_their_types():
    rows = examples_seen(pd.DataFrame({"id": [2**60 + 1, 3], "weight": [0.5, 1.5]}, index=["x", "y"]))
    assert {(row.name, row["id"], row["weight"]) for row in rows} == {("x", 2**60 + 1, 0.5), ("y", 3, 1.5)}


def test_an_endless_generator_is_refused(monkeypatch):
    monkeypatch.setattr(examples_module, "MOST_STREAMED", 100)
    with pytest.raises(aw.ArmwiseError, match="more than 100 items"):
        examples_seen(itertools.count())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"budget": None}, "Nothing bounds this run"),
        ({"budget": None, "max_cost": 1}, "Nothing bounds this run"),
        ({"budget": 0}, "budget must be a whole number"),
        ({"budget": 2.5}, "Without max_cost the budget counts calls"),
        ({"budget": float("inf"), "max_cost": 1}, "budget must be a finite number"),
        ({"max_cost": 0}, "max_cost must be"),
        ({"max_cost": 11}, "cannot pay for one call"),
        ({"n_jobs": -1}, "n_jobs must be"),
        ({"retries": -1}, "retries must be"),
        ({"on_failure": "skip"}, "'skip'"),
        ({"on_failure": "worst", "model": aw.Gaussian()}, "worst"),
        ({"exact": True}, "exact"),
        ({"examples": "questions.txt"}, "Read the file"),
        ({"examples": 100}, r"range\(n\)"),
        ({"examples": {"a": 1}}, "items"),
        ({"examples": {1, 2}}, "sorted"),
        ({"examples": 1.5}, "other sequence"),
        ({"examples": []}, "empty"),
        ({"score": "score.py"}, "must be a function"),
        ({"score": lambda arm, example: 1}, r"cannot be called as score\(arm\)"),
        ({"score": lambda arm: 1, "examples": [1]}, r"cannot be called as score\(arm, example\)"),
        ({"arms": ["a"]}, "two"),
        ({"arms": ["a", "a"]}, "'a'"),
    ],
)
def test_bad_arguments_are_refused_before_any_call(arguments, message):
    calls = []
    with pytest.raises(aw.ArmwiseError, match=message):
        aw.find(**{"arms": ["a", "b"], "score": lambda *call: calls.append(call), "budget": 10, **arguments})
    assert calls == []


def test_a_decorator_may_supply_arguments():
    def inner(client, arm):
        return client[arm]

    score = functools.wraps(inner)(lambda arm: inner(MEANS, arm))
    assert aw.find(list(MEANS), score, budget=1000, seed=0).answer == "good"


def test_progress_goes_to_standard_error_and_leaves_prints_alone(capsys):
    aw.find(["[/bold]", "[red]"], lambda arm: print("scored") or 0.5, budget=3, progress=True)
    captured = capsys.readouterr()
    assert captured.out == "scored\n" * 3
    assert "2 of 2 arms left, 3 of 3 calls" in captured.err


@pytest.mark.parametrize(
    ("terminal", "progress", "shown"), [(False, None, False), (True, None, True), (True, False, False)]
)
def test_progress_shows_by_default_only_in_a_terminal(capsys, monkeypatch, terminal, progress, shown):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: terminal)
    aw.find(["a", "b"], lambda arm: (0.5, 0.25), budget=1, max_cost=0.25, progress=progress)
    assert ("1 of 1 spent" in capsys.readouterr().err) == shown


def test_a_scorer_seeded_like_the_search_does_not_mislead_it():
    goal = aw.Best(delta=1e-3, minimize=True)
    answers = {aw.find(list(MEANS), coin(seed), goal=goal, budget=5000, seed=seed).answer for seed in range(20)}
    assert answers == {"poor"}
