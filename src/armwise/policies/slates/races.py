"""Rehearse Thompson sampling's slate of independent arms, drawing only as many as it takes to see each arm miss."""

import math

import numpy as np

from armwise.models.independent.posterior import Posterior
from armwise.numerics.parts import inlined
from armwise.numerics.state import Floats, Ints


@inlined
def race(belief: Posterior, slate: Ints, rivals: Ints, room: Floats, rng: np.random.Generator, hits: Floats) -> None:
    """Draw the arms once, and add 1 to `hits` at each position but the first that the slate's arm takes again."""
    draws, places = room[0], room[1]  # places above each arm that are still to be filled
    for p in range(len(slate)):
        draws[p], places[p] = belief.of(slate[p]).sample(rng), p if p > 0 else -1
    bar = -math.inf
    for theta in draws:
        bar = _overtake(theta, draws, places)
    for arm in rivals:
        if bar == math.inf:
            return
        theta = belief.of(arm).sample(rng)
        if theta > bar:
            bar = _overtake(theta, draws, places)
    for p in range(len(slate)):
        hits[p] += 1.0 if places[p] == 0 else 0.0


@inlined
def _overtake(theta: float, draws: Floats, places: Floats) -> float:
    """Put a draw above those that it beats. Return the lowest that has not yet been pushed below its position."""
    bar = math.inf
    for p in range(len(draws)):
        places[p] -= 1.0 if theta > draws[p] else 0.0
        bar = draws[p] if places[p] >= 0 and draws[p] < bar else bar
    return bar
