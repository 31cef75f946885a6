"""Gittins indices against known values and against backward induction that takes no shortcuts."""

import numpy as np
import pytest
from scipy import optimize

import armwise as aw
from armwise.models.independent.laws import BetaLaw
from armwise.policies.earning.horizon_index import retirement_value

Gittins = aw.policies.Gittins
TABLE = {  # by full calibration; a row for each b, a column for each a
    0.9: [
        [0.7029, 0.8001, 0.8452, 0.8723, 0.8905],
        [0.5001, 0.6346, 0.7072, 0.7539, 0.7869],
        [0.3796, 0.5163, 0.6010, 0.6579, 0.6996],
        [0.3021, 0.4342, 0.5184, 0.5809, 0.6276],
        [0.2488, 0.3720, 0.4561, 0.5179, 0.5676],
    ],
    0.95: [
        [0.7614, 0.8381, 0.8736, 0.8948, 0.9092],
        [0.5601, 0.6810, 0.7443, 0.7845, 0.8128],
        [0.4334, 0.5621, 0.6392, 0.6903, 0.7281],
    ],
    0.99: [
        [0.8699, 0.9102, 0.9285, 0.9395, 0.9470],
        [0.7005, 0.7844, 0.8268, 0.8533, 0.8719],
        [0.5671, 0.6726, 0.7308, 0.7697, 0.7973],
    ],
}


@pytest.mark.parametrize("discount", TABLE)
def test_beta_indices_match_the_table(discount):
    for (b, a), expected in np.ndenumerate(TABLE[discount]):
        assert Gittins(discount).beta_index(a + 1, b + 1) == pytest.approx(expected, abs=2e-4)


def beta_gain(sure, a, b, discount):
    depth = int(12 / (1 - discount))
    gain = ((a + np.arange(depth + 1)) / (a + b + depth) - sure) / (1 - discount)
    for pulls in range(depth - 1, -1, -1):
        p, gain = (a + np.arange(pulls + 1)) / (a + b + pulls), np.maximum(gain, 0)
        gain = p - sure + discount * (p * gain[1:] + (1 - p) * gain[:-1])
    return gain[0]


@pytest.mark.parametrize("discount", [0.3, 0.99])
@pytest.mark.parametrize(("a", "b"), [(0.01, 0.02), (0.4, 7.3), (1.5, 300), (90.2, 0.3), (60, 55.5), (3e5, 7e5)])
def test_fractional_and_large_counts(a, b, discount):
    mean, exact = a / (a + b), optimize.brentq(beta_gain, 0, 1, (a, b, discount), xtol=1e-11)
    assert Gittins(discount).beta_index(a, b) - mean == pytest.approx(exact - mean, rel=2e-3)


def normal_gain(sure, n, discount):
    sd, depth = n**-0.5, int(9 / (1 - discount))
    means = sd * np.sinh(np.linspace(-6, 6, 601)) / 25  # less the sure reward
    z = np.linspace(-6, 6, 241)
    weights, gain = np.exp(-z * z / 2) / np.exp(-z * z / 2).sum(), means / (1 - discount)
    for k in range(depth, -1, -1):
        moved = means[:, None] + z / np.sqrt((n + k) * (n + k + 1))
        gain = means + discount * np.maximum(np.interp(moved, means, gain), 0) @ weights
    return np.interp(-sure, means, gain)


@pytest.mark.parametrize(("n", "discount"), [(0.003, 0.9), (0.6, 0.9), (1, 0.5), (2.5, 0.9), (83, 0.8)])
def test_normal_indices(n, discount):
    lead = (Gittins(discount).normal_index(5, 3 / np.sqrt(n), noise_sd=3) - 5) / 3
    assert normal_gain(0.997 * lead, n, discount) > 0 > normal_gain(1.003 * lead, n, discount)


def test_the_optimistic_index_of_a_uniform_prior_has_a_closed_form():
    assert retirement_value(BetaLaw(1.0, 1.0), 0.9 / 0.1) == pytest.approx((1 - np.sqrt(0.1)) / 0.9)


def test_a_goal_past_the_limit_is_refused():
    with pytest.raises(aw.ArmwiseError, match=r"up to 0\.999, not 0\.9999"):
        aw.Experiment(["a", "b"], goal=aw.Earn(discount=0.9999), model=aw.Bernoulli(), policy="gittins")
