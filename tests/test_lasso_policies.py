"""Explore-then-commit, and optimism through the online-to-confidence-set conversion."""

import itertools
import math

import numpy as np
import pytest
from fastapi.testclient import TestClient
from scipy import optimize
from sklearn.linear_model import Lasso

import armwise as aw
from armwise.board import Setup, new_board
from armwise.policies import ExploreThenCommit, SparseOptimism
from armwise.policies.sparse.commit import exploring
from armwise.server.app import create_app

pytestmark = pytest.mark.usefixtures("plain")

ROWS = np.random.default_rng(0).normal(size=(12, 5)) * [1, 2, 0.5, 1, 1]
THETA = np.array([0.8, 0, 0, -0.6, 0])
MODEL = aw.SparseLinear(0.5, 2)


def built(policy, rows=ROWS, model=MODEL, horizon=100):
    """The policy's state, and a belief for it to read."""
    setup = Setup(len(rows), model.on(rows.T), aw.Earn(horizon))
    return policy.build(setup), aw.Linear(1, 1).on(rows.T).posterior(len(rows)), new_board(len(rows))


def play(chooser, belief, board, rounds, rng, rows=ROWS, theta=THETA):
    for _ in range(rounds):
        arm = chooser.choose(belief, board, rng)
        belief.hear(arm, reward := rows[arm] @ theta + 0.5 * rng.normal())
        chooser.learned(-1, belief, board)
        yield arm, reward


@pytest.mark.parametrize("model", [MODEL, aw.Linear()], ids=str)
def test_it_commits_to_the_lasso_of_scikit_learn(model):
    chooser, *rest = built(ExploreThenCommit(30, 1.5), model=model)
    arms, rewards = map(np.array, zip(*play(chooser, *rest, 40, np.random.default_rng(1)), strict=True))
    seen, rewards = ROWS[arms[:30]], rewards[:30]
    sizes, sd = (
        np.sqrt((seen**2).mean(axis=0)),
        model.noise_sd or np.mean((rewards - seen @ chooser.lasso.theta) ** 2) ** 0.5,
    )
    lasso = Lasso(1.5 * sd * math.sqrt(math.log(5) / 30) / 2, fit_intercept=False, tol=1e-12)
    theta = lasso.fit(seen / sizes, rewards).coef_ / sizes
    assert chooser.lasso.theta == pytest.approx(theta, abs=1e-5)
    assert 0 < np.count_nonzero(theta) < 5
    assert set(arms[30:]) == {(ROWS @ theta).argmax()}


def test_the_default_length_is_the_papers():
    cube = np.array(list(itertools.product((1.0, -1.0), repeat=4)))  # C_min is 1, and the greatest mean is √2

    def length(rows, model, horizon=8000):
        return built(ExploreThenCommit(), rows, model, horizon)[0].plan[-1]

    assert length(cube, aw.SparseLinear(1, 2)) == pytest.approx(400 * (4 * math.log(8)) ** (1 / 3), rel=0.015)
    assert length(cube, aw.SparseLinear(1, 2), 5) == 5
    assert length(cube, aw.SparseLinear(1)) == length(cube[:3], MODEL) == length(np.c_[cube, cube], MODEL) == 400


@pytest.mark.parametrize("features", [3, 4], ids=["spanning", "not spanning"])
def test_it_explores_by_the_design_and_states_true_chances(features):
    rows, goal = np.eye(4, features) * [1, 2, 2, 0][:features], aw.Earn(min_share=0.05)
    experiment = aw.Experiment(rows, goal=goal, model=aw.Linear(), policy=ExploreThenCommit(9), seed=0)
    wanted = 0.05 + 0.8 * np.array([4, 1, 1, 0]) / 6
    assert list(experiment.allocate().weights.values()) == pytest.approx(wanted, abs=0.02)
    batch = experiment.ask_many(500, eligible=range(4))
    assert batch.probabilities == pytest.approx(wanted[batch.arms.astype(int)], abs=0.02)
    assert np.bincount(batch.arms.astype(int)) / 500 == pytest.approx(wanted, abs=0.09)  # four standard errors


def test_each_simulated_run_explores_its_own_rows(monkeypatch):
    seen = []
    monkeypatch.setattr(
        "armwise.policies.sparse.commit.exploring", lambda columns: seen.append(columns[0, 0]) or exploring(columns)
    )
    aw.simulate(aw.problems.correlated_actions(8, 3), goal=aw.Earn(9), policies="explore-then-commit", runs=3, seed=0)
    assert len(set(seen)) == len(seen) == 3


def least_loss(seen, rewards, sparsity):
    """Over θ of length at most 1 with so many entries, by trying every support."""
    ball = {"type": "ineq", "fun": lambda theta: 1 - theta @ theta}
    fits = (
        optimize.minimize(
            lambda theta, x=seen[:, support]: np.mean((rewards - x @ theta) ** 2), np.zeros(sparsity), constraints=ball
        )
        for support in itertools.combinations(range(seen.shape[1]), sparsity)
    )
    return len(rewards) * min(fit.fun for fit in fits)


