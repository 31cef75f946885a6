"""Kernels, against SciPy, NumPy and brute force."""

import math
from typing import NamedTuple

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special

from armwise.numerics.compilation import call
from armwise.numerics.divergences import bernoulli_divergence, least_growth, log_add, log_beta
from armwise.numerics.draws import locate, lowest, normalise
from armwise.numerics.parts import part
from armwise.numerics.state import packed, scalars

quick = settings(derandomize=True, max_examples=100, deadline=None, database=None)
unit = st.integers(0, 1000).map(lambda k: k / 1000)
logs = st.floats(-1e4, 1e4) | st.just(-math.inf)
weights = st.lists(st.integers(0, 5), min_size=1, max_size=12).filter(any).map(lambda w: np.array(w, float))


@quick
@given(unit | st.sampled_from([0.0, 1.0]), unit | st.sampled_from([0.0, 1.0]))
def test_bernoulli_divergence(p, q):
    assert bernoulli_divergence(p, q) == pytest.approx(special.rel_entr([p, 1 - p], [q, 1 - q]).sum())


@quick
@given(st.floats(0.5, 1e6), st.floats(0.5, 1e6))
def test_log_beta(a, b):
    assert log_beta(a, b) == pytest.approx(special.betaln(a, b), abs=1e-7)  # lgamma(1e6) is 1e7, to 16 digits


@quick
@given(logs, logs)
def test_log_add(a, b):
    assert log_add(a, b) == pytest.approx(np.logaddexp(a, b))


@quick
@given(st.lists(unit, min_size=1, max_size=12).map(np.array), st.floats(-0.99, 0.99), unit)
def test_least_growth_is_a_lower_bound_that_binary_and_single_values_reach(x, slope, centre):
    def slack(x):
        return np.log1p(slope * (x - centre)).sum() - least_growth(len(x), x.mean(), len(x) * x.var(), slope, centre)

    assert slack(x) > -1e-9
    assert [slack(x.round()), slack(x[:1])] == pytest.approx([0, 0], abs=1e-9)


@quick
@given(weights, st.floats(0, 1, exclude_max=True))
def test_locate_finds_the_step_and_never_an_empty_one(w, uniform):
    k = locate(w.cumsum(), uniform)
    assert k == np.searchsorted(w.cumsum(), uniform * w.sum(), side="right")
    assert w[k] > 0


@quick
@given(weights)
def test_lowest_and_normalise(w):
    assert lowest(w) == w.argmin()
    normalise(shares := w.copy())
    assert shares == pytest.approx(w / w.sum())


def test_one_buffer_saves_and_restores_all_that_can_change():
    class Counter:
        steps: int
        on: bool

    constant = np.arange(3.0)
    constant.flags.writeable = False
    (counter, (flags, grid), kept), buffer = packed(
        (scalars(Counter, steps=4), (np.ones(3, bool), np.eye(2)), constant)
    )
    saved = buffer.copy()
    counter.steps, counter.on, flags[2], grid[0, 1] = 9, True, False, 7
    buffer[:] = saved
    assert (counter.steps, counter.on, flags.all(), grid.tolist()) == (4, False, True, [[1, 0], [0, 1]])
    assert kept is constant


@part
class Scaler(NamedTuple):
    apply: float

    def twice(self):
        return 2 * self.apply


@part
class Adder(NamedTuple):
    twice: float

    def apply(self, x, y=1.0):
        return self.twice + x + y


def use_both(scaler, adder):
    return adder.apply(scaler.twice()) + adder.twice


def test_parts_may_reuse_each_others_names():
    assert call(use_both, Scaler(3.0), Adder(10.0)) == use_both(Scaler(3.0), Adder(10.0)) == 27


def test_a_scalar_cannot_take_a_name_that_numpy_would_hide():
    class Layout:
        size: int

    with pytest.raises(TypeError, match="size"):
        scalars(Layout)
