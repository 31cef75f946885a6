"""Arms whose rewards are drawn afresh each time.

Each takes `means`, or a number of `arms` whose means are drawn for each run from `prior`. That is a pair, which the
problem's model is told too, or any SciPy distribution, which it is not.
"""

import functools
import math
from dataclasses import replace
from typing import Any

import numpy as np

from armwise.errors import ArmwiseError, real_number
from armwise.models.bernoulli import Bernoulli
from armwise.models.bounded import Bounded
from armwise.models.events import Exponential, Poisson
from armwise.models.gaussian import Gaussian
from armwise.models.model import Model
from armwise.models.tails.atoms import atoms
from armwise.numerics.divergences import bernoulli_divergence
from armwise.numerics.state import Floats
from armwise.problems.drift import Drift, new_tide
from armwise.problems.means import Kind, exponential_divergence, poisson_divergence, shared_prior, source_of_means
from armwise.problems.noise import Bells, Coins, Dice, Events
from armwise.problems.problem import Problem, World, fixed, numbers

_LARGEST_MEAN = 1e70  # its rewards stay within what models take
_LARGEST_COUNT = 1e12  # past it, rounding would distort the Poisson sampler


def bernoulli(means: Any = None, *, arms: int | None = None, prior: Any = None, drift: Drift | None = None) -> Problem:
    """0/1 rewards. A pair for `prior` is the (a, b) of a Beta distribution; by default means are uniform."""
    kind = Kind("0/1 rewards", 0.0, 1.0, (1, 1), _beta, bernoulli_divergence)
    pair = shared_prior(kind, means, prior)
    problem = _problem(kind, Bernoulli(kind.usual if pair is None else pair), Coins(), means, arms, prior, drift)
    return replace(problem, rewards=np.array([0.0, 1.0]), information=_information(problem, 0.25) if pair else None)


def gaussian(
    means: Any = None, *, arms: int | None = None, prior: Any = None, noise_sd: float = 1.0, drift: Drift | None = None
) -> Problem:
    """Gaussian rewards. A pair for `prior` is the (mean, sd) of a normal distribution; by default (0, 1)."""
    sd = real_number("noise_sd", noise_sd, above=0)
    limits = -_LARGEST_MEAN, _LARGEST_MEAN
    kind = Kind("Gaussian rewards", *limits, (0, 1), np.random.Generator.normal, lambda a, b: ((a - b) / sd) ** 2 / 2)
    model = Gaussian(sd, shared_prior(kind, means, prior))
    problem = _problem(kind, model, Bells(sd), means, arms, prior, drift)
    information = _information(problem, sd**2 + model.prior[1] ** 2) if model.prior else None
    return replace(problem, awkward=-0.5, information=information)


def poisson(means: Any = None, *, arms: int | None = None, prior: Any = None, drift: Drift | None = None) -> Problem:
    """Counts. A pair for `prior` is the (shape, rate) of a Gamma distribution; by default (1, 1)."""
    kind = Kind("counts", 0.0, _LARGEST_COUNT, (1, 1), _gamma, poisson_divergence)
    return _problem(kind, Poisson(shared_prior(kind, means, prior)), Events(False), means, arms, prior, drift)


def exponential(
    means: Any = None, *, arms: int | None = None, prior: Any = None, drift: Drift | None = None
) -> Problem:
    """Waiting times. A pair for `prior` is the (shape, rate) of a Gamma distribution of 1 / mean; by default (3, 2)."""
    kind = Kind("waiting times", 0.0, _LARGEST_MEAN, (3, 2), lambda *given: 1 / _gamma(*given), exponential_divergence)
    model = Exponential(shared_prior(kind, means, prior))
    return replace(_problem(kind, model, Events(True), means, arms, prior, drift), awkward=0.5)


def discrete(values: Any, weights: Any) -> Problem:
    """Rewards from a list of `values`. `weights` has a row for each arm, of chances or counts of those values."""
    outcomes, rows = numbers("values", values, 1), numbers("weights", weights, 2)
    if rows.shape[1] != len(outcomes) or (rows < 0).any() or not rows.any(axis=1).all():
        raise ArmwiseError(f"Each row of weights needs {len(outcomes)} numbers, none negative and not all zero.")
    if outcomes.min() == outcomes.max():
        raise ArmwiseError(f"values needs at least two different rewards, and has only {outcomes[0]:g}.")
    world = Dice(outcomes, numbers("weights", rows.cumsum(axis=1), 2))
    model = Bounded(outcomes.min(), outcomes.max())
    means = rows @ outcomes / rows.sum(axis=1)
    sds = np.sqrt((rows * (outcomes - means[:, None]) ** 2).sum(axis=1) / rows.sum(axis=1))
    laws = [atoms(outcomes, row) for row in rows]
    return Problem(len(rows), model, fixed(means), lambda: world, outcomes, sds=sds, laws=laws)


def _problem(
    kind: Kind, model: Model, world: World, means: Any, arms: int | None, prior: Any, drift: Drift | None
) -> Problem:
    count, draw = source_of_means(kind, means, arms, prior)
    tide = None if drift is None else new_tide(drift, count, kind.low, kind.high)
    line = None if means is None else functools.partial(kind.lai_robbins, numbers("means", means, 1))
    return Problem(count, model, draw, lambda: world, None, tide=tide, lai_robbins=line)


def _information(problem: Problem, variance: float) -> float:
    """If an arm's next reward is sub-Gaussian with this `variance`, the information ratio is at most 2K · variance."""
    return 2 * problem.arms * variance * math.log(problem.arms)


def _beta(rng: np.random.Generator, a: float, b: float, shape: tuple[int, int]) -> Floats:
    return rng.random(shape) if a == b == 1 else rng.beta(a, b, shape)


def _gamma(rng: np.random.Generator, shape: float, rate: float, size: tuple[int, int]) -> Floats:
    return rng.gamma(shape, 1 / rate, size)
