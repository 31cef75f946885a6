"""The blocked loops of a factor against NumPy, at each remainder of the block's size."""

import numpy as np
import pytest

from armwise.numerics.factor import Factor


@pytest.mark.parametrize("d", range(1, 11))
def test_solves_and_strips_agree_with_numpy(d):
    rng = np.random.default_rng(d)
    root = np.linalg.cholesky(np.cov(rng.normal(size=(d, 30))).reshape(d, d)).T
    factor, x, out = Factor(np.c_[root, np.zeros(d)], np.zeros(d + 1)), rng.normal(size=d), np.zeros(d)
    white = np.linalg.solve(root.T, x)
    assert factor.whiten(x, out) == pytest.approx(white @ white)
    assert out == pytest.approx(white)
    factor.colour(out)
    assert out == pytest.approx(np.linalg.solve(root, white))
    strip = rng.normal(size=(d, 14))
    strip[0] *= d % 2
    expected = np.linalg.cholesky(root.T @ root + strip[:, : d + 1] @ strip[:, : d + 1].T).T
    factor.add_strip(strip, d + 1)
    assert factor.root == pytest.approx(np.c_[expected, np.zeros(d)])
