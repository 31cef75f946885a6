"""The hypotheses whose mean rewards lie near the least-squares fit (Russo and Van Roy 2013)."""

import math

import numpy as np

from armwise.models.finite.hypotheses import Hypotheses
from armwise.models.finite.weights import Weights
from armwise.numerics.parts import kernel
from armwise.numerics.state import Floats


def noise_scale(model: Hypotheses) -> float:
    """Half the widest range of one action's rewards under one hypothesis: sub-Gaussian, by Hoeffding's lemma."""
    table = model.likelihood
    arms = np.repeat(np.arange(len(table.start)), table.start[:, -1] - table.start[:, 0])
    rewards, cells = model.layout.payoff[arms, table.outcome], table.start[:, :-1].ravel()
    return float((np.maximum.reduceat(rewards, cells) - np.minimum.reduceat(rewards, cells)).max() / 2)


def squared_radius(model: Hypotheses, delta: float) -> float:
    """β = 8η² ln(N/δ) in squared rewards, for noise scale η and N different rows of means.

    The list covers itself exactly, so the paper's term for discretisation vanishes, and with it one of its two δs.
    """
    different = len(np.unique(model.likelihood.means, axis=0))
    return 8 * noise_scale(model) ** 2 * (math.log(different) - math.log(delta))


@kernel
def fit(belief: Weights, distance: Floats) -> int:
    """The first hypothesis with the least squared error. Writes each one's squared distance from it over the data."""
    pulls, means = belief.moments.pulls, belief.means
    best, least = 0, math.inf
    for h in range(len(distance)):
        error = 0.0
        for arm in range(len(pulls)):
            error += pulls[arm] * (means[h, arm] - belief.moments.average[arm]) ** 2
        if error < least:
            best, least = h, error
    for h in range(len(distance)):
        total = 0.0
        for arm in range(len(pulls)):
            total += pulls[arm] * (means[h, arm] - means[best, arm]) ** 2
        distance[h] = total
    return best
