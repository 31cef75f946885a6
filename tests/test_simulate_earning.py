"""Regret, the study that reports it, and `armwise simulate`."""

import csv
import json
import math
import signal
import threading
import time

import numpy as np
import pytest
from scipy import stats

import armwise as aw
from armwise.cli import main
from armwise.problems import Drift, bernoulli, exponential, gaussian, poisson


class Always(aw.Policy):
    def __init__(self, arm):
        self.arm = arm

    def choose(self, turn, rng):
        return self.arm


def study_of(problem, goal=None, policies="thompson", runs=4, **options):
    return aw.simulate(problem, goal=goal or aw.Earn(20), policies=policies, runs=runs, seed=0, **options)


@pytest.mark.parametrize("minimize", [False, True])
@pytest.mark.parametrize("shifts", [[-0.6, 0.9], [[0, 1.2], [0.5, -1]]])
def test_regret_is_from_the_best_clipped_mean_of_the_moment_and_discounted(shifts, minimize):
    problem, goal = bernoulli([0.3, 0.6], drift=Drift(shifts, 40)), aw.Earn(50, 0.97, minimize)
    rows = np.broadcast_to(shifts, (2, 2))
    means = np.clip([mean + np.interp(range(50), [0, 40], rows[k]) for k, mean in enumerate([0.3, 0.6])], 0, 1)
    gaps = abs(means - (means.min(0) if minimize else means.max(0))) * 0.97 ** np.arange(50)
    for arm, runs in study_of(problem, goal, {0: Always(0), 1: Always(1)}).items():
        assert runs.curves[-1] == pytest.approx(gaps[arm].cumsum()[runs.rounds - 1])


@pytest.mark.parametrize("law", [stats.poisson(0.7), stats.poisson(10), stats.poisson(4e6), stats.expon(scale=3)])
def test_counts_and_waiting_times_follow_their_laws(law):
    world = (poisson if law.dist.name == "poisson" else exponential)([1, 2]).world()
    mean, streams = float(law.mean()), np.zeros(1, np.uint64)
    with np.errstate(over="ignore"):
        paid = np.array([world.pay(0, mean, 0, 0, streams) for _ in range(10_000)])
    points = law.ppf(np.linspace(0.01, 0.99, 50))
    assert abs((paid[:, None] <= points).mean(0) - law.cdf(points)).max() < 0.0195  # the DKW bound at 0.1%


@pytest.mark.parametrize(
    ("make", "prior", "law"),
    [
        (bernoulli, (2, 50), stats.beta(2, 50)),
        (gaussian, (3, 2), stats.norm(3, 2)),
        (poisson, (3, 2), stats.gamma(3, scale=0.5)),
        (exponential, (4, 2), stats.invgamma(4, scale=2)),
    ],
)
def test_means_come_from_the_prior(plain, make, prior, law):
    for problem in (make(arms=4, prior=law), make(arms=4, prior=prior)):
        assert stats.kstest(problem.means(np.random.default_rng(0), 500).ravel(), law.cdf).pvalue > 1e-3
    assert problem.model.prior == prior
    assert study_of(problem)["thompson"].regret.min() > 0


def test_theory_is_given_only_where_it_holds(plain):
    assert study_of(gaussian([0, 1, 0.5], noise_sd=2)).theory[:2] == (pytest.approx(8 / 1 + 8 / 0.5), None)
    assert study_of(poisson([1, 2])).theory.lai_robbins == pytest.approx(1 / (1 - math.log(2)))
    assert study_of(bernoulli(arms=4)).theory[:2] == (None, pytest.approx(2 * math.log(4)))
    for options in ({"delay": 2}, {"policies": "ucb1"}, {"model": aw.Bernoulli((1, 9))}, {"goal": aw.Earn(9, 0.5)}):
        assert study_of(bernoulli(arms=4), **options).theory[:2] == (None, None)


def test_tables_and_plots_keep_labels_as_text(plain, tmp_path):
    study = study_of(bernoulli(arms=3, prior=(1, 50)), policies={"=1+1": "thompson", r"_a $\b$": "uniform"})
    first, second = (runs.regret for runs in study.values())
    expected = [second.mean(), stats.sem(second), (second - first).mean(), stats.sem(second - first)]
    row = study.summary().iloc[1]
    assert row[["regret", "standard_error", "difference", "difference_error"]].tolist() == pytest.approx(expected)
    assert study.curves([0.25]).iloc[-1]["25%"] == pytest.approx(np.quantile(second, 0.25))
    study.to_csv(tmp_path / "a.csv")
    assert [row[0] for row in csv.reader((tmp_path / "a.csv").read_text().splitlines())][1:] == ["'=1+1", r"_a $\b$"]
    ax = study.plot(tmp_path / "a.png")
    assert {text.get_text().split(":")[0] for text in ax.get_legend().get_texts()} > set(study)
    assert ax.get_ylim()[1] < study.curves()["information_bound"].max() / 3
    with pytest.raises(aw.ArmwiseError, match="Earn has no 'correct'"):
        _ = study["=1+1"].correct
    with pytest.raises(aw.ArmwiseError, match="question has no 'regret'"):
        _ = aw.simulate(bernoulli(arms=2), runs=1, budget=5)["auto"].regret


def test_threads_change_nothing_and_ctrl_c_ends_one_long_run():
    one, three = (study_of(bernoulli(arms=5), aw.Earn(3000), runs=70, delay=3, n_jobs=n)["thompson"] for n in (1, 3))
    assert (one.curves == three.curves).all()
    threading.Timer(0.5, signal.raise_signal, [signal.SIGINT]).start()
    start = time.monotonic()
    with pytest.raises(KeyboardInterrupt):
        study_of(bernoulli(arms=5), aw.Earn(10**9), runs=1)
    assert time.monotonic() - start < 5


def test_the_command_matches_python_and_keeps_existing_files(plain, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    command = "simulate poisson --arms 3 --prior 2,1 --horizon 20 --policy thompson --runs 4 --seed 0 --json"
    for status in (0, 2):
        with pytest.raises(SystemExit, match=str(status)):
            main(f"{command} --runs-csv runs.csv --plot plot.svg".split())
    printed = capsys.readouterr()
    assert json.loads(printed.out) == study_of(poisson(arms=3, prior=(2, 1))).to_dict()
    assert "Cannot create runs.csv" in printed.err
    assert len((tmp_path / "runs.csv").read_text().splitlines()) == 5
    assert "<svg" in (tmp_path / "plot.svg").read_text()
