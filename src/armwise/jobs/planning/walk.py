"""A rough model of a run, for where the engine would take too long.

The evidence against the closest rival is X² / 2t, where t is samples over the characteristic time and X is a Brownian
motion with drift √2. The verdict comes when that reaches a level.
"""

import math
from typing import Any

import numpy as np

from armwise.board import Setup
from armwise.experiment.definition import Definition
from armwise.numerics.state import Floats

DRIFT = math.sqrt(2)
_GROWTH = 1.01
_BETS = 0.3  # what betting was measured to pay, on two arms, for each factor of e in a run's length


def passage(level: Any, start: Floats, position: Any, drift: Any, rng: np.random.Generator) -> Floats:
    """For each walk, the time from `start` until its evidence, on either side, reaches the level."""
    taken, spent = np.full(len(start), math.inf), np.zeros(len(start))
    for _ in range(5000):
        step = np.maximum((_GROWTH - 1) * spent, 1e-3 * start + 1e-12) if start.any() else 0.01 * (spent + 1)
        spent, position = spent + step, position + drift * step + np.sqrt(step) * rng.standard_normal(len(start))
        ready = (start + spent) * np.maximum(drift**2, 1e-30) > 0.5  # a level that is fixed would be met early by luck
        taken = np.minimum(taken, np.where(ready & (position**2 >= 2 * level * (start + spent)), spent, math.inf))
        if taken.max() < math.inf:
            break
    return taken


def from_nothing(level: float, rng: np.random.Generator) -> Floats:
    return passage(level, np.zeros(2000), 0.0, DRIFT, rng)


def usual_level(definition: Definition, time: Any) -> Any:
    """ln(sets / δ), and the price of not knowing the gap."""
    setup = definition.setup
    level = math.log(max(_union(setup)[0], 1)) - math.log(setup.goal.delta) + setup.question.overhead(setup.model)
    return level + growth(definition, np.maximum(time * level, 1) / _union(setup)[1])


def growth(definition: Definition, factor: Any) -> Any:
    """What the level gains when a run is so many times longer. A mixture over counts pays ½ ln n for each arm."""
    return (_union(definition.setup)[1] / 2 if definition.policy.design == "free" else _BETS) * np.log(factor)


def _union(setup: Setup) -> tuple[float, int]:
    return setup.question.union(setup.model, setup.names)
