"""The regression, against direct solves and quadrature."""

import math

import numpy as np
import pytest
from scipy import special

import armwise as aw
from armwise.models.features.rows import new_survey
from armwise.models.linear import feature_sizes
from armwise.numerics.compilation import call


def feed(regression, features, scores):
    for k in range(len(scores)):
        regression.learn(features[k], scores[k], 1.0, 0.0)


def fed(model, features, scores):
    regression = model.regression(feature_sizes(features.T))
    call(feed, regression, np.ascontiguousarray(features), np.asarray(scores, float))
    return regression


def test_any_gaussian_prior_gives_the_conjugate_posterior(plain):
    rng = np.random.default_rng(0)
    features, scores, root = rng.normal(size=(12, 3)), rng.normal(size=12), rng.normal(size=(3, 3))
    prior, mean, x = root @ root.T + np.eye(3), np.array([1.0, -2, 0.5]), rng.normal(size=3)
    regression = fed(aw.Linear(0.5, prior, mean), features, scores)
    covariance = np.linalg.inv(np.linalg.inv(prior) + 4 * features.T @ features)
    theta = covariance @ (np.linalg.solve(prior, mean) + 4 * features.T @ scores)
    assert regression.mean_at(x) == pytest.approx(x @ theta, rel=1e-10)
    assert regression.width_at(x) == pytest.approx(math.sqrt(x @ covariance @ x), rel=1e-10)
    assert regression.log_volume() == pytest.approx(np.linalg.slogdet(prior)[1] - np.linalg.slogdet(covariance)[1])
    draws = np.zeros((4000, 3))
    for draw in draws:
        regression.draw(rng, draw)
    white = np.linalg.solve(np.linalg.cholesky(covariance), (draws - theta).T)
    assert np.abs(white @ white.T / 4000 - np.eye(3)).max() < 0.09  # four standard errors of a diagonal entry


def test_a_million_ill_conditioned_updates_match_a_direct_solve():
    rng = np.random.default_rng(1)
    mixing = np.geomspace(1, 1e-6, 6)[:, None] * np.linalg.qr(rng.normal(size=(6, 6)))[0]  # XᵀX has condition 1e12
    features = rng.normal(size=(1_000_000, 6)) @ mixing
    scores = features @ rng.normal(size=6) + 1e-3 * rng.normal(size=len(features))
    regression = fed(aw.Linear(1e-3, 100), features, scores)
    root = np.linalg.qr(np.r_[np.c_[features, scores] / 1e-3, 0.1 * np.eye(6, 7)], "r")[:6]
    direct = np.linalg.solve(root[:, :6], root[:, 6])
    assert np.linalg.norm(regression.theta - direct) < 1e-8 * np.linalg.norm(direct)
    width = np.linalg.norm(np.linalg.solve(root[:, :6].T, np.ones(6)))
    assert regression.width_at(np.ones(6)) == pytest.approx(width, rel=1e-8)


@pytest.mark.parametrize("unit", [1e-9, 1.0, 1e9])
def test_defaults_learn_the_noise_and_the_coefficients_in_any_units(unit):
    rng, units = np.random.default_rng(2), np.array([1, 1e4, 1e-4])
    features, theta = np.c_[np.ones(4000), rng.normal(size=(4000, 2))], np.array([500.0, 2, -1])
    regression = fed(aw.Linear(), features * units, unit * (features @ theta + 3 * rng.normal(size=4000)))
    assert math.sqrt(regression.fit.noise) / unit == pytest.approx(3, rel=0.05)  # four standard errors
    assert regression.theta * units / unit == pytest.approx(theta, abs=0.2)


@pytest.mark.parametrize("intercept", [0.0, -4.0])
def test_logistic_nears_the_maximum_likelihood_fit_and_its_errors(intercept):
    rng = np.random.default_rng(3)
    features = np.c_[np.ones(50_000), rng.normal(size=(50_000, 3))]
    scores = rng.random(50_000) < special.expit(features @ [intercept, 1, -0.5, 0])
    theta = np.zeros(4)
    for _ in range(30):
        chance = special.expit(features @ theta)
        covariance = np.linalg.inv(features.T * (chance * (1 - chance)) @ features)
        theta += covariance @ features.T @ (scores - chance)
    regression, errors = fed(aw.Logistic(), features, scores), np.sqrt(np.diag(covariance))
    assert (np.abs(regression.theta - theta) < errors).all()
    assert [regression.width_at(x) for x in np.eye(4)] == pytest.approx(errors, rel=0.1)


@pytest.mark.parametrize("model", [aw.Logistic(), aw.Logistic(1.0)])
@pytest.mark.parametrize("unit", [1.0, 1e6])
def test_separable_data_never_makes_logistic_diverge(model, unit):
    features = unit * np.random.default_rng(4).normal(size=(200_000, 3))
    regression = fed(model, features, features[:, 0] > 0)
    assert np.linalg.norm(regression.theta) < 1000
    assert np.mean((features @ regression.theta > 0) == (features[:, 0] > 0)) > 0.99
    assert 0 < regression.width_at(features[0]) < math.inf


@pytest.mark.parametrize("model", [aw.Linear(1, 1e14), aw.Linear(), aw.Logistic(3)])
def test_running_variances_match_a_fresh_survey_through_pending_and_cancelled_asks(plain, model):
    rng = np.random.default_rng(5)
    columns, pending = rng.normal(size=(3, 7)), np.zeros(7, int)
    rows, survey = model.on(columns).posterior(7), new_survey(columns)
    for arm in rng.integers(7, size=80):
        if pending[arm] and rng.random() < 0.8:
            rows.hear(arm, float(rng.random() < 0.5))
        pending[arm] = 1 - pending[arm]
        survey.refresh(rows, pending)
        fresh = new_survey(columns)
        fresh.refresh(rows, pending)
        assert survey.variance == pytest.approx(fresh.variance, rel=1e-7)
    survey.refresh(rows, 0 * pending)
    assert np.sqrt(survey.variance) == pytest.approx([rows.regression.width_at(x) for x in columns.T], rel=1e-7)
