"""Optimal shares, and the proof of how near optimal they are."""

import itertools
import math

import numpy as np
import pytest
from scipy import optimize

import armwise as aw
from armwise.goals.question import new_rival
from armwise.goals.shares import Ascent, oracle

pytestmark = pytest.mark.usefixtures("plain")

MODELS = [aw.Bernoulli(), aw.Gaussian(0.3), aw.Poisson(), aw.Exponential()]
GOALS = [
    aw.Best(),
    aw.Best(epsilon=0.1, minimize=True),
    aw.BetterThan(0, 0.1, epsilon=0.05),
    aw.BetterThan(1, -0.2),
    aw.Above(0.45, epsilon=0.1),
    aw.Top(2),
    aw.Top(3),
]


def posed(goal, model, means):
    seen, puzzle, chosen = (
        goal.supposing(model, means),
        goal.puzzle(model, range(len(means))),
        np.zeros(len(means), bool),
    )
    puzzle.guess(seen, chosen)
    return seen, puzzle, chosen


@pytest.mark.parametrize(
    ("means", "time", "weights"),
    [
        ([0.5, 0.45, 0.43, 0.4], 989.8, [0.417, 0.390, 0.136, 0.057]),
        ([0.3, 0.21, 0.2, 0.19, 0.18], 326.6, [0.336, 0.251, 0.177, 0.132, 0.104]),
    ],
)
def test_the_figures_of_garivier_and_kaufmann(means, time, weights):
    plan = aw.plan(means, goal=aw.Best(delta=0.1), model=aw.Bernoulli())
    assert plan.characteristic_time == pytest.approx(time, abs=0.06)
    assert plan.weights == pytest.approx(weights, abs=6e-4)
    assert plan.lower_bound == pytest.approx(plan.characteristic_time * 0.8 * math.log(9), rel=1e-5)
    assert plan.gap < 1e-6


@pytest.mark.parametrize("rivals", [1, 9, 400])
def test_equal_gaussian_rivals_have_a_closed_form(rivals):
    plan = aw.plan([0.3] + [0.0] * rivals, model=aw.Gaussian(2))
    assert plan.characteristic_time == pytest.approx(2 * (2 / 0.3) ** 2 * (1 + rivals**0.5) ** 2)
    assert plan.weights[0] == pytest.approx(1 / (1 + rivals**0.5))


@pytest.mark.parametrize(("goal", "model"), list(itertools.product(GOALS, MODELS)), ids=str)
def test_an_oracle_reaches_what_it_says_and_a_search_does_no_better(goal, model):
    """Half of the cases have ties and means at the ends of the range."""
    rng = np.random.default_rng(1)
    for case in range(4):
        means = rng.uniform(0.01, 1, 4)
        means = np.round(3 * means) / 3 if case % 2 and model != aw.Exponential() else means
        seen, puzzle, chosen = posed(goal, model, means)
        solver, weights, again = oracle(puzzle, 4), np.zeros(4), np.ones(4)
        value = solver.shares(seen, chosen, weights)
        assert weights.min() >= 0
        assert weights.sum() == pytest.approx(1)
        assert value == pytest.approx(puzzle.closest(seen, weights, chosen, new_rival(4)), rel=1e-5, abs=1e-200)
        searched = Ascent(puzzle, 150, new_rival(4), np.zeros(4)).shares(seen, chosen, again)
        assert value >= searched * (0.97 if isinstance(solver, Ascent) else 0.999) - 1e-200
        solver.shares(*posed(goal, model, rng.uniform(0.1, 0.9, 4))[::2], again)
        assert (solver.shares(seen, chosen, again), list(again)) == (value, list(weights))


@pytest.mark.parametrize("goal", [aw.Top(2), aw.Top(3, epsilon=0.05), aw.BetterThan(2, 0.03)], ids=str)
def test_the_gap_brackets_what_a_general_optimiser_finds(goal):
    means = np.random.default_rng(2).normal(size=6)
    _, puzzle, chosen = posed(goal, aw.Gaussian(1), means)
    duels = [puzzle.pairing.duel(n, chosen) for n in range(puzzle.pairing.arrange(chosen))]
    limits = [
        {
            "type": "ineq",
            "fun": lambda x, i=i, j=j, m=m: 1 - 2 * np.exp(-x[[i, j]]).sum() / (means[i] - means[j] + m) ** 2,
        }
        for i, j, m in duels
    ]
    found = optimize.minimize(lambda x: np.log(np.exp(x).sum()), np.full(6, 9.0), constraints=limits, tol=1e-12)
    plan = aw.plan(means, goal=goal, model=aw.Gaussian(1))
    assert plan.gap < 2e-6
    assert plan.characteristic_time == pytest.approx(math.exp(found.fun), rel=1e-5)


def test_poor_shares_are_improved_through_the_closest_rival_alone(monkeypatch):
    exact = aw.plan([0.5, 0.45, 0.43, 0.4], model=aw.Bernoulli())
    monkeypatch.setattr("armwise.jobs.planning.cuts.Duels", type(None))
    monkeypatch.setattr(
        "armwise.jobs.planning.bound.oracle", lambda p, n, *_, **__: Ascent(p, 1, new_rival(n), np.zeros(n))
    )
    assert aw.plan([0.5, 0.45, 0.43, 0.4]).characteristic_time == pytest.approx(exact.characteristic_time, rel=2e-6)
    monkeypatch.setattr("armwise.jobs.planning.cuts._SECONDS", 0.0)
    early = aw.plan([0.5, 0.45, 0.43, 0.4])
    assert early.characteristic_time > 1.1 * exact.characteristic_time
    assert early.lower_bound < exact.lower_bound
    assert early.characteristic_time <= (1 + early.gap) * exact.characteristic_time


@pytest.mark.parametrize(
    "goal", [aw.Above(0.02, epsilon=0.2), aw.BetterThan(0, epsilon=0.2), aw.Best(epsilon=0.2)], ids=str
)
def test_the_bound_is_for_the_cheapest_right_answer(goal):
    rng, model = np.random.default_rng(3), aw.Bernoulli()
    for _ in range(8):
        means = np.r_[0.02, rng.uniform(0.05, 0.16, 3)]
        seen, puzzle, _ = posed(goal, model, means)
        answers = np.eye(4, dtype=bool) if goal.single else np.array(list(itertools.product([False, True], repeat=4)))
        best = max(oracle(puzzle, 4, 1e-7).shares(seen, chosen, np.zeros(4)) for chosen in answers)
        plan = aw.plan(means, goal=goal, model=model)
        assert plan.characteristic_time == pytest.approx(1 / best, rel=1e-5)
        assert "Several answers are right" in plan.notes[0]


def test_many_arms_in_disorder_are_ranked():
    means = np.random.default_rng(4).integers(0, 50, 700) / 50
    _, _, chosen = posed(aw.Top(100), aw.Bernoulli(), means)
    assert set(np.flatnonzero(chosen)) == set(np.argsort(-means, kind="stable")[:100])
