"""Experiments and simulations whose arms have features."""

import json
import math

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, special, stats

import armwise as aw
from armwise.policies import GPUCB, OFUL, TSUCB, ConfidenceBall, LinUCB
from armwise.policies.catalog import POLICIES
from armwise.policies.features.index import RowStrategy

ROWS = np.random.default_rng(0).normal(size=(6, 3))
THETA = np.array([1.0, -1.0, 0.5])
KNOWN = aw.Linear(noise_sd=0.5, prior_variance=2)
SHARED = ["auto", "thompson", "bayes-ucb", "gp-ucb", "linucb", "uniform", TSUCB(8)]
OPTIMISTS = ["oful", OFUL(switch=1), "confidence-ball", ConfidenceBall(order=1), "variance-ids"]
PAIRS = [(aw.Linear(), policy) for policy in SHARED + OPTIMISTS] + [(aw.Logistic(), p) for p in [*SHARED, "glm-ucb"]]
PAIRS += [(aw.Linear(), aw.policies.ExploreThenCommit(6)), (aw.Linear(), "sparse-optimism")]


@pytest.fixture
def few_draws(plain, monkeypatch):
    monkeypatch.setattr("armwise.models.linear.IDS_DRAWS", 20)
    monkeypatch.setattr("armwise.policies.features.sampling.SHARE_DRAWS", 20)


def start(model=KNOWN, policy="auto", rows=ROWS, goal=None, **more):
    return aw.Experiment(rows, goal=goal or aw.Earn(), model=model, policy=policy, seed=0, **more)


def reward(experiment, decision):
    rng, mean = np.random.default_rng(decision.id), ROWS[decision.arm] @ THETA
    return int(rng.random() < special.expit(mean)) if experiment.model.binary else mean + 0.5 * rng.normal()


def play(experiment, rounds):
    for _ in range(rounds):
        decision = experiment.ask()
        experiment.tell(decision.id, reward(experiment, decision))
    return experiment


def conjugate(experiment):
    history = experiment.history().dropna(subset="reward")
    seen = ROWS[history.arm.to_numpy(int)]
    design = seen.T @ seen + np.eye(3) * 0.25 / 2
    return np.linalg.solve(design, seen.T @ history.reward.to_numpy(float)), design


@pytest.mark.parametrize(("model", "policy"), PAIRS, ids=str)
def test_a_resumed_experiment_goes_on_as_one_in_memory(few_draws, tmp_path, model, policy):
    def stretch(experiment):
        with experiment.transaction():
            batch = play(experiment, 3).ask_many(4, eligible=[1, 2, 4])
            assert set(batch.arms) <= {1, 2, 4}
            experiment.cancel(batch[0].id)
            for decision in (batch[3], batch[1]):
                experiment.tell(decision.id, reward(experiment, decision))
        return experiment

    stretch(start(model, policy, storage=tmp_path / "runs.db")).close()
    with aw.Experiment.open(tmp_path / "runs.db") as resumed:
        history = stretch(resumed).history()
    pd.testing.assert_frame_equal(history, stretch(stretch(start(model, policy))).history())
    assert history.probability.between(0, 1, "right").all()


def test_every_policy_for_features_is_tried():
    tried = {getattr(policy, "name", policy) for _, policy in PAIRS}
    assert {name for name, kind in POLICIES.items() if issubclass(kind, RowStrategy)} <= tried


@pytest.mark.parametrize("minimize", [False, True])
@pytest.mark.parametrize(("model", "policy"), [pair for pair in PAIRS if pair[1] != "uniform"], ids=str)
def test_constant_rewards_favour_the_right_row(few_draws, model, policy, minimize):
    rows = [[1, 0], [0, 1]]
    for rewards in [(0, 1)] if model.binary else [(1, 10), (-1e6, 1e6)]:
        experiment = start(model, policy, rows, aw.Earn(1000, minimize=minimize))
        for _ in range(40):
            decision = experiment.ask()
            experiment.tell(decision.id, rewards[decision.arm])
        assert experiment.result().answer == 1 - minimize
        assert (experiment.history().arm == 1 - minimize).sum() > 20


