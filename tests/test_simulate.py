"""The simulator and its problems."""

import dataclasses
import math

import numpy as np
import pytest
from scipy import stats

import armwise as aw
from armwise.problems import Drift, bernoulli, discrete, gaussian, table

EASY = bernoulli([0.2, 0.8, 0.5])


def outcomes(runs):
    return [values.tolist() for values in (runs.samples, runs.answer, runs.decided, runs.correct)]


def watched(problem):
    """The problem, and a list that gains (arm, reward) for each ask. It runs only as plain Python."""
    log, world = [], problem.world()

    class Spy:
        def pay(self, arm, *rest):
            log.append((arm, world.pay(arm, *rest)))
            return log[-1][1]

    return dataclasses.replace(problem, world=Spy), log


def draws(problem, arm, n):
    world, streams = problem.world(), np.arange(problem.arms + 1, dtype=np.uint64)
    mean = problem.means(np.random.default_rng(0), 1)[0, arm]
    with np.errstate(over="ignore"):
        return np.array([world.pay(arm, mean, 0, lap, streams) for lap in range(n)])


def test_a_study_depends_on_the_seed_and_not_on_threads():
    one, three, other = (
        outcomes(aw.simulate(bernoulli(arms=4), runs=101, budget=3000, seed=seed, n_jobs=n_jobs)["auto"])
        for seed, n_jobs in [(0, 1), (0, 3), (1, 1)]
    )
    assert one == three != other
    assert set(one[1]) == {0, 1, 2, 3}  # means are drawn anew for each run


@pytest.mark.parametrize("policy", ["betting", "rounds", "top-two"])
@pytest.mark.parametrize(("batch", "delay"), [(1, (0, 0)), (25, (0, 0)), (1, (9, 9)), (4, (2, 30))])
def test_the_first_run_makes_the_choices_of_a_live_experiment(plain, policy, batch, delay):
    problem, log = watched(EASY)
    runs = aw.simulate(problem, policies=policy, runs=1, budget=5000, batch=batch, delay=delay, seed=7)[policy]
    live, due = aw.Experiment(range(3), model=aw.Bernoulli(), policy=policy, seed=7), {}
    for id, (arm, reward) in enumerate(log):
        assert not live.done
        assert live.ask().arm == arm
        due[id] = id + delay[0 if reward else 1]
        if (id + 1) % batch == 0:
            for ready in [k for k, time in due.items() if time <= id]:
                live.tell(ready, log[ready][1])
                del due[ready]
    assert live.done
    assert outcomes(runs)[:3] == [[len(log)], [live.result().answer], [True]]


def test_policies_meet_the_same_luck(plain):
    paid = []
    for policy in ("rounds", "top-two"):
        problem, log = watched(gaussian([0, 0]))
        aw.simulate(problem, policies=policy, runs=1, budget=40, seed=0)
        paid.append([reward for arm, reward in log if arm == 1][:5])
    assert paid[0] == paid[1]
    assert len(set(paid[0])) == 5


@pytest.mark.parametrize("minimize", [False, True])
@pytest.mark.parametrize(
    "problem",
    [
        bernoulli([0.2, 0.8, 0.5], drift=Drift([-0.15, 0.15, -0.15], over=50, repeat=True)),
        gaussian([-1, 1, 0]),
        discrete([1, 2, 3], [[8, 1, 1], [1, 1, 8], [1, 8, 1]]),
        table(np.tile([[0.1], [0.9], [0.5]], 2000), noisy=True),
        table(np.tile([[-4], [9], [2]], 2000)),
    ],
)
def test_each_kind_of_problem_is_solved(plain, problem, minimize):
    runs = aw.simulate(problem, goal=aw.Best(0.001, minimize=minimize), runs=2, budget=5000, seed=0)["auto"]
    assert outcomes(runs)[1:] == [[0 if minimize else 1] * 2, [True] * 2, [True] * 2]


@pytest.mark.parametrize("epsilon", [0, 0.015])
def test_a_spent_budget_is_undecided_and_its_guess_is_marked(plain, epsilon):
    goal, means = aw.Best(1e-6, epsilon), [0.5, 0.49, 0.48]
    runs = aw.simulate(bernoulli(means), goal=goal, runs=20, budget=17, batch=1000, seed=0)["auto"]
    assert (set(runs.samples), set(runs.answer), runs.decided.any(), runs.wrong.any()) == ({17}, {0, 1, 2}, 0, 0)
    assert runs.correct.tolist() == (runs.answer <= (1 if epsilon else 0)).tolist()


def test_exact_decides_a_table_that_a_sample_cannot(plain):
    problem = table([[0.5] * 10, [0.5] * 9 + [0.51]])
    assert outcomes(aw.simulate(problem, runs=1, seed=0)["auto"])[::2] == [[20], [False]]
    assert outcomes(aw.simulate(problem, runs=1, exact=True, seed=0)["auto"]) == [[20], [1], [True], [True]]


