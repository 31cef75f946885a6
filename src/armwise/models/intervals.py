"""Intervals for the arms' means that hold at all times together, however the arms were chosen."""

import math

import numpy as np

from armwise.models.belief import Belief
from armwise.numerics.compilation import call
from armwise.numerics.parts import kernel
from armwise.numerics.state import Floats, Ints


def intervals(belief: Belief, arms: Ints, delta: float) -> Floats:
    """The least and greatest mean score of each of `arms`. All arms' intervals hold at once with chance 1 − δ."""
    ends = np.zeros((len(arms), 2))
    call(_fill, belief, arms, math.log(len(belief.pulls)) - math.log(delta), ends)
    return ends


def _fill(belief: Belief, arms: Ints, level: float, ends: Floats) -> None:
    bottom, top = belief.family.support()
    for k in range(len(arms)):
        trusted = belief.trusts(arms[k])
        ends[k, 0] = _end(belief, arms[k], level, bottom) if trusted else bottom
        ends[k, 1] = _end(belief, arms[k], level, top) if trusted else top


@kernel
def _end(belief: Belief, arm: int, level: float, limit: float) -> float:
    """Bisect, from outside, for where the mixture martingale reaches the level between the average and `limit`."""
    inside, outside = belief.average[arm], limit
    if math.isinf(limit):
        step = math.copysign(max(math.sqrt(belief.squares[arm]) / belief.pulls[arm], 1e-90), limit)
        while belief.surprise(arm, inside + step) < level:
            step *= 4
            if abs(step) > 1e90:
                return limit
        outside = inside + step
    for _ in range(32):
        middle = (inside + outside) / 2
        inside, outside = (middle, outside) if belief.surprise(arm, middle) < level else (inside, middle)
    return outside
