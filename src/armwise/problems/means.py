"""The true means of independent arms: given, or drawn for each run."""

import math
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from armwise.arms.names import MOST_ARMS
from armwise.errors import ArmwiseError, whole_number
from armwise.numerics.state import Floats
from armwise.problems.problem import fixed, numbers


class Kind(NamedTuple):
    """What the means of one kind of reward can be."""

    rewards: str
    low: float
    high: float
    usual: tuple[float, float]  # the prior, unless one is given
    draw: Callable[[np.random.Generator, float, float, tuple[int, int]], Floats]
    divergence: Callable[[float, float], float]

    def checked(self, means: Floats, source: str) -> Floats:
        if len(outside := means[~((means >= self.low) & (means <= self.high))]):
            span = f"between {self.low:g} and {self.high:g}"
            raise ArmwiseError(f"The means of {self.rewards} lie {span}, but {source} {outside[0]:g}.")
        return means

    def lai_robbins(self, means: Floats, minimize: bool) -> float:
        """Σ gap / KL(arm, best): the least regret for each unit of ln t, in the long run (Lai and Robbins 1985)."""
        best = float(means.min() if minimize else means.max())
        gaps = ((abs(best - mean), self.divergence(mean, best)) for mean in means.tolist() if mean != best)
        return sum(gap / divergence if divergence > 0 else math.inf for gap, divergence in gaps)


def shared_prior(kind: Kind, means: Any, prior: Any) -> Any:
    """The pair that the means are drawn with, which the model is told too; None if there is no such pair."""
    if means is not None and prior is not None:
        raise ArmwiseError("prior is what means are drawn from, so it goes with arms=, not with given means.")
    if means is not None or hasattr(prior, "rvs"):
        return None
    return kind.usual if prior is None else prior


def source_of_means(
    kind: Kind, means: Any, arms: int | None, prior: Any
) -> tuple[int, Callable[[np.random.Generator, int], Floats]]:
    if (means is None) == (arms is None):
        raise ArmwiseError("Give a problem either means=[...] or arms=, the number of means to draw for each run.")
    if isinstance(means, int | Mapping):
        remedy = "To draw so many for each run, use arms=" if isinstance(means, int) else "Arms are numbered from 0"
        raise ArmwiseError(f"means must be a list of numbers, not {means!r:.80}. {remedy}.")
    if means is not None:
        return len(known := kind.checked(numbers("means", means, 1), "means holds")), fixed(known)
    count = whole_number("arms", arms, least=2, most=MOST_ARMS)

    def draw(rng: np.random.Generator, runs: int) -> Floats:
        if hasattr(prior, "rvs"):
            drawn = np.array(prior.rvs(size=(runs, count), random_state=rng), float)
        else:
            first, second = prior or kind.usual
            drawn = kind.draw(rng, first, second, (runs, count))
        if drawn.shape != (runs, count):
            raise ArmwiseError("prior must be a distribution of one number, which each arm's mean is drawn from.")
        return kind.checked(drawn, "the prior drew")

    return count, draw


def poisson_divergence(mean: float, other: float) -> float:
    if other == 0:
        return math.inf
    return other - mean + (mean * math.log(mean / other) if mean > 0 else 0.0)


def exponential_divergence(mean: float, other: float) -> float:
    return mean / other - 1 - math.log(mean / other) if mean > 0 and other > 0 else math.inf
