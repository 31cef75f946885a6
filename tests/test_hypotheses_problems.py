import itertools
import math

import numpy as np
import pytest

import armwise as aw
from armwise.models.appraisal import new_appraisal


def assert_regret(problem, policy, horizon, exact, runs=300):
    regret = aw.simulate(problem, goal=aw.Earn(horizon), policies=policy, runs=runs, seed=0)[policy].regret
    assert regret.mean() == pytest.approx(exact, abs=4 * regret.std() / math.sqrt(runs))  # four standard errors


def appraised(model, variance):
    arms = len(model.actions)
    out = new_appraisal(arms)
    model.appraiser(arms, False, variance).appraise(
        model.posterior(arms), np.zeros(arms, int), np.ones(arms, bool), out
    )
    return out


def test_ids_takes_the_revealing_action():
    assert_regret(aw.problems.revealing_action(20), "ids", 20, 1 - sum(1 / k for k in range(1, 21)) / 40, runs=2000)


def test_ids_bisects_a_thousand_coordinates():
    assert_regret(aw.problems.one_sparse(1024), "ids", 12, 9 + 1 / 1024, runs=2000)


@pytest.mark.usefixtures("plain")
@pytest.mark.parametrize("policy", ["thompson", "ucb"])
@pytest.mark.parametrize(
    "problem", [aw.problems.revealing_action(8), aw.problems.one_sparse(8), aw.problems.assortment(8, 3)]
)
def test_trying_one_at_a_time_takes_half_the_list(problem, policy):
    assert_regret(problem, policy, 8, 3.5)


@pytest.mark.usefixtures("plain")
@pytest.mark.parametrize("truth", range(16))
def test_the_sparse_answer_takes_log_d_rounds(truth):
    model = aw.problems.one_sparse(16).model
    experiment, left = aw.Experiment(model.actions, goal=aw.Earn(), model=model), list(range(16))
    for _ in range(4):
        decision = experiment.ask()
        offered, rest = left[: decision.arm], left[decision.arm :]
        experiment.tell(decision.id, "hit" if truth in offered else "miss")
        left = offered if truth in offered else rest
    assert (left, experiment.posterior(), experiment.ask().arm) == ([truth], {0: 1.0}, 1)


@pytest.mark.parametrize("variance", [False, True])
def test_the_sparse_symmetry_matches_listing_every_set(variance):
    sets = [chosen for size in range(1, 7) for chosen in itertools.combinations(range(6), size)]
    listed = appraised(aw.Hypotheses({h: {s: {(h in s) / len(s): 1} for s in sets} for h in range(6)}), variance)
    reduced, arms = appraised(aw.problems.one_sparse(6).model, variance), [len(s) - 1 for s in sets]
    assert listed.regret == pytest.approx(reduced.regret[arms])
    assert listed.gain == pytest.approx(reduced.gain[arms])


def test_even_assortments_are_the_best_of_every_assortment():
    def reward(slots):
        return (math.log(slots * math.exp(30) + 5 - slots) + np.euler_gamma) / 30

    shelves = list(itertools.combinations_with_replacement(range(6), 5))
    chances = {h: {s: {h if h in s else "other": 1} for s in shelves} for h in range(6)}
    rewards = {s: {h: reward(s.count(h)) for h in s} | {"other": reward(0)} for s in shelves}
    listed, reduced = (
        appraised(aw.Hypotheses(chances, rewards), False),
        appraised(aw.problems.assortment(6, 5).model, False),
    )
    arms = np.array([len(set(s)) - 1 for s in shelves])
    assert listed.gain == pytest.approx(reduced.gain[arms])
    assert [listed.regret[arms == arm].min() for arm in range(5)] == pytest.approx(reduced.regret)


def test_the_assortment_gain_grows_with_its_size():
    for size in (2, 4, 8, 16):
        regret = aw.simulate(aw.problems.assortment(64, size), goal=aw.Earn(64), runs=500, seed=0)["auto"].regret
        # (64/size − 1)/2 misses cost 1 each, and the hit has one slot of `size`. Thompson loses 31.5 at any size.
        exact = (64 / size - 1) / 2 + math.log(size) / 30
        assert regret.mean() == pytest.approx(exact, abs=4 * regret.std() / math.sqrt(500))
