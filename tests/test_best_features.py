"""Questions about rows of features, against closed forms, NumPy and SciPy."""

import math

import numpy as np
import pandas as pd
import pytest
from scipy import optimize
from typer.testing import CliRunner

import armwise as aw
from armwise.board import Setup
from armwise.cli import app
from armwise.goals.question import new_rival
from armwise.models.features.fit import new_fit

pytestmark = pytest.mark.usefixtures("plain")

ROWS = np.array([[1, 0], [0, 1], [math.cos(0.5), math.sin(0.5)]])
KNOWN = aw.Linear(noise_sd=1.0)


def search(rows, theta, goal=None, model=KNOWN, noise=1.0, budget=2000, **more):
    rng, means = np.random.default_rng(0), np.asarray(rows, float) @ theta
    return aw.find(
        rows, lambda row: rng.normal(means[row], noise), goal=goal, model=model, budget=budget, seed=0, **more
    )


def fitted(rows, arms, scores, noise=1.0, delta=0.05):
    fit = new_fit(np.ascontiguousarray(rows.T), noise, delta)
    for arm, score in zip(arms, scores, strict=True):
        fit.learn(arm, score)
    return fit


def test_the_published_characteristic_time():
    plan = aw.plan(aw.problems.linear([[1, 0], [0, 1], [math.cos(0.1), math.sin(0.1)]], theta=[1, 0]))
    assert plan.characteristic_time == pytest.approx(880.6, abs=0.05)
    assert plan.weights == pytest.approx([0.048, 0.952, 0], abs=5e-4)


@pytest.mark.parametrize(("arms", "features", "rank"), [(8, 3, 3), (8, 5, 2), (3, 9, 3)])
def test_the_fit_is_least_squares_whatever_the_rank_and_units(arms, features, rank):
    rng = np.random.default_rng(rank)
    rows, drawn = rng.normal(size=(arms, rank)) @ rng.normal(size=(rank, features)), np.arange(60) % arms
    scores = rng.normal(size=60)
    fit = fitted(rows * 10.0 ** rng.integers(-9, 9, features), drawn, scores, math.nan)
    expected = rows @ np.linalg.lstsq(rows[drawn], scores, rcond=1e-10)[0]
    assert fit.now.rank == rank
    assert fit.average == pytest.approx(expected)
    assert fit.now.residual == pytest.approx(((scores - expected[drawn]) ** 2).sum())


def test_the_radius_is_the_reach_of_the_mixture_martingale():
    rng = np.random.default_rng(0)
    rows, drawn = rng.normal(size=(5, 3)), np.r_[np.arange(5), rng.integers(5, size=30)]
    scores = rng.normal(size=len(drawn))
    fit, x = fitted(rows, drawn, scores), rows[drawn]
    prior = rows[fit.basis].T @ rows[fit.basis]
    padded = x.T @ x + prior

    def room(theta):
        s = x.T @ (scores - x @ theta)
        log = s @ np.linalg.solve(padded, s) - math.log(np.linalg.det(padded) / np.linalg.det(prior))
        return math.log(1 / 0.05) - log / 2

    found = optimize.minimize(lambda t: (rows[1] - rows[0]) @ t, np.zeros(3), constraints={"type": "ineq", "fun": room})
    assert fit.most_ahead(0, 1) == pytest.approx(-found.fun, rel=1e-4)


@pytest.mark.parametrize(
    "goal", [aw.Best(), aw.Best(epsilon=0.2), aw.Top(2), aw.BetterThan(1, 0.1), aw.Above(0.3)], ids=str
)
def test_the_closest_rival_agrees_with_an_optimiser(goal):
    for rng in map(np.random.default_rng, range(3)):
        rows, theta, weights = rng.normal(size=(5, 3)), rng.normal(size=3), rng.dirichlet(np.ones(5))
        model, means, chosen, rival = KNOWN.on(rows.T.copy()), rows @ theta, np.zeros(5, bool), new_rival(5)
        seen, puzzle = goal.supposing(model, means), Setup(5, model, goal).puzzle()
        puzzle.guess(seen, chosen)
        signs = np.where(chosen, -1.0, 1.0)
        if isinstance(goal, aw.Above):
            walls = [(sign * row, sign * 0.3) for sign, row in zip(signs, rows, strict=True)]
        elif isinstance(goal, aw.BetterThan):
            walls = [(signs[k] * (rows[k] - rows[1]), signs[k] * 0.1) for k in (0, 2, 3, 4)]
        else:
            walls = [(low - high, goal.epsilon) for high in rows[chosen] for low in rows[~chosen]]

        def cost(other, rows=rows, means=means, weights=weights):
            return weights @ (rows @ other - means) ** 2 / 2

        least = min(
            optimize.minimize(cost, theta, constraints=optimize.LinearConstraint(c, level), tol=1e-14).fun
            for c, level in walls
        )
        assert puzzle.closest(seen, weights, chosen, rival) == pytest.approx(least, rel=1e-4)
        assert weights @ (rival.means - means) ** 2 / 2 == pytest.approx(least, rel=1e-4)