def test_stored_features_and_priors_must_match(plain, tmp_path):
    model, storage = aw.Linear(1, [[2, 1, 0], [1, 2, 0], [0, 0, 1]], [1, 0, 0]), tmp_path / "runs.db"
    play(start(model, storage=storage), 2)
    assert aw.Experiment(pd.DataFrame(ROWS), storage=storage).model == model
    with pytest.raises(aw.ConflictError, match="features"):
        start(model, rows=ROWS + 1, storage=storage)


def oful(rows, design, t):
    radius = 0.5 * math.sqrt(np.linalg.slogdet(design * 8)[1] + 2 * math.log(10)) + math.sqrt(1 / 8) * 2
    return radius * lengths(rows, design)


def lengths(rows, design):
    return np.sqrt(np.einsum("ij,jk,ik->i", rows, np.linalg.inv(design), rows))


def ball(t):
    return max(128 * 3 * math.log(t) * math.log(t * t / 0.05), (8 / 3 * math.log(t * t / 0.05)) ** 2)


def corners(rows, design, t):
    return 0.5 * math.sqrt(3 * ball(t)) * np.abs(np.linalg.solve(np.linalg.cholesky(design), rows.T)).max(axis=0)


def retirement(rows, design, t):
    """Without a horizon, the default level is 3.75 · (rounds so far + 200)."""

    def widths(level):
        return optimize.brentq(
            lambda z: level * (math.exp(-z * z / 2) / math.sqrt(math.tau) - z * special.ndtr(-z)) - z, 0, 9
        )

    return [0.5 * length * widths(3.75 * (t + 199) * min(length, 1) ** 1.6) for length in lengths(rows, design)]


@pytest.mark.parametrize(
    ("policy", "bonus"),
    [
        ("auto", retirement),
        (OFUL(0.1, norm=2), oful),
        ("confidence-ball", lambda rows, design, t: 0.5 * math.sqrt(ball(t)) * lengths(rows, design)),
        (ConfidenceBall(order=1), corners),
        ("bayes-ucb", lambda rows, design, t: 0.5 * stats.norm.isf(1 / t) * lengths(rows, design)),
        (GPUCB(), lambda rows, design, t: 0.5 * math.sqrt(4 * math.log(t * math.pi)) * lengths(rows, design)),
        (LinUCB(3), lambda rows, design, t: 1.5 * lengths(rows, design)),
    ],
)
def test_choices_follow_the_published_index(plain, policy, bonus):
    experiment = play(start(policy=policy), 2)
    for t in range(3, 40):
        theta, design = conjugate(experiment)
        assert play(experiment, 1).history().arm.iloc[-1] == np.argmax(ROWS @ theta + bonus(ROWS, design, t))


def test_glm_ucb_follows_its_index(plain):
    experiment = play(start(aw.Logistic(2), "glm-ucb"), 2)
    for t in range(3, 40):
        seen = ROWS[experiment.history().arm.to_numpy(int)]
        bonus = math.sqrt(0.5 * math.log(t)) * lengths(ROWS, seen.T @ seen + 2 * np.eye(3))
        index = special.expit(ROWS @ experiment.posterior()["mean"]) + bonus
        assert play(experiment, 1).history().arm.iloc[-1] == index.argmax()


def test_the_ellipsoid_is_the_published_one(plain):
    experiment = play(start(policy="uniform"), 30)
    (theta, design), ellipsoid = conjugate(experiment), experiment.ellipsoid(0.1, norm=2)
    assert ellipsoid.bounds(ROWS)[1] == pytest.approx(ROWS @ theta + oful(ROWS, design, 0))
    assert ellipsoid.contains(THETA)
    assert not ellipsoid.contains(-THETA)
    with pytest.raises(aw.ArmwiseError, match="3 finite numbers"):
        ellipsoid.contains([1, 2])


