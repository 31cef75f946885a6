"""The structures' fits and rivals against SciPy, and the policy that plays on them."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, special

import armwise as aw
from armwise.cli import main
from armwise.models.bounded import UnitInterval
from armwise.models.events import Positive
from armwise.models.gaussian import Normal
from armwise.models.shapes.lipschitz import new_lipschitz
from armwise.models.shapes.plane import new_plane
from armwise.models.shapes.structure import FAINT, Points
from armwise.models.shapes.unimodal import new_unimodal
from armwise.policies import Structured

pytestmark = pytest.mark.usefixtures("plain")

FAMILIES = {
    "gaussian": (Normal(1.0), 1, lambda x, m: (x - m) ** 2 / 2),
    "bernoulli": (UnitInterval(True), 1, lambda x, m: special.rel_entr(x, m) + special.rel_entr(1 - x, 1 - m)),
    "poisson": (Positive(1.0, False), 1, special.kl_div),
    "exponential, minimised": (Positive(-1.0, True), -1, lambda x, m: x / m - 1 - np.log(x / m)),
}
ROWS = [[1, 0], [0, 1], [0.9, 0.3], [0.5, 0.5]]
SETUPS = {
    "unimodal": ([1, 2, 3, 4], aw.Gaussian(), Structured()),
    "lipschitz": ([1, 2, 3, 4], aw.Gaussian(0.5), Structured(constant=0.1, positions={1: 0, 2: 3, 3: 4, 4: 1})),
    "linear": (ROWS, aw.Linear(), Structured("linear")),
}


def cases(family, count=8, arms=6):
    kind, sign, divergence = FAMILIES[family]
    for seed in range(count):
        rng = np.random.default_rng(seed)
        weight, average = rng.uniform(1, 30, arms), rng.uniform(0.05, 0.95, arms)
        if seed % 2:
            weight[rng.integers(arms)] = FAINT
        if seed % 4 == 2 and family in ("bernoulli", "poisson"):
            average[rng.permutation(arms)[:2]] = 1e-12, 1 - 1e-12
        yield Points(kind, weight, sign * average), rng.random(arms), sign, divergence


def least(weight, target, divergence, sign, rows, limits):
    """SciPy's least cost of means with rows · means ≤ limits."""
    found = optimize.minimize(
        lambda means: weight @ divergence(target, means) / 10,
        np.full(len(weight), sign * 0.5),
        method="SLSQP",
        bounds=[sorted((sign * 1e-9, sign * (1 - 1e-9)))] * len(weight),
        constraints=optimize.LinearConstraint(rows, ub=limits),
        options={"ftol": 1e-12, "maxiter": 500},
    )
    return 10 * found.fun


@pytest.mark.parametrize("family", FAMILIES)
def test_unimodal_fits_and_rivals_agree_with_scipy(family):
    for points, positions, sign, divergence in cases(family):
        shape, (fit, rival), arms = new_unimodal(positions), np.zeros((2, 6)), np.argsort(positions)
        rises = np.diff(np.eye(6)[arms], axis=0)
        peaked = [np.where(np.arange(5) < place, -1, 1)[:, None] * rises for place in range(6)]
        costs = [least(points.weight, points.average, divergence, sign, rows, 0) for rows in peaked]
        shape.fit(points, fit)
        assert points.weight @ divergence(points.average, fit) == pytest.approx(min(costs), abs=1e-4)
        for arm, rows, cost in zip(arms, peaked, costs, strict=True):
            assert shape.rival(points, fit, fit.argmax(), arm, rival) == pytest.approx(cost - min(costs), abs=1e-4)
            assert points.weight @ divergence(points.average, rival) == pytest.approx(cost, abs=1e-4)
            assert (rows @ rival <= 1e-12).all()


@pytest.mark.parametrize("family", FAMILIES)
def test_lipschitz_fits_and_rivals_agree_with_scipy(family):
    for points, positions, sign, divergence in cases(family):
        shape, (fit, rival) = new_lipschitz(positions, 1.5), np.zeros((2, 6))
        rises = np.diff(np.eye(6)[np.argsort(positions)], axis=0)
        rows, limits = np.vstack([rises, -rises]), np.tile(1.5 * rises @ positions, 2)
        shape.fit(points, fit)
        assert (rows @ fit <= limits + 1e-12).all()
        cost = least(points.weight, points.average, divergence, sign, rows, limits)
        assert points.weight @ divergence(points.average, fit) == pytest.approx(cost, abs=1e-4)
        for arm in range(6):
            leading = np.vstack([rows, np.delete(np.eye(6) - np.eye(6)[arm], arm, 0)]), np.append(limits, np.zeros(5))
            cost = least(points.weight, fit, divergence, sign, *leading)
            assert shape.rival(points, fit, fit.argmax(), arm, rival) == pytest.approx(cost, abs=1e-4)
            assert (leading[0] @ rival <= leading[1] + 1e-12).all()