@pytest.mark.parametrize("model", [KNOWN, aw.Linear()], ids=str)
@pytest.mark.parametrize(
    ("goal", "answer"),
    [
        (aw.Best(), 0),
        (aw.Best(minimize=True), 1),
        (aw.Top(2), [0, 2]),
        (aw.BetterThan(2), [0]),
        (aw.Above(1.5), [0, 2]),
    ],
    ids=str,
)
def test_each_question_is_answered(model, goal, answer):
    result = search(ROWS, [4, 0], goal, model)
    assert (result.decided, result.answer) == (True, answer)
    table = result.table().sort_index()
    assert ((table.low < ROWS @ [4, 0]) & (table.high > ROWS @ [4, 0])).all()


def test_neither_the_prior_nor_the_size_of_theta_matters():
    rows = np.c_[ROWS, np.ones(3)]
    plain, far = search(rows, [2, 0, 0]), search(rows, [2, 0, 1e6], model=aw.Linear(1.0, 1e-6, prior_mean=(-5, 5, 0)))
    assert (far.answer, far.decided, far.samples) == (0, True, plain.samples)


def test_the_worst_row_is_tried_most_if_it_separates_the_best_two():
    table = search([[1, 0], [0, 1], [0.99, 0.2]], [10, 0]).table()
    assert table.samples[1] > 0.7 * table.samples.sum()


def test_a_row_that_was_never_tried_can_lead():
    experiment = aw.Experiment([[1, 0], [0, 1], [0.8, 0.8]], model=KNOWN)
    experiment.tell_many(experiment.ask_many(2).ids, [1, 1])
    assert (experiment.result().answer, experiment.result().table().samples[2]) == (2, 0)


@pytest.mark.parametrize(
    "rows", [[[1, 0], [1, 0], [0, 1]], [[1, 2], [1, 2]], [[0, 0], [0, 0]], [[2, 4], [1, 2], [0, 0]]], ids=str
)
def test_equal_and_dependent_rows_are_settled(rows):
    result = search(rows, [2, 0])
    assert result.decided
    assert rows[result.answer] == rows[0]


def test_a_tie_needs_epsilon():
    assert not search(ROWS, [0, 0], budget=300).decided
    assert search(ROWS, [0, 0], aw.Best(epsilon=0.5)).decided


def test_constant_rewards_are_not_taken_for_no_noise():
    assert not search(ROWS, [1, 0], model=aw.Linear(), noise=0.0, budget=200).decided


def test_the_wealth_never_exceeds_the_true_martingale():
    """The proof's algebra: what is credited against the best row is at most Σ λ·noise − Σ λ²/2."""
    rng = np.random.default_rng(1)
    rows, theta = rng.normal(size=(6, 3)), rng.normal(size=3) / 5
    means, experiment, noise = rows @ theta, aw.Experiment(rows, model=KNOWN, goal=aw.Best(1e-6)), 0.0
    bets, best = experiment._keeper.core.engine.evidence, int(np.argmax(rows @ theta))
    for _ in range(600):
        decision, before = experiment.ask(), bets.earned[best]
        experiment.tell(decision.id, reward := rng.normal(means[decision.arm]))
        closing = bets.current.draws + 1 >= bets.current.end
        assert not experiment.done
        noise += (bets.earned[best] - before) / reward * (reward - means[decision.arm])
        held = bets.wealth.holder >= 0
        gain = bets.wealth.exposure[held, best] @ (means[best] - means[bets.wealth.holder[held]])
        assert not closing or bets.wealth.log[best] + gain <= noise - bets.risked[best] / 2 + 1e-9
    assert gain > 0.1
    assert bets.wealth.log[best] + gain > noise - bets.risked[best] / 2 - 1  # and little is given away