def test_rewards_follow_their_laws():
    # Each test rejects a right law once in a thousand seeds.
    assert stats.binomtest(int(draws(EASY, 0, 4000).sum()), 4000, 0.2).pvalue > 1e-3
    assert stats.kstest(draws(gaussian([0, 3], noise_sd=2), 1, 4000), stats.norm(3, 2).cdf).pvalue > 1e-3
    values, counts = np.unique(draws(discrete([1, 2, 5], [[1, 1, 1], [3, 0, 1]]), 1, 4000), return_counts=True)
    assert values.tolist() == [1, 5]
    assert stats.chisquare(counts, [3000, 1000]).pvalue > 1e-3
    dealt = draws(table([range(50), range(50)]), 0, 50).tolist()
    assert dealt != sorted(dealt) == list(range(50))


@pytest.mark.parametrize(("repeat", "shifts"), [(False, [0, 2, 4, 1, -2, -2]), (True, [0, 2, 4, 1, 0, 2])])
def test_drift_passes_through_its_shifts(plain, repeat, shifts):
    problem = gaussian([0, 1], noise_sd=1e-12, drift=Drift([0, 4, -2], over=100, repeat=repeat))
    problem, log = watched(problem)
    aw.simulate(problem, goal=aw.Earn(150), policies="uniform", runs=1, seed=0)
    assert [reward - arm for arm, reward in log[::25]] == pytest.approx(shifts, abs=1e-9)


def test_a_summary_has_a_row_for_each_label(plain):
    study = aw.simulate(EASY, policies={"<x>": "auto", "y": aw.policies.Rounds()}, runs=6, budget=150, seed=0)
    row, runs = study.summary().loc["y"], study["y"]
    expected = [6, runs.samples.mean(), stats.sem(runs.samples), np.median(runs.samples), (~runs.decided).mean()]
    assert row[["runs", "samples", "standard_error", "median", "undecided"]].tolist() == pytest.approx(expected)
    assert [line.split()[0] for line in repr(study).splitlines()[-2:]] == list(study) == ["<x>", "y"]
    assert "&lt;x&gt;" in study._repr_html_()
    assert runs in study.values()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: aw.simulate([0.1, 0.2]), "problem must come from"),
        (lambda: aw.simulate(EASY, runs=0), "runs must be"),
        (lambda: aw.simulate(EASY, budget=1.5), "budget must be"),
        (lambda: aw.simulate(EASY, batch=0), "batch must be"),
        (lambda: aw.simulate(EASY, delay=(1, -1)), "delay must be"),
        (lambda: aw.simulate(EASY, delay=10**9, budget=10**10), "rewards waiting"),
        (lambda: aw.simulate(EASY, n_jobs=0), "n_jobs must be"),
        (lambda: aw.simulate(EASY, policies=[]), "is empty"),
        (lambda: aw.simulate(EASY, policies=["rounds", aw.policies.Rounds()]), "same name"),
        (lambda: aw.simulate(EASY, evidence="heuristic"), "does not suit"),
        (lambda: aw.simulate(EASY, model=aw.Bounded(0, 0.5)), "from 0 to 0.5"),
        (lambda: aw.simulate(gaussian([0, 1]), model=aw.Bounded()), "have no bounds"),
        (lambda: bernoulli(), "either means"),
        (lambda: bernoulli(10), "use arms="),
        (lambda: aw.simulate(EASY, policies=aw.policies.Rounds), "is a class"),
        (lambda: bernoulli([0.5]), "At least two"),
        (lambda: bernoulli([0.5, 1.5]), "between 0 and 1"),
        (lambda: bernoulli(arms=2, drift=Drift([0.1], 5)), "drift must be"),
        (lambda: gaussian([0, math.nan]), "none missing"),
        (lambda: gaussian([0, 10**400]), "means must be"),
        (lambda: discrete([1, 1], [[1, 1], [1, 1]]), "two different rewards"),
        (lambda: discrete([0, 1], [[1, 1], [0, 0]]), "not all zero"),
        (lambda: table([[0, 1], [1]]), "a table of numbers"),
        (lambda: table([[0, 1], [1, 2]], noisy=True), "are chances"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(aw.ArmwiseError, match=message):
        call()


def test_a_minimum_duration_is_refused():
    with pytest.raises(aw.ArmwiseError, match="no clock"):
        aw.simulate(EASY, goal=aw.Best(min_duration="7d"))


def test_the_table_of_runs_lists_the_arms_of_an_answer_that_is_a_set(plain, tmp_path):
    study = aw.simulate(bernoulli([1, 0, 1]), goal=aw.Top(2), policies="uniform", runs=2, seed=0)
    assert study.table().answer.tolist() == [[0, 2], [0, 2]]
    study.to_csv(tmp_path / "runs.csv", "runs")
    assert '"[0, 2]"' in (tmp_path / "runs.csv").read_text("utf-8")


def test_policies_that_share_a_name_are_labelled_by_their_settings(plain):
    timid, bold = aw.policies.EpsilonGreedy(0.1), aw.policies.EpsilonGreedy(0.9)
    study = aw.simulate(EASY, goal=aw.Earn(5), policies=[timid, bold, "ucb1"], runs=1, seed=0)
    assert list(study) == [repr(timid), repr(bold), "ucb1"]
    assert "UCB1" not in study
    with pytest.raises(aw.ArmwiseError, match=r"^There is no policy 'UCB1'.*'ucb1'"):
        study["UCB1"]
