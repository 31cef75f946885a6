"""The problem that a model and supposed means stand for."""

import math
from typing import NamedTuple

import numpy as np

from armwise.models.events import Positive
from armwise.models.model import Model
from armwise.numerics.parts import part
from armwise.numerics.state import Floats
from armwise.problems.noise import Bells, Coins, Events, normal
from armwise.problems.problem import Problem, Streams, World, fixed, uniform


@part
class Scatter(NamedTuple):
    """Each arm has its own sd. In a range, a reward is one of its two ends, drawn in towards the mean to fit that."""

    low: float
    high: float
    sds: Floats

    def pay(self, arm: int, mean: float, step: int, lap: int, streams: Streams) -> float:
        if math.isinf(self.high):
            return normal(mean, self.sds[arm], streams, arm)
        end = self.high if uniform(streams, arm) * (self.high - self.low) < mean - self.low else self.low
        widest = math.sqrt((mean - self.low) * (self.high - mean))
        return end if self.sds[arm] >= widest else float(mean + (end - mean) * self.sds[arm] / widest)


def supposed(model: Model, means: Floats, sds: Floats | None) -> Problem:
    """Without `sds`, the model sets the spread, and bounded rewards have the widest."""
    world = _world(model, len(means), sds)
    return Problem(len(means), model, fixed(means), lambda: world, None, sds=sds)


def _world(model: Model, arms: int, sds: Floats | None) -> World:
    if model.binary:
        return Coins()
    if model.bounded:
        return Scatter(*model.limits, np.full(arms, math.inf) if sds is None else sds)
    if isinstance(family := model.family(False), Positive):
        return Events(family.waiting)
    return Bells(math.sqrt(model.noise_variance)) if sds is None else Scatter(-math.inf, math.inf, sds)
