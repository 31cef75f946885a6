import itertools
import math
import time

import numpy as np
import pytest

import armwise as aw
from armwise.complexity import LinearClass, covering_number, eluder_dimension, regret_bound


def eludes(means, sequence, epsilon):
    """The definition in whole numbers: each action allows some half-open intervals of ε′², and they must meet."""
    allowed = [
        [
            (sum((f[b] - g[b]) ** 2 for b in sequence[:k]), (f[a] - g[a]) ** 2)
            for f, g in itertools.permutations(means, 2)
            if f[a] - g[a] > epsilon
        ]
        for k, a in enumerate(sequence)
    ]
    starts = {epsilon**2} | {low for spans in allowed for low, _ in spans if low >= epsilon**2}
    return any(all(any(low <= level < high for low, high in spans) for spans in allowed) for level in starts)


def brute_dimension(means, epsilon):
    length, sequences = -1, [()]
    while sequences:
        longer = ((*sequence, a) for sequence in sequences for a in range(len(means[0])))
        length, sequences = length + 1, [sequence for sequence in longer if eludes(means, sequence, epsilon)]
    return length


def covers(means, centres, alpha):
    return (abs(means[:, None] - means[list(centres)]).max(axis=2).min(axis=1) <= alpha).all()


@pytest.mark.parametrize("seed", range(6))
def test_the_eluder_dimension_matches_brute_force(seed):
    rng = np.random.default_rng(seed)
    for _ in range(25):
        means, epsilon = rng.integers(rng.integers(2, 9), size=rng.integers(2, 6, 2)), int(rng.integers(3))
        truth = brute_dimension(means.tolist(), epsilon)
        found = eluder_dimension(means / 10, epsilon / 10)  # tenths, so that ties must survive rounding
        assert (found.lower, found.upper) == (truth, truth)
        assert eludes(means.tolist(), found.witness, epsilon)
        for effort in (1e-6, 2e-4, 1e-3):
            hurried = eluder_dimension(means, epsilon, effort=effort)
            assert hurried.lower <= truth <= hurried.upper


@pytest.mark.parametrize("n", [2, 5, 40])
def test_indicators(n):
    assert str(eluder_dimension(np.eye(n), 0.5)) == f"exactly {n - 1}"
    assert str(eluder_dimension(np.vstack([np.eye(n), np.zeros(n)]), 0.5)) == f"exactly {n}"
    assert str(eluder_dimension(np.eye(n), 1)) == "exactly 0"


def test_all_binary_functions_and_a_single_one():
    assert str(eluder_dimension(list(itertools.product([0, 1], repeat=7)), 0.5)) == "exactly 7"
    assert str(eluder_dimension([[1, 2, 3]])) == "exactly 0"


def test_the_covering_number_matches_brute_force():
    rng = np.random.default_rng(0)
    for _ in range(40):
        means, alpha = rng.integers(8, size=(9, 2)), int(rng.integers(4))
        subsets = (rows for size in range(1, 10) for rows in itertools.combinations(range(9), size))
        truth = len(next(rows for rows in subsets if covers(means, rows, alpha)))
        found, hurried = covering_number(means / 10, alpha / 10, effort=10), covering_number(means, alpha, effort=1e-4)
        assert (found.lower, found.upper) == (truth, truth)
        assert covers(means, found.witness, alpha)
        assert hurried.lower <= truth <= hurried.upper


def test_large_classes_get_bounds_that_say_so():
    means, start = np.random.default_rng(0).random((3000, 60)), time.process_time()
    for found in (eluder_dimension(means, 0.1, effort=0.2), eluder_dimension(means[:20], effort=0.2)):
        assert 1 < found.lower < found.upper <= 60
        assert "not exact" in str(found)
    line = covering_number(np.arange(1000)[:, None], 2)
    assert line.lower <= 200 < line.upper  # a centre covers five points
    assert covers(np.arange(1000)[:, None], line.witness, 2)
    assert time.process_time() - start < 10


def test_closed_forms():
    assert LinearClass(5).eluder_bound(0.1) == pytest.approx(15 * 1.5819767 * math.log(1203) + 1)
    link = LinearClass(2, parameter_norm=2, feature_norm=3, slopes=(0.125, 0.25))
    assert link.eluder_bound(0.5) == pytest.approx(24 * 1.5819767 * math.log(12 + 12 * 36) + 1)
    assert link.log_covering_bound(0.5) == pytest.approx(2 * math.log(7))
    beta = 8 * (2 * math.log(1 + 1e12) + math.log(40)) + 4e-6 * (16 + math.sqrt(8 * math.log(1.6e14)))
    dimension = 6 * 1.5819767 * math.log(3 + 3e12) + 1
    assert regret_bound(LinearClass(2), 10**6).ucb == pytest.approx(
        2 + 2 * dimension + 4 * math.sqrt(dimension * beta * 1e6)
    )
    assert regret_bound(LinearClass(2), 1).ucb == 2


@pytest.mark.parametrize("noise", [0, 0.01, 0.05])
@pytest.mark.parametrize("means", [np.eye(6), np.random.default_rng(0).random((8, 5))], ids=["needle", "random"])
def test_the_widest_actions_cannot_outrun_the_bound(means, noise):
    """UCB loses at most the width of its action, whatever the set's centre. An adversary takes the widest each time."""
    chances = {
        h: {a: {mean - noise: 0.5, mean + noise: 0.5} if noise else {mean: 1} for a, mean in enumerate(row)}
        for h, row in enumerate(means.tolist())
    }
    bound = regret_bound(aw.Hypotheses(chances), 500)
    gaps = np.array([abs(f - g) for f, g in itertools.combinations(means, 2)])
    spent, total = np.zeros(len(gaps)), 0.0
    for _ in range(500):
        widths = gaps[spent <= 4 * bound.squared_radius].max(axis=0, initial=0)
        spent, total = spent + gaps[:, widths.argmax()] ** 2, total + widths.max()
    assert total <= bound.ucb < bound.trivial
    if noise == 0 and means.max() == 1:
        assert (total, bound.ucb) == (5, 6)  # so the bound has one round to spare


def test_a_finite_linear_class_lies_under_the_closed_forms():
    angles = np.random.default_rng(0).uniform(0, 2 * math.pi, 60)
    points = np.c_[np.cos(angles), np.sin(angles)]
    means = points[:12] @ points[12:].T
    assert 2 <= eluder_dimension(means, 0.5, effort=0.2).lower <= LinearClass(2).eluder_bound(0.5)
    assert math.log(covering_number(means, 0.5).upper) <= LinearClass(2).log_covering_bound(0.5)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: eluder_dimension([[0, math.nan]]), "finite means"),
        (lambda: eluder_dimension([[0, 1], [2]]), "finite means"),
        (lambda: covering_number(aw.Bernoulli()), "aw.Hypotheses"),
        (lambda: eluder_dimension(np.eye(2), -1), "epsilon"),
        (lambda: covering_number(np.eye(2), 1, effort=1e9), "effort"),
        (lambda: regret_bound(np.eye(2), 10), "LinearClass"),
        (lambda: regret_bound(LinearClass(2), 0), "horizon"),
        (lambda: LinearClass(2, slopes=(1, 0.5)), "greatest slope"),
        (lambda: LinearClass(2).eluder_bound(0), "epsilon"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises(aw.ArmwiseError, match=message):
        call()
