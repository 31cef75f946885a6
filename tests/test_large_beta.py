import math

import numpy as np
import pytest
from scipy.special import betaincc

from armwise.models.independent.large_beta import large_excess
from armwise.models.independent.laws import BetaLaw


@pytest.mark.parametrize(("a", "b"), [(3, 500), (100, 100), (100, 1e6), (1e7, 100), (1e3, 1500), (4e8, 5e8)])
def test_the_excess_matches_the_incomplete_beta_function(a, b):
    law, served = BetaLaw(a, b), 0
    for x in np.clip(law.mean() + law.sd() * np.linspace(-5, 5, 101), 1e-12, 1).tolist():
        tail, expanded = betaincc(a, b, x), not math.isnan(large_excess(a, b, x)[0])
        excess, served = law.mean() * betaincc(a + 1, b, x) - x * tail, served + expanded
        assert law.excess(x)[1] == pytest.approx(tail, rel=1e-6)
        if expanded or a + b < 1e6:  # past that, rounding in the log gammas is the larger error
            assert law.excess(x)[0] == pytest.approx(excess, rel=1e-5)
    assert served > 75 if a >= 100 else served == 0
