"""Gaussian() on rewards that are far from Gaussian: it holds back, and then it finishes."""

import numpy as np
import pytest

import armwise as aw


def runs_of(problem, **settings):
    return aw.simulate(problem, model=aw.Gaussian(), runs=200, seed=0, **settings)["auto"]


def test_rare_differences_on_shared_examples_do_not_fool_it():
    difficulty = np.random.default_rng(0).normal(size=2000)
    runs = runs_of(aw.problems.table([difficulty + 2 * (np.arange(2000) % 50 == 0), difficulty + 0.02]))
    assert runs.wrong.mean() <= 0.05


@pytest.mark.parametrize("epsilon", [0, 0.25])
@pytest.mark.parametrize(("values", "weights"), [([0, 50], [[95, 5], [90, 10]]), ([0, 1], [[7, 3], [4, 6]])])
def test_it_finishes_on_rewards_that_often_tie(values, weights, epsilon):
    runs = runs_of(aw.problems.discrete(values, weights), goal=aw.Best(epsilon=epsilon), budget=100_000)
    assert runs.decided.all()
    assert runs.wrong.mean() <= 0.05


def test_constant_rewards_end_at_last(plain):
    result = aw.find([1.0, 2.0], float, model=aw.Gaussian(), goal=aw.Best(epsilon=0.1), seed=0)
    assert result.answer == 2.0
    assert 4000 <= result.samples < 4100


@pytest.mark.parametrize("policy", ["rounds", "top-two"])
def test_a_few_equal_rewards_in_totals_prove_nothing(plain, policy):
    experiment = aw.Experiment(["a", "b"], model=aw.Gaussian(), policy=policy)
    experiment.tell_totals(experiment.allocate().id, {"a": (50, 50, 50), "b": (50, 100, 200)})
    assert not experiment.done


def test_a_spread_that_rounding_could_hide_is_refused(plain):
    experiment = aw.Experiment(["a", "b"], model=aw.Gaussian())
    with pytest.raises(aw.ArmwiseError, match="baseline"):
        experiment.tell_totals(experiment.allocate().id, {"a": (100, 5e5, 2.5e9 + 100), "b": (100, 5e5, 2.5e9 + 90)})


def test_a_certificate_against_one_leader_does_not_clear_the_next(plain):
    engine = aw.Experiment(range(3), model=aw.Gaussian(), goal=aw.Best(epsilon=0.5))._keeper.core.engine
    board, wealth = engine.board, engine.evidence.wealth
    wealth.cleared[wealth.account(0, board), 2], board.open[2] = True, False
    board.now.leader = 1
    engine.evidence.weigh(1, np.nan, 1, engine.belief, board)
    assert board.open[2]


def test_totals_inside_a_round_void_its_earlier_scores(plain):
    experiment = aw.Experiment(range(2), model=aw.Bernoulli(), policy="rounds", seed=0)
    experiment.tell(experiment.ask().id, 1)
    experiment.tell_totals(experiment.allocate().id, {0: (1, 0)})
    experiment.tell(experiment.ask().id, 0)
    assert not experiment.done
    assert not experiment._keeper.core.engine.evidence.wealth.log.any()
