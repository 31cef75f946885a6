import math

import numpy as np
import pytest

import armwise as aw

NAME = "least-squares-ucb"
RATES = np.array([[0.9, 0.2, 0.5], [0.1, 0.7, 0.5], [0.3, 0.2, 0.6], [0.6, 0.8, 0.1]])
MODEL = aw.Hypotheses({h: {a: {7: p, 2: 1 - p} for a, p in enumerate(row)} for h, row in enumerate(RATES)})
MEANS = 2 + 5 * RATES


def live(policy=NAME, storage=None, seed=0, **goal):
    return aw.Experiment(MODEL.actions, goal=aw.Earn(**goal), model=MODEL, policy=policy, seed=seed, storage=storage)


def step(experiment, truth, rng):
    decision = experiment.ask()
    reward = 7 if rng.random() < RATES[truth, decision.arm] else 2
    experiment.tell(decision.id, reward)
    return decision.arm, reward


@pytest.mark.parametrize("minimize", [False, True])
def test_the_set_and_the_choice_follow_the_definition(plain, minimize):
    experiment, rng = live(aw.policies.LeastSquaresUCB(0.3), minimize=minimize), np.random.default_rng(0)
    arms, rewards, beta = [], [], 8 * 2.5**2 * math.log(4 / 0.3)
    for _ in range(150):
        found, errors = experiment.confidence_set(), ((MEANS[:, arms] - rewards) ** 2).sum(axis=1)
        distances = ((MEANS - MEANS[found.fit])[:, arms] ** 2).sum(axis=1)
        inside = MEANS[distances <= beta]
        assert errors[found.fit] == pytest.approx(errors.min())
        assert found.squared_radius == pytest.approx(beta)
        assert list(found.squared_distances.values()) == pytest.approx(distances)
        assert found.members == tuple(np.flatnonzero(distances <= beta))
        assert np.allclose(list(found.intervals.values()), np.c_[inside.min(axis=0), inside.max(axis=0)])
        arm, reward = step(experiment, 2, rng)
        hopes = (-inside if minimize else inside).max(axis=0)
        assert hopes[arm] == pytest.approx(hopes.max())
        arms, rewards = [*arms, arm], [*rewards, reward]
    assert len(found) < 4


def test_ties_and_eligible_arms_have_true_probabilities(plain):
    model = aw.Hypotheses({h: {a: {int(a == h): 1} for a in "abc"} for h in "abc"})
    experiment = aw.Experiment(model.actions, goal=aw.Earn(), model=model, policy=NAME, seed=0)
    assert experiment.ask().probability == pytest.approx(1 / 3)
    assert experiment.ask(eligible=["a", "b"]).probability == 0.5
    experiment.tell(experiment.ask(eligible=["a"]).id, 0)
    assert experiment.confidence_set().members == ("b", "c")  # without noise, one outcome rules out


def test_a_stored_experiment_resumes_with_the_same_set_and_choices(plain, tmp_path):
    policy, path = aw.policies.LeastSquaresUCB(0.3), tmp_path / "runs.db"
    memory, stored = live(policy), live(policy, path)
    first, second = np.random.default_rng(0), np.random.default_rng(0)
    for _ in range(3):
        assert [step(memory, 2, first) for _ in range(15)] == [step(stored, 2, second) for _ in range(15)]
        stored.close()
        stored = aw.Experiment.open(path)
        assert stored.confidence_set() == memory.confidence_set()
    stored.close()


def test_the_set_covers_the_truth_at_all_times(plain):
    rng, missed = np.random.default_rng(0), 0
    for run in range(40):
        experiment, covered = live(aw.policies.LeastSquaresUCB(0.1), seed=run), True
        for _ in range(80):
            step(experiment, run % 4, rng)
            covered &= run % 4 in experiment.confidence_set()
        missed += not covered
    assert missed <= 4  # δ of the runs. The union bound is loose, so the real rate is far lower


def test_simulated_regret_lies_under_a_bound_that_says_something():
    bound = aw.complexity.regret_bound(MODEL, 20_000)
    assert bound.ucb == pytest.approx(4 * 4 + 4 * math.sqrt(3 * 50 * math.log(80) * 20_000))
    assert bound.ucb < bound.thompson < bound.trivial
    study = aw.simulate(aw.problems.hypotheses(MODEL), goal=aw.Earn(horizon=20_000), policies=NAME, runs=100, seed=0)
    assert 0 < np.quantile(study[NAME].regret, 0.95) < bound.ucb


def test_refusals(plain):
    with pytest.raises(aw.ArmwiseError, match="half_life"):
        live(half_life=10)
    with pytest.raises(aw.ArmwiseError, match="half_life"):
        live("thompson", half_life=10).confidence_set()
    with pytest.raises(aw.ArmwiseError, match="delta"):
        live().confidence_set(delta=1)
    with pytest.raises(aw.ArmwiseError, match="needs the model Hypotheses"):
        aw.Experiment(["a", "b"], goal=aw.Earn(), policy=NAME)
    with pytest.raises(aw.ArmwiseError, match="lists no hypotheses"):
        aw.Experiment(["a", "b"]).confidence_set()