def test_totals_settle_it():
    rng, experiment = np.random.default_rng(0), aw.Experiment(ROWS, model=aw.Linear(), seed=0)
    for _ in range(4):
        split = experiment.allocate()
        counts = rng.multinomial(200, [split.weights[row] for row in range(3)])
        draws = [rng.normal(4 * ROWS[row, 0], size=count) for row, count in enumerate(counts)]
        experiment.tell_totals(split.id, {row: (len(y), y.sum(), y @ y) for row, y in enumerate(draws)})
    assert (experiment.done, experiment.result().answer) == (True, 0)


def test_a_stored_search_resumes_as_if_unbroken(tmp_path):
    rng, means = np.random.default_rng(0), ROWS @ [2, 0]
    settings = {"model": KNOWN, "storage": tmp_path / "runs.db", "seed": 0}
    for budget in (9, 40):
        stored = aw.find(ROWS, lambda row: rng.normal(means[row]), budget=budget, **settings)
    pd.testing.assert_frame_equal(stored.table(), search(ROWS, [2, 0], budget=40).table())


def test_an_experiment_can_be_planned_and_reported():
    experiment = aw.Experiment(ROWS, model=KNOWN)
    assert experiment.result().answer is None
    for decision in experiment.ask_many(20):
        experiment.tell(decision.id, ROWS[decision.arm, 0])
    assert aw.plan(experiment).characteristic_time == pytest.approx(
        aw.plan(aw.problems.linear(ROWS, theta=[1, 0])).characteristic_time
    )
    assert "<svg" in experiment.result().to_html()


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: aw.Experiment(ROWS, model=aw.Logistic()), "cannot answer Best"),
        (lambda: aw.Experiment(["a", "b"], model=KNOWN), "one fixed matrix"),
        (lambda: aw.Experiment(None, model=KNOWN), "one fixed matrix"),
        (lambda: aw.Experiment(ROWS, model=KNOWN, examples=5), "no shared examples"),
        (lambda: aw.Experiment(ROWS, model=KNOWN, goal=aw.BestPerContext(["DE"])), "cannot answer"),
        (lambda: aw.Experiment(ROWS, model=KNOWN, goal=aw.Top(3)), "needs more than 3"),
        (lambda: aw.Experiment(np.eye(501), model=KNOWN), "limit is 500"),
        (lambda: aw.Experiment(ROWS, model=KNOWN).ask(context={"age": 3}), "would ignore context"),
        (lambda: aw.Experiment(ROWS, model=KNOWN).ask(arms=ROWS), "would ignore arms"),
        (lambda: aw.Experiment(ROWS, model=KNOWN).posterior(), "no posterior"),
        (lambda: aw.Experiment(ROWS, model=KNOWN).ellipsoid(), "no prior"),
        (lambda: aw.Experiment(ROWS, model=KNOWN).add_arm(3), "fixed"),
        (lambda: aw.plan([1, 0], model=KNOWN), "needs the features"),
        (lambda: aw.simulate(aw.problems.linear(ROWS), evidence="heuristic"), "independent arms"),
    ],
)
def test_what_makes_no_sense_is_refused(call, words):
    with pytest.raises(aw.ArmwiseError, match=words):
        call()


def test_the_command_line_reads_features(tmp_path):
    (path := tmp_path / "rows.csv").write_text("a,b\n1,0\n0,1\n")
    ran = CliRunner().invoke(app, f"simulate gaussian --features {path} --theta 9,0 --runs 2 --json")
    assert ran.exit_code == 0, ran.output
    assert '"wrong": 0' in ran.output


def test_no_shortfall_is_stated_once_the_learned_noise_is_in_doubt():
    experiment, rng = aw.Experiment(np.eye(2), model=aw.Linear(), seed=0), np.random.default_rng(0)
    for _ in range(200):
        experiment.tell(experiment.ask().id, rng.normal())
    assert experiment.result().shortfall < 1
    for reward in (1000, *rng.normal(size=30)):
        experiment.tell(experiment.ask().id, reward)
    assert experiment.result().shortfall == math.inf


def test_the_design_does_not_depend_on_how_many_rows_a_strip_holds(monkeypatch):
    def shares(strip):
        monkeypatch.setattr("armwise.models.features.fit.STRIP", strip)
        rng = np.random.default_rng(0)
        experiment = aw.Experiment(rows := rng.normal(size=(11, 5)), model=KNOWN, seed=0)
        for _ in range(9):
            decision = experiment.ask()
            experiment.tell(decision.id, rows[decision.arm, 0] + rng.normal())
        return experiment._keeper.core.engine.policy.weights

    whole = shares(128)
    assert whole.std() > 0.01
    assert shares(1) == pytest.approx(whole)
    assert shares(4) == pytest.approx(whole)