def test_linear_fits_and_rivals_agree_with_scipy():
    for points, *_ in cases("gaussian"):
        rows = np.random.default_rng(int(points.weight.sum())).normal(size=(6, 3))
        shape, (fit, rival) = new_plane(rows.T.copy()), np.zeros((2, 6))
        shape.known.root[:, :3] = np.eye(3)

        def cost(theta, points=points, rows=rows):
            return (points.weight @ (rows @ theta - points.average) ** 2 + theta @ theta) / 2

        best = optimize.minimize(cost, np.zeros(3))
        shape.fit(points, fit)
        assert fit == pytest.approx(rows @ best.x, abs=1e-5)
        leader = fit.argmax()
        for arm in set(range(6)) - {leader}:
            level = optimize.LinearConstraint(rows[arm] - rows[leader], lb=0)
            found = optimize.minimize(cost, np.zeros(3), constraints=level, tol=1e-12)
            assert shape.rival(points, fit, leader, arm, rival) == pytest.approx(found.fun - best.fun, abs=1e-5)
            assert rival == pytest.approx(rows @ found.x, abs=1e-4)


def play(experiment, means, steps, sd=0.3, **options):
    rng, arms = np.random.default_rng(0), []
    for _ in range(steps):
        decision = experiment.ask(**options)
        assert 0 < decision.probability <= 1
        experiment.tell(decision.id, means[decision.arm] + sd * rng.normal())
        arms.append(decision.arm)
    return arms


def start(arms, policy="structured", model=None, **goal):
    return aw.Experiment(arms, goal=aw.Earn(**goal), model=model or aw.Gaussian(0.3), policy=policy, seed=0)


@pytest.mark.parametrize("policy", [Structured(), Structured(constant=1 / 15)])
@pytest.mark.parametrize("sign", [1, -1])
def test_structure_saves_regret_whatever_the_order_of_the_arms(policy, sign):
    arms = np.random.default_rng(0).permutation(16).tolist()
    means = sign * (1 - abs(np.arange(16) - 10) / 15)
    mine, theirs = (
        abs(means[play(start(arms, rule, horizon=500, minimize=sign < 0), means, 500)] - sign).sum()
        for rule in (policy, "kl-ucb")
    )
    assert mine < theirs


def test_an_arm_that_earns_nothing_is_tried_if_it_tells_two_good_ones_apart():
    """The second row costs 500 times as much as the third, and tells 2,500 times as much about their difference."""
    experiment = start([[1, 0], [0, 1], [0.998, 0.02]], model=aw.Linear(1, prior_variance=100))
    experiment.warm_start(
        pd.DataFrame({"arm": [0] * 400_000 + [1] * 30, "reward": [1] * 400_000 + [0] * 30}), most=10**6
    )
    assert experiment.ask().arm == 1


def test_a_second_peak_is_found_unless_the_structure_is_trusted():
    means, found = np.array([0.5, 0.8, 0.5, 0, 0, 1.2]), []
    for trust in (None, 1e9):
        experiment = start(range(6), Structured(trust=trust))
        for arm, rewards in enumerate([[0.5] * 30, [0.8] * 200, [0.5] * 30, [0] * 30, [0] * 30, [0.7]]):
            experiment.tell_many(experiment.ask_many(len(rewards), eligible=[arm]).ids, rewards)
        found.append(5 in play(experiment, means, 50))
    assert found == [True, False]


@pytest.mark.parametrize("name", SETUPS)
def test_the_best_of_the_eligible_arms_is_earned(name):
    arms, model, policy = SETUPS[name]
    experiment = start(arms, policy, model)
    means = dict(zip(experiment.arms, [0, 2, 0.6, 1], strict=True))
    play(experiment, means, 60)
    first, _, _, last = experiment.arms
    assert play(experiment, means, 100, eligible=[first, last]).count(last) > 80


@pytest.mark.parametrize("name", SETUPS)
def test_a_half_life_follows_a_peak_that_moves(name):
    arms, model, policy = SETUPS[name]
    experiment = start(arms, policy, model, half_life=30)
    for means in (np.array([3, 0, 2.7, 1.5]), np.array([0, 3, 0.9, 1.5])):
        chosen = play(experiment, dict(zip(experiment.arms, means, strict=True)), 250)
    assert chosen[-50:].count(experiment.arms[1]) > 30


