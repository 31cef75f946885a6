"""Linear problems in which few of the features matter."""

import itertools
import math
from typing import NamedTuple

import numpy as np

from armwise.arms.features import MOST_FEATURES
from armwise.arms.names import MOST_ARMS
from armwise.errors import ArmwiseError, real_number, whole_number
from armwise.models.sparse.model import SparseLinear
from armwise.numerics.factor import dot, fill, project
from armwise.numerics.parts import kernel, part
from armwise.numerics.state import Floats
from armwise.problems.noise import normal
from armwise.problems.problem import Problem, Streams, fixed, uniform

MOST_ENTRIES = 50_000_000


@part
class Needles(NamedTuple):
    columns: Floats
    theta: Floats
    sparsity: int
    noise_sd: float
    correlation: float = 0.0  # of neighbouring features, in rows that are drawn
    cheap: int = 0  # how many of the first rows can be best; 0 if the rows are drawn
    signal: float = 0.0
    cost: float = 0.0

    def begin(self, means: Floats, streams: Streams) -> None:
        own = len(means)
        if self.cheap > 0:
            best = int(uniform(streams, own) * self.cheap)
            for j in range(len(self.theta)):
                self.theta[j] = self.signal * self.columns[j, best]
            self.theta[len(self.theta) - 1] = -self.cost
        else:
            _draw_theta(self.theta, self.sparsity, streams, own)
            _draw_rows(self.columns, self.correlation, streams, own)
        project(self.columns, self.theta, means)

    def mean_now(self, arm: int, mean: float) -> float:
        return mean

    def pay(self, arm: int, mean: float, step: int, lap: int, streams: Streams) -> float:
        return normal(mean, self.noise_sd, streams, arm)


@kernel
def _draw_theta(theta: Floats, wanted: int, streams: Streams, own: int) -> None:
    fill(theta, 0.0)
    for j in range(len(theta)):
        if uniform(streams, own) * (len(theta) - j) < wanted:
            theta[j], wanted = normal(0.0, 1.0, streams, own), wanted - 1
    length = math.sqrt(dot(theta, theta))
    for j in range(len(theta)):
        theta[j] /= length


@kernel
def _draw_rows(columns: Floats, correlation: float, streams: Streams, own: int) -> None:
    fresh = math.sqrt(1 - correlation * correlation)
    for j in range(len(columns)):
        for arm in range(columns.shape[1]):
            mean, sd = (correlation * columns[j - 1, arm], fresh) if j > 0 else (0.0, 1.0)
            columns[j, arm] = normal(mean, sd, streams, own)


def correlated_actions(
    arms: int = 200,
    dimension: int = 100,
    sparsity: int | None = None,
    *,
    correlation: float = 0.6,
    noise_sd: float = math.sqrt(2),
) -> Problem:
    """Each run draws Gaussian rows, and a θ of length 1 whose `sparsity` entries have random places and values.

    Args:
        arms: How many rows.
        dimension: How many features. Each has variance 1.
        sparsity: By default a tenth of the dimension.
        correlation: Of features i and j is this to the power |i − j|.
        noise_sd: Of a reward about its mean.
    """
    d, count = _shape(dimension, whole_number("arms", arms, least=2))
    sparsity = max(d // 10, 1) if sparsity is None else _sparsity(sparsity, 1, d)
    correlation = real_number("correlation", correlation, above=-1, below=1)
    columns = np.resize([1.0, -1.0], count) * np.ones((d, 1))  # sizes a default prior
    noise_sd = real_number("noise_sd", noise_sd, above=0)
    return _problem(Needles(columns, np.zeros(d), sparsity, noise_sd, correlation), 1 / sparsity)


def informative_actions(
    dimension: int = 100,
    sparsity: int = 2,
    *,
    cheap: int = 200,
    informative: int = 500,
    signal: float = 0.5,
    cost: float = 1.0,
    noise_sd: float = 1.0,
    seed: int = 0,
) -> Problem:
    """The hard instance of Hao, Lattimore and Wang (2020): the rows that teach the most are never the best.

    A cheap row has `sparsity` − 1 entries of ±1, and 0 elsewhere. An informative row has ±1 everywhere, and 1 in the
    last feature. Each run picks a cheap row to be the best. θ is `signal` times that row, but ends in −`cost`.

    Args:
        dimension: How many features.
        sparsity: How many entries of θ are not 0, counting the last.
        cheap: The most cheap rows. If there are more, so many are drawn. They come first.
        informative: The same for informative rows.
        signal: The size of θ's other entries.
        cost: What an informative row loses, at the least.
        noise_sd: Of a reward about its mean.
        seed: Of the rows, which are the same in every run.
    """
    cheap, informative = whole_number("cheap", cheap, least=2), whole_number("informative", informative)
    d, _ = _shape(dimension, cheap + informative)
    sparsity, rng = _sparsity(sparsity, 2, d), np.random.default_rng(whole_number("seed", seed, least=0))
    sizes = {"signal": signal, "cost": cost, "noise_sd": noise_sd}
    signal, cost, noise_sd = (real_number(name, size, above=1e-20, below=1e20) for name, size in sizes.items())
    few, full = _signed(d - 1, sparsity - 1, cheap, rng), _signed(d - 1, d - 1, informative, rng)
    columns = np.vstack([np.vstack([few, full]).T, np.r_[np.zeros(len(few)), np.ones(len(full))]])
    needles = Needles(columns, np.zeros(d), sparsity, noise_sd, 0.0, len(few), signal, cost)
    return _problem(needles, [signal**2] * (d - 1) + [cost**2])


def _signed(length: int, entries: int, most: int, rng: np.random.Generator) -> Floats:
    """Different rows with so many entries of ±1: all that there are, or `most` of them at random."""
    if math.comb(length, entries) * 2**entries <= most:
        signs = list(itertools.product((1, -1), repeat=entries))
        found = dict.fromkeys(itertools.product(itertools.combinations(range(length), entries), signs))
    else:
        found = {}
        while len(found) < most:
            places = np.sort(rng.choice(length, entries, replace=False))
            found[tuple(places.tolist()), tuple(rng.choice((1, -1), entries).tolist())] = None
    rows = np.zeros((len(found), length))
    for row, (where, values) in zip(rows, found, strict=True):
        row[list(where)] = values
    return rows


def _shape(dimension: int, arms: int) -> tuple[int, int]:
    d = whole_number("dimension", dimension, least=2, most=MOST_FEATURES)
    return d, whole_number(f"With {d:,} features, the number of rows", arms, most=min(MOST_ARMS, MOST_ENTRIES // d))


def _sparsity(sparsity: int, least: int, dimension: int) -> int:
    if (sparsity := whole_number("sparsity", sparsity, least=least)) > dimension:
        raise ArmwiseError(f"sparsity is {sparsity:,}, and there are only {dimension:,} features. Lower it.")
    return sparsity


def _problem(needles: Needles, prior_variance: float | list[float]) -> Problem:
    def world() -> Needles:
        return needles._replace(columns=needles.columns.copy(), theta=needles.theta.copy())

    arms, model = needles.columns.shape[1], SparseLinear(needles.noise_sd, needles.sparsity, prior_variance)
    needles.columns.flags.writeable = False
    rows = needles.columns.T if needles.cheap else None
    return Problem(arms, model, fixed(np.zeros(arms)), world, None, awkward=-0.5, featured=True, rows=rows)
