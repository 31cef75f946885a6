"""Thompson sampling's probability for one row, against closed forms and counting."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import armwise as aw
from armwise.models.features.cone import new_cone
from armwise.numerics.compilation import call


def _chances(cone, regression, columns, eligible, arms, out):
    for k in range(len(arms)):
        regression.fit.heard = k  # moves through the pool
        out[k] = cone.chance(regression, columns, eligible, arms[k])


def chances(rows, mean, variance, arms, eligible=None):
    columns, out = np.array(np.transpose(rows), float, order="C"), np.zeros(len(arms))
    regression = aw.Linear(1, variance, mean).regression(np.ones(len(columns)))
    eligible = np.ones(len(rows), bool) if eligible is None else np.array(eligible)
    call(_chances, new_cone(*columns.shape), regression, columns, eligible, np.array(arms), out)
    return out


def test_two_rows_give_the_normal_integral_even_with_a_huge_feature_in_common():
    found = chances([[1e12, 1, 0], [1e12, 0, 1], [0, 9, 9]], [0, 1, 0], 2.0, [0, 1], [True, True, False])
    assert found == pytest.approx(stats.norm.cdf([0.5, -0.5]), abs=1e-6)


def test_rows_on_a_line_twins_and_rows_that_cannot_win():
    found = chances([[-1], [0.5], [2], [2]], 0.3, 1.0, range(4))
    assert found == pytest.approx([stats.norm.cdf(-0.3), 0, stats.norm.cdf(0.3), 0], abs=1e-4)
    assert found.min() > 0


def test_rivals_that_balance():
    rows = [[0, 0, 0], [1, 0, -1], [-1, 0, -1], [0, 1, -1], [0, -1, -1]]
    found = chances(rows, [0, 0, 1], [1, 1, 1e-40], [0] * 50)
    assert np.sqrt(np.mean((found - (2 * stats.norm.cdf(1) - 1) ** 2) ** 2)) < 0.0125  # 0.01, and 2.5 errors of that


def test_a_rare_winner_has_a_small_relative_error():
    assert chances(np.eye(300), 0.0, 1.0, range(20)) == pytest.approx(1 / 300, rel=0.3)


@pytest.mark.parametrize(("count", "d"), [(30, 3), (200, 20)])
@pytest.mark.parametrize("variance", [10, 0.3, 0.03])
def test_the_error_is_as_stated(count, d, variance):
    rng = np.random.default_rng(count)
    rows, mean, mixing = rng.normal(size=(count, d)), rng.normal(size=d), rng.normal(size=(d, d)) / d**0.5
    winners = ((mean + variance**0.5 * rng.normal(size=(100_000, d)) @ mixing) @ rows.T).argmax(axis=1)
    truth = np.bincount(winners)[winners[:300]] / len(winners)
    errors = chances(rows, mean, variance * mixing.T @ mixing, winners[:300]) - truth
    assert np.sqrt(np.mean(errors**2)) < 0.0105  # the count's own error is at most 0.0016


def test_a_probability_is_the_same_at_once_or_later(plain):
    def history(**more):
        rows, goal = np.random.default_rng(0).normal(size=(5, 2)), aw.Earn(min_share=0.02)
        experiment = aw.Experiment(rows, goal=goal, model=aw.Linear(1, 1), policy="thompson", seed=0, **more)
        for _ in range(4):
            batch = experiment.ask_many(3)
            experiment.tell_many(batch.ids, rows[batch.arms.astype(int), 0])
        return experiment.history()

    pd.testing.assert_frame_equal(history(), history(reward_window="1h"), check_exact=True)