@pytest.mark.parametrize("name", SETUPS)
def test_reopening_continues_the_same_run_whatever_was_asked(name, tmp_path):
    arms, model, policy = SETUPS[name]
    settings = {"goal": aw.Earn(900, min_share=0.02), "model": model, "policy": policy, "seed": 0}
    histories = []
    for storage in (None, tmp_path / "runs.db"):
        experiment, rng, waiting = aw.Experiment(arms, storage=storage, **settings), np.random.default_rng(0), []
        for step in range(30):
            waiting += experiment.ask_many(9, eligible=experiment.arms[1:] if step % 3 == 1 else None)
            if step % 12 == 5:
                experiment.cancel(waiting.pop().id)
            told = [waiting.pop(rng.integers(len(waiting))).id for _ in range(8)]
            experiment.tell_many(told, rng.normal(size=8))
            if storage and step % 10 == 6:
                experiment.close()
                experiment = aw.Experiment.open(storage)
                assert experiment.policy == policy
        histories.append(experiment.history())
        experiment.close()
    pd.testing.assert_frame_equal(*histories)


@pytest.mark.parametrize("policy", [Structured(), Structured(constant=1e-9), Structured(constant=1e70)])
@pytest.mark.parametrize("minimize", [False, True])
@pytest.mark.parametrize(
    ("model", "values"),
    [
        (aw.Bernoulli(), [0, 1]),
        (aw.Bounded(-1e70, 1e70), [-1e70, 0, 1e70]),
        (aw.Gaussian(), [-1e74, 0, 1e-200, 1e74]),
        (aw.Poisson(), [0, 1, 2**50]),
        (aw.Exponential(), [0, 1e-200, 1, 1e74]),
    ],
    ids=str,
)
def test_extreme_rewards_with_no_structure_give_no_nan(policy, minimize, model, values):
    rng, experiment = np.random.default_rng(0), start(range(5), policy, model, minimize=minimize)
    usual = rng.choice(values, 5)
    for _ in range(30):
        decision = experiment.ask()
        assert 0 < decision.probability <= 1
        experiment.tell(decision.id, usual[decision.arm] if rng.random() < 0.8 else rng.choice(values))


@pytest.mark.parametrize(
    ("settings", "arms", "model", "message"),
    [
        ({"structure": "convex"}, "ab", None, "structure must be"),
        ({"structure": "lipschitz"}, "ab", None, "needs constant"),
        ({"structure": "unimodal", "constant": 1}, "ab", None, "would ignore constant"),
        ({"structure": "linear"}, "ab", None, "rows of features"),
        ({"structure": "unimodal"}, ROWS, aw.Linear(), "needs independent arms"),
        ({"trust": 2}, ROWS, aw.Linear(), "would ignore trust"),
        ({}, ROWS, aw.Logistic(), "under the model Linear"),
        ({"constant": -1}, "ab", None, "constant must be"),
        ({"positions": [0, np.nan]}, "ab", None, "Each position"),
        ({"positions": "01"}, "ab", None, "positions must be"),
        ({"positions": [0, 1, 2]}, "ab", None, "3 positions for 2 arms"),
        ({"positions": {"a": 1}}, "ab", None, "no position for the arm 'b'"),
        ({}, ["free", 5], None, "no position for the arm 'free'"),
        ({}, ["5", "5.0"], None, "both at 5"),
        ({}, range(1001), None, "at most 1,000 arms"),
    ],
)
def test_settings_that_make_no_sense_are_refused(settings, arms, model, message):
    with pytest.raises(aw.ArmwiseError, match=message):
        start(list(arms), Structured(**settings), model)


def test_contexts_and_arms_without_a_place_are_refused_and_change_nothing():
    experiment = start([5, 9])
    with pytest.raises(aw.ArmwiseError, match="no position for the arm 'free'"):
        experiment.add_arm("free")
    experiment.add_arm(7)
    assert list(experiment.arms) == [5, 9, 7]
    with pytest.raises(aw.ArmwiseError, match="fixed list of arms"):
        aw.simulate(aw.problems.linear(4, 2, changing=True), goal=aw.Earn(5), policies=["structured"], runs=1)


def test_the_command_line_takes_settings(tmp_path, capsys):
    def run(*words):
        with pytest.raises(SystemExit) as stop:
            main(list(words))
        return stop.value.code, "".join(capsys.readouterr())

    policy = json.dumps({"kind": "structured", "settings": {"constant": 0.5, "positions": [0, 1, 3]}})
    path = str(tmp_path / "runs.db")
    assert not run("create", "a", "b", "c", "--goal", "earn", "--policy", policy, "--storage", path)[0]
    with aw.Experiment.open(path) as experiment:
        assert experiment.policy == Structured(constant=0.5, positions=[0, 1, 3])
    study = "simulate", "bernoulli", "--means", "0.1,0.5,0.2", "--horizon", "20", "--runs", "2", "--policy"
    assert "structured" in run(*study, policy)[1]
    code, text = run(*study, '{"constant": 1}')
    assert code == 2
    assert "kind" in text
