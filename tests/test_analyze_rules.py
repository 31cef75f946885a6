"""The rules of `analyze`, against exact sums and SciPy."""

import itertools
import math

import numpy as np
import pytest
from scipy import integrate, stats

import armwise as aw
from armwise.evidence.exports import t_tests
from armwise.evidence.exports.one_look import Fisher, StudentT, least_odds
from armwise.evidence.exports.period_bets import PeriodBets
from armwise.models.cells import Cells
from armwise.numerics.special import chi_square_tail

pytestmark = pytest.mark.usefixtures("plain")


def binary(counts, ones):
    cells = Cells(np.array([counts, ones, ones, ones], float).reshape(4, -1, np.shape(counts)[-1]))
    return cells.belief(aw.Bernoulli(), False), aw.Bernoulli(), cells


def summed(*arms):
    return Cells(np.array([[[np.sum(values**power) for values in arms]] for power in range(4)]))


@pytest.mark.parametrize(
    ("share", "rates"), [(0.5, (0.5, 0.5)), (0.8, (0.3, 0.3)), (0.3, (0.9, 0.2)), (0.5, (0.1, 0.6))]
)
def test_the_wealth_at_the_true_gap_has_a_mean_of_at_most_one(share, rates):
    chances = [share * rates[0], share * (1 - rates[0]), (1 - share) * rates[1], (1 - share) * (1 - rates[1])]
    total = 0.0
    for draw in (draw for draw in itertools.product(range(6), repeat=4) if sum(draw) == 5):
        known = binary([draw[0] + draw[1], draw[2] + draw[3]], [draw[0], draw[2]])
        rule = PeriodBets(*known, np.array([[share, 1 - share]]), "")
        total += stats.multinomial.pmf(draw, 5, chances) * math.exp(rule.log_wealth(0, 1, rates[0] - rates[1]))
    assert 0.8 < total <= 1 + 1e-12


def test_so_has_the_wealth_at_the_shares_that_a_period_turned_out_to_have():
    total = 0.0
    for ones in itertools.product(range(7), range(3)):
        rule = PeriodBets(*binary([6, 2], ones), np.array([[0.75, 0.25]]), "")
        total += stats.binom.pmf(ones, [6, 2], [0.7, 0.4]).prod() * math.exp(rule.log_wealth(0, 1, 0.3))
    assert 0.8 < total <= 1 + 1e-12


def test_so_has_the_wealth_when_each_row_has_its_own_chances():
    """Two kinds of unit differ in their rates and their chances, so that plain averages would favour the first arm."""
    kinds = [((0.9, 0.1), 0.8), ((0.2, 0.8), 0.1)]
    rows = [
        (arm, x, p[arm], p[arm] * (rate if x else 1 - rate) / 2) for p, rate in kinds for arm in (0, 1) for x in (0, 1)
    ]
    total = 0.0
    for draw in itertools.product(rows, repeat=2):
        sums, weighted = np.zeros((4, 1, 2)), np.zeros((5, 1, 2))
        for arm, x, p, _ in draw:
            sums[:, 0, arm] += 1, x, x, x
            weighted[:, 0, arm] += 1 / p, x / p, 1 / p**2, x / p**2, x / p**2
        cells = Cells(sums, weighted=weighted)
        rule = PeriodBets(cells.belief(aw.Bernoulli(), False), aw.Bernoulli(), cells, np.array([[0.2, 0.1]]), "")
        total += draw[0][3] * draw[1][3] * math.exp(rule.log_wealth(0, 1, 0.0))
    assert 0.9 < total <= 1 + 1e-12


@pytest.mark.parametrize("seed", range(8))
def test_the_bound_on_the_odds_ratio_is_scipys(seed):
    rng = np.random.default_rng(seed)
    counts = rng.integers(5, 3000, 2)
    ones = rng.binomial(counts, rng.uniform(0.02, 0.9, 2))
    exact = stats.contingency.odds_ratio(np.transpose([ones, counts - ones])).confidence_interval(0.99, "greater").low
    assert least_odds(counts[None] * 1.0, ones[None] * 1.0, 0.01) == pytest.approx(exact, rel=1e-6)


def test_periods_are_combined_by_convolution():
    counts, ones = np.array([[9.0, 4], [3, 12], [7, 7]]), np.array([[7.0, 1], [2, 2], [6, 3]])
    odds, law = least_odds(counts, ones, 0.05), [1.0]
    for (n, m), total in zip(counts, ones.sum(axis=1), strict=True):
        law = np.convolve(law, stats.nchypergeom_fisher.pmf(np.arange(n + 1), n + m, n, total, odds))
    assert law[15:].sum() == pytest.approx(0.05, rel=1e-6)


def test_the_one_look_bound_on_a_difference_covers_at_every_pair_of_rates():
    bounds = np.array([[Fisher(*binary([12, 7], [a, b]), "").least(0, 1, 0.1) for b in range(8)] for a in range(13)])
    misses = [
        stats.binom.pmf(range(13), 12, a) @ (bounds > a - b) @ stats.binom.pmf(range(8), 7, b)
        for a, b in itertools.product(np.linspace(0, 1, 21), repeat=2)
    ]
    assert 0.01 < max(misses) <= 0.1


def test_the_one_look_t_bound_is_students():
    a, b = np.random.default_rng(0).normal(size=(2, 200))
    cells = summed(a, b)
    expected = stats.ttest_ind(a, b, alternative="greater").confidence_interval(0.975).low
    rule = StudentT(cells.belief(aw.Gaussian(), False), aw.Gaussian(), cells, "")
    assert rule.least(0, 1, 0.025) == pytest.approx(expected)


def test_the_t_mixture_is_a_likelihood_ratio():
    def weighted(u):
        return math.exp(t_tests.log_mixture(math.tan(u), 3.0, 9.0)) * stats.t.pdf(math.tan(u), 9) / math.cos(u) ** 2

    assert integrate.quad(weighted, -math.pi / 2, math.pi / 2)[0] == pytest.approx(1, abs=1e-6)


@pytest.mark.parametrize("freedom", [1, 2, 3, 10, 87, 5000, 300_001])
def test_the_chi_square_tail_is_scipys(freedom):
    for chance in (1, 0.999, 0.5, 1e-3, 1e-12):
        assert chi_square_tail(freedom, stats.chi2.isf(chance, freedom)) == pytest.approx(chance, rel=1e-6)
