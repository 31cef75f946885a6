"""Arms whose rewards are drawn afresh each time."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from armwise.arms.names import MOST_ARMS
from armwise.errors import ArmwiseError, real_number, whole_number
from armwise.models.bernoulli import Bernoulli
from armwise.models.bounded import Bounded
from armwise.models.gaussian import Gaussian
from armwise.numerics.draws import locate
from armwise.numerics.parts import part
from armwise.numerics.state import Floats
from armwise.problems.problem import Problem, Streams, fixed, numbers, uniform


@dataclass(frozen=True)
class Drift:
    """A shift added to every arm's mean. It passes through `shifts` at even steps during `over` asks.

    Then it stays at the last one or, with `repeat`, starts again. A rate that it pushes past 0 or 1 stops there.
    """

    shifts: Sequence[float]
    over: int
    repeat: bool = False


@part
class Tide(NamedTuple):
    shifts: Floats
    over: int  # 0 without drift
    repeat: bool

    def shift(self, step: int) -> float:
        if self.over == 0:
            return 0.0
        position = (step % self.over if self.repeat else min(step, self.over)) / self.over * (len(self.shifts) - 1)
        k = min(int(position), len(self.shifts) - 2)
        return float(self.shifts[k] + (position - k) * (self.shifts[k + 1] - self.shifts[k]))


@part
class Coins(NamedTuple):
    tide: Tide

    def pay(self, arm: int, mean: float, step: int, lap: int, streams: Streams) -> float:
        return 1.0 if uniform(streams, arm) < mean + self.tide.shift(step) else 0.0


@part
class Bells(NamedTuple):
    tide: Tide
    noise_sd: float

    def pay(self, arm: int, mean: float, step: int, lap: int, streams: Streams) -> float:
        noise = math.sqrt(-2 * math.log(uniform(streams, arm))) * math.cos(2 * math.pi * uniform(streams, arm))
        return mean + self.tide.shift(step) + self.noise_sd * noise


@part
class Dice(NamedTuple):
    values: Floats
    cumulative: Floats  # a row for each arm

    def pay(self, arm: int, mean: float, step: int, lap: int, streams: Streams) -> float:
        return float(self.values[locate(self.cumulative[arm], uniform(streams, arm))])


def bernoulli(means: Any = None, *, arms: int | None = None, drift: Drift | None = None) -> Problem:
    """0/1 rewards with these `means`, or with so many `arms` whose means are drawn uniformly for each run."""
    if means is not None and not all(0 <= mean <= 1 for mean in numbers("means", means, 1)):
        raise ArmwiseError(f"The means of 0/1 rewards lie between 0 and 1, unlike {means!r}.")
    count, draw = _means(means, arms, lambda rng, shape: rng.random(shape))
    world = Coins(_tide(drift))
    return Problem(count, Bernoulli(), draw, lambda: world, np.array([0.0, 1.0]))


def gaussian(
    means: Any = None, *, arms: int | None = None, noise_sd: float = 1.0, drift: Drift | None = None
) -> Problem:
    """Gaussian rewards with these `means`, or with so many `arms` whose means are standard normal for each run."""
    count, draw = _means(means, arms, lambda rng, shape: rng.standard_normal(shape))
    world = Bells(_tide(drift), real_number("noise_sd", noise_sd, above=0))
    return Problem(count, Gaussian(noise_sd, prior=(0, 1) if means is None else None), draw, lambda: world, None)


def discrete(values: Any, weights: Any) -> Problem:
    """Rewards from a list of `values`. `weights` has a row for each arm, of chances or counts of those values."""
    outcomes, rows = numbers("values", values, 1), numbers("weights", weights, 2)
    if rows.shape[1] != len(outcomes) or (rows < 0).any() or not rows.any(axis=1).all():
        raise ArmwiseError(f"Each row of weights needs {len(outcomes)} numbers, none negative and not all zero.")
    if outcomes.min() == outcomes.max():
        raise ArmwiseError(f"values needs at least two different rewards, and has only {outcomes[0]:g}.")
    world = Dice(outcomes, numbers("weights", rows.cumsum(axis=1), 2))
    model = Bounded(outcomes.min(), outcomes.max())
    return Problem(len(rows), model, fixed(rows @ outcomes / rows.sum(axis=1)), lambda: world, outcomes)


def _means(
    means: Any, arms: int | None, prior: Callable[[np.random.Generator, tuple[int, int]], Floats]
) -> tuple[int, Callable[[np.random.Generator, int], Floats]]:
    if (means is None) == (arms is None):
        raise ArmwiseError("Give a problem either means=[...] or arms=, the number of means to draw for each run.")
    if means is not None:
        return len(known := numbers("means", means, 1)), fixed(known)
    count = whole_number("arms", arms, least=2, most=MOST_ARMS)
    return count, lambda rng, runs: prior(rng, (runs, count))


def _tide(drift: Drift | None) -> Tide:
    if drift is None:
        return Tide(numbers("shifts", [0, 0], 1), 0, False)
    if not isinstance(drift, Drift) or len(shifts := numbers("shifts", drift.shifts, 1)) < 2:
        raise ArmwiseError(f"drift must be like aw.problems.Drift([-0.1, 0.1], over=5000), not {drift!r}.")
    return Tide(shifts, whole_number("over", drift.over), bool(drift.repeat))
