import numpy as np
import pytest

from armwise.numerics.compilation import call
from armwise.numerics.mixture import best_mixture, draw_action, write_mixture


def shares(regret, gain):
    out = np.zeros(len(regret))
    write_mixture(np.array(regret, float), np.array(gain, float), np.ones(len(out), bool), out)
    return out


@pytest.mark.parametrize("seed", range(40))
def test_no_pair_on_a_fine_grid_does_better(seed):
    rng = np.random.default_rng(seed)
    regret = rng.random(12) ** 2
    gain = regret ** rng.uniform(0.5, 3) * rng.uniform(0.5, 1, 12) * (rng.random(12) < 0.8) + 1e-12
    eligible, out = rng.random(12) < 0.8, np.zeros(12)
    ratio = write_mixture(regret, gain, eligible, out)
    weight = np.linspace(0, 1, 2001)[:, None, None]
    cost, learned = (weight * x[eligible] + (1 - weight) * x[eligible, None] for x in (regret, gain))
    assert ratio <= (cost**2 / learned).min() * (1 + 1e-12)
    assert ratio == pytest.approx((out @ regret) ** 2 / (out @ gain))
    assert out[eligible].sum() == pytest.approx(1)


def test_the_corners():
    assert shares([0.2, 0.1], [0, 0]).tolist() == [0, 1]
    assert shares([0, 0.1], [0, 5]).tolist() == [1, 0]
    assert shares([1, 3], [0, 1]).tolist() == [0.5, 0.5]


def test_twins_share_equally_and_draws_state_their_chance():
    regret, gain, rng = np.array([1, 3, 1, 3, 3 + 1e-13]), np.array([0, 1, 0, 1, 1.0]), np.random.default_rng(0)
    expected = np.array([3, 2, 3, 2, 2]) / 12
    assert shares(regret, gain) == pytest.approx(expected)
    actions, chances = zip(*(draw_action(regret, gain, np.ones(5, bool), rng) for _ in range(3000)), strict=True)
    assert chances == pytest.approx(expected[list(actions)])
    assert np.bincount(actions) / 3000 == pytest.approx(expected, abs=0.032)  # four standard errors


def test_many_actions_that_all_lie_on_the_frontier():
    gain = np.linspace(0, 1, 100_001)
    mixture = call(best_mixture, 1 + 3 * gain**2, gain, np.ones(len(gain), bool))
    assert mixture.ratio == pytest.approx(16 / 3)  # (1 + 3g²)² / g is least at g = 1/3