@pytest.mark.parametrize("seed", range(6))
def test_the_certified_regret_and_the_set_are_as_stated(seed):
    rng = np.random.default_rng(seed)
    theta = THETA if seed % 2 else 3 * rng.normal(size=5)  # the certificate assumes nothing of the rewards
    chooser, belief, board = built(SparseOptimism(delta=0.1))
    arms, rewards, forecasts = [], [], []
    for _ in range(4 + 5 * seed):
        for arm in rng.integers(12, size=rng.integers(1, 5)):  # as totals do, several may come at once
            arms, forecasts = [*arms, arm], [*forecasts, ROWS[arm] @ chooser.lasso.theta]
            rewards.append(ROWS[arm] @ theta + 0.5 * rng.normal())
            belief.hear(arm, rewards[-1])
        chooser.learned(-1, belief, board)
    seen, rewards, forecasts, bound = ROWS[arms], np.array(rewards), np.array(forecasts), chooser.account.regret
    loss = ((rewards - forecasts) ** 2).sum()
    assert loss - least_loss(seen, rewards, 2) - 1e-3 <= bound < loss
    design = np.eye(5) + seen.T @ seen
    centre = np.linalg.solve(design, seen.T @ forecasts)
    square = 1 + 2 * bound + 8 * 0.25 * math.log(10) - centre @ centre - ((forecasts - seen @ centre) ** 2).sum()
    widths = np.sqrt(max(square, 0) * np.einsum("kj,jk->k", ROWS, np.linalg.solve(design, ROWS.T)))
    chooser.choose(belief, board, rng)
    assert chooser.indexer.values == pytest.approx(ROWS @ centre + widths)


def test_the_proven_set_keeps_the_truth_and_shrinks():
    lost = 0
    for seed in range(15):
        chooser, *rest = built(SparseOptimism(delta=0.1))
        fit, outside = chooser.forecasts.regression, False
        for _ in play(chooser, *rest, 60, np.random.default_rng(seed)):
            outside |= np.linalg.norm(fit.factor.root[:, :-1] @ (THETA - fit.theta)) > chooser.account.radius
        lost += outside
        assert chooser.account.radius * fit.width_at(ROWS[(ROWS @ THETA).argmax()]) < 2.5
    assert lost <= 4  # at a rate of 0.1, more has a chance of 0.013


@pytest.mark.parametrize("policy", [ExploreThenCommit(8, 1), SparseOptimism(scale=0.1)], ids=str)
@pytest.mark.parametrize("model", [MODEL, aw.SparseLinear()], ids=str)
def test_awkward_features_are_survived_across_a_reopening(policy, model, tmp_path):
    rows = np.c_[ROWS[:4], ROWS[:4], np.ones(4), np.zeros(4)]
    settings = {"goal": aw.Earn(), "model": model, "policy": policy, "seed": 0}

    def step(experiment):
        batch = experiment.ask_many(4)
        experiment.tell_many(batch.ids[::-1], [float(arm) for arm in batch.arms[::-1]])
        return list(batch)

    unbroken = aw.Experiment(rows, **settings)
    for _ in range(4):
        with aw.Experiment(rows, storage=tmp_path / "runs.db", **settings) as stored:
            assert step(stored) == step(unbroken)
    assert unbroken.history().probability.between(0, 1, "right").all()


@pytest.mark.parametrize("policy", [ExploreThenCommit(3, 1), SparseOptimism(scale=0.1)], ids=str)
def test_the_service_chooses_as_the_library_does(policy, tmp_path):
    twin = aw.Experiment(ROWS, goal=aw.Earn(), model=aw.Linear(1), policy=policy, seed=0)
    body = {"name": "x", "arms": ROWS.tolist(), "goal": "Earn", "seed": 0}
    body["model"] = {"kind": "Linear", "settings": {"noise_sd": 1}}
    body["policy"] = {"kind": policy.name, "settings": vars(policy)}
    with TestClient(create_app(tmp_path / "runs.db"), base_url="http://localhost") as client:
        assert client.post("/experiments", json=body).status_code == 201
        for _ in range(6):
            decision = twin.ask()
            assert client.post("/experiments/x/ask", json={}).json()["arm"] == decision.arm
            twin.tell(decision.id, reward := float(ROWS[decision.arm] @ THETA))
            client.post("/experiments/x/tell", json={"id": decision.id, "reward": reward})


def test_what_they_cannot_do_is_refused():
    def start(policy, rows=ROWS, model=MODEL, **goal):
        return aw.Experiment(rows, goal=aw.Earn(**goal), model=model, policy=policy)

    for call, words in [
        (lambda: start("explore-then-commit"), "horizon"),
        (lambda: start("sparse-optimism", half_life=10), "half_life"),
        (lambda: start("sparse-optimism", model=aw.Logistic()), "SparseLinear or Linear"),
        (lambda: start("sparse-optimism").ask(arms=ROWS), "fixed matrix"),
        (lambda: start("sparse-optimism", np.eye(2, 2001)), "2,000"),
        (lambda: ExploreThenCommit(0), "explore"),
        (lambda: ExploreThenCommit(penalty=-1), "penalty"),
        (lambda: SparseOptimism(scale=math.nan), "scale"),
    ]:
        with pytest.raises(aw.ArmwiseError, match=words):
            call()