def test_rare_switching_renews_once_for_each_doubling_at_most(plain):
    experiment = play(start(policy=OFUL(switch=1)), 400)
    doublings = np.linalg.slogdet(conjugate(experiment)[1] * 8)[1] / math.log(2)
    assert 3 < (np.diff(experiment.history().arm.to_numpy(int)) != 0).sum() <= doublings + 1 < 40


def test_thompsons_probability_is_the_normal_integral(plain):
    experiment = play(start(policy="thompson"), 3)
    (theta, design), apart = conjugate(experiment), ROWS[:2][:1] - ROWS[1]
    chance = stats.norm.cdf(apart @ theta / (0.5 * lengths(apart, design)))[0]
    batch = experiment.ask_many(2000, eligible=[0, 1])
    assert 0.05 < chance < 0.95
    assert batch.probabilities == pytest.approx(np.where(batch.arms == 0, chance, 1 - chance), abs=0.04)
    assert np.mean(batch.arms == 0) == pytest.approx(chance, abs=0.045)  # each is four standard errors


def test_information_matches_many_independent_draws(plain):
    experiment = play(start(policy="uniform"), 2)
    theta, design = conjugate(experiment)
    values = np.random.default_rng(1).multivariate_normal(theta, np.linalg.inv(design) / 4, 200_000) @ ROWS.T
    best, table = values.argmax(axis=1), experiment.information().table().sort_index()
    gain = sum(np.mean(best == k) * (values[best == k].mean(0) - values.mean(0)) ** 2 for k in np.unique(best))
    assert table.gain.to_numpy() == pytest.approx(gain, rel=0.2, abs=0.02)  # it rests on 1,000 draws
    assert table.regret.to_numpy() == pytest.approx(values.max(axis=1).mean() - values.mean(0), abs=0.25)
    assert experiment.information().ratio <= 3


def test_a_batch_spreads_and_twins_share(plain):
    assert sorted(start(rows=np.eye(4)).ask_many(4).arms) == [0, 1, 2, 3]
    assert start(rows=[[1, 0], [1, 0], [0, 0]]).ask().probability == 0.5


@pytest.mark.parametrize("minimize", [False, True])
@pytest.mark.parametrize("model", [aw.Linear(), aw.Logistic()], ids=str)
def test_totals_teach_about_rows_that_were_never_tried(few_draws, model, minimize):
    experiment = start(model, "uniform", goal=aw.Earn(minimize=minimize))
    means = special.expit(ROWS @ THETA) if model.binary else ROWS @ THETA
    assert experiment.result().answer is None
    totals = np.round(1e4 * means)
    squares = totals if model.binary else totals**2 / 1e4 + 1e4
    experiment.tell_totals(experiment.allocate().id, {k: (10_000, totals[k], squares[k]) for k in range(6)})
    result = experiment.result()
    table = result.table().sort_index()
    assert result.answer == (means.argmin() if minimize else means.argmax())
    assert len(result.contenders) <= 2
    assert ((table.low < means) & (means < table.high) & (table.high < table.low + 0.2)).all()
    assert experiment.posterior()["mean"] == pytest.approx(THETA, abs=0.02)
    json.dumps(result.to_dict(), allow_nan=False)


def test_a_result_can_name_a_row_that_was_never_tried(plain):
    experiment = start(aw.Linear(0.1, 4), rows=[[1, 0], [0, 1], [1, 1]])
    for arm in (0, 1):
        experiment.tell_many(experiment.ask_many(5, eligible=[arm]).ids, [1] * 5)
    assert experiment.result().contenders == [2]
    assert experiment.result().table().loc[2, "estimate"] == pytest.approx(2, abs=0.01)
    assert experiment.allocate().weights[2] == pytest.approx(1)


def test_silence_counts_when_a_window_ends(few_draws):
    now = [0.0]
    experiment = start(aw.Logistic(), reward_window="1h", clock=lambda: now[0])
    experiment.ask_many(30, eligible=[0])
    now[0] = 4000.0
    assert experiment.result().table().loc[0, "estimate"] < 0.15


