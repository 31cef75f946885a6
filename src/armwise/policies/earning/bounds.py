"""What the upper confidence bounds share: a level that grows as ln t, and a way to count pending asks."""

import math
from typing import NamedTuple

from armwise.board import Setup
from armwise.models.gaussian import Gaussian
from armwise.models.independent.posterior import Posterior
from armwise.numerics.parts import inlined, part

HEADROOM = 1.03


@part
class Clock(NamedTuple):
    """The level is `offset` + `slope` · ln t."""

    offset: float
    slope: float
    memory: float

    def level(self, rounds: float) -> float:
        return self.offset + self.slope * math.log(max(min(rounds + 1, self.memory), 2.0))


def memory(setup: Setup) -> float:
    """Where t stops: under a half-life, the weight of all that is remembered (Garivier and Moulines 2011)."""
    return 1 + (setup.earn.half_life or math.inf) / math.log(2)


def clock(setup: Setup, slope: float = 1.0, offset: float = 0.0) -> Clock:
    return Clock(offset, slope, memory(setup))


@inlined
def presumed(arm: int, pending: float, posterior: Posterior) -> tuple[float, float]:
    """The arm's count and average, as if its pending asks had returned its posterior mean."""
    n, average = posterior.pulls[arm], posterior.average[arm]
    if pending > 0:
        average += (posterior.of(arm).mean() - average) * (pending / (n + pending))
    return n + pending, average


@inlined
def spread(arm: int, variance: float, posterior: Posterior) -> float:
    """The sub-Gaussian variance of the arm's scores: the one given or, if that is NaN, an estimate."""
    return posterior.noise(arm) if math.isnan(variance) else variance


def known_spread(setup: Setup) -> float:
    return 0.25 if setup.model.bounded else setup.model.noise_variance


def sub_gaussian(setup: Setup) -> bool:
    return setup.model.bounded or isinstance(setup.model, Gaussian)