def test_a_half_life_follows_a_change(plain):
    experiment = start(aw.Linear(1, 100), rows=[[1.0], [-1.0]], goal=aw.Earn(half_life=10))
    for slope in [1] * 200 + [-1] * 80:
        experiment.tell(experiment.ask(eligible=[0]).id, slope)
    assert experiment.posterior()["mean"] == pytest.approx([-1 + 2 * 0.5**8], abs=0.005)


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: start(rows=[[1, 2], [3]]), "equally long row"),
        (lambda: start(rows=[[1, 2]]), "two arms"),
        (lambda: start(rows=[[1, 2], [math.nan, 0]]), "Row 1, column 0"),
        (lambda: start(rows=[[1, math.inf], [0, 0]]), "Row 0, column 1"),
        (lambda: start(aw.Gaussian()), "would ignore"),
        (lambda: start(aw.Linear(prior_variance=[1, 2])), "for 2 features"),
        (lambda: start(model=aw.Logistic(), goal=aw.Best()), "cannot answer Best"),
        (lambda: start(policy="ucb1"), "independent arms.*'oful'"),
        (lambda: start(policy="ids"), "'variance-ids'"),
        (lambda: start(aw.Logistic(), "oful"), "'glm-ucb'"),
        (lambda: start(aw.Gaussian(), "oful", rows=["a", "b"]), "arms with features"),
        (lambda: start(aw.Gaussian(), rows=["a", "b"]).ellipsoid(), "no coefficients"),
        (lambda: start().add_arm(6), "eligible"),
        (lambda: play(start(aw.Logistic()), 1).tell(0, 0.5), "0 or 1"),
        (lambda: aw.Linear(prior_variance=[[1, 2], [2, 1]]), "positive definite"),
        (lambda: aw.Linear(prior_variance=0), "positive number"),
        (lambda: aw.Logistic(prior_mean="a"), "finite number"),
        (lambda: aw.problems.linear(ROWS, theta=[1, 2]), "3 features"),
        (lambda: aw.problems.linear(10), "dimension"),
        (lambda: aw.simulate(aw.problems.gaussian(arms=3), goal=aw.Earn(5), model=KNOWN), "problem with features"),
        (lambda: aw.simulate(aw.problems.linear(3, 2), goal=aw.Earn(5), model=aw.Logistic()), "does not suit"),
    ],
)
def test_refusals(plain, make, words):
    with pytest.raises(aw.ArmwiseError, match=words):
        make()


def test_ofuls_bounds_lie_above_its_regret_and_only_where_they_hold(plain, tmp_path):
    def study(norm):
        problem = aw.problems.linear(ROWS, theta=THETA)
        return aw.simulate(problem, goal=aw.Earn(100), policies=OFUL(norm=norm), runs=3, seed=0)

    curves = study(1.5).curves()
    assert ((curves.regret < curves.oful_bound) & (curves.regret < curves.oful_gap_bound)).all()
    legend = study(1.5).plot(tmp_path / "plot.png").get_legend()
    assert sum("OFUL's" in text.get_text() for text in legend.get_texts()) == 2
    assert "oful_bound" not in study(1.4).curves()


def test_a_logistic_problem_is_learned(plain):
    problem = aw.problems.logistic(ROWS, theta=THETA)
    study = aw.simulate(problem, goal=aw.Earn(200), policies=["auto", "uniform"], runs=5, seed=0)
    means = special.expit(ROWS @ THETA)
    assert study["uniform"].regret.mean() == pytest.approx(200 * (means.max() - means.mean()), rel=0.1)
    assert study["auto"].regret.mean() < 0.3 * study["uniform"].regret.mean()


def test_compiled_regret_matches_the_literature():
    """Russo and Van Roy (2014, section 8) report 97.5. Runs have a spread of 35, so 5% is three standard errors."""
    problem = aw.problems.linear(100, 10, prior_variance=10)
    study = aw.simulate(problem, goal=aw.Earn(1000), policies="thompson", runs=500, seed=0)
    assert study["thompson"].regret.mean() == pytest.approx(97.5, rel=0.05)
