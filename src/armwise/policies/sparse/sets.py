"""Thompson sampling and TS-UCB under `SparseLinear`, for a set of actions that is reached through its optimiser."""

import math
from typing import Any, NamedTuple

import numpy as np

from armwise.errors import ArmwiseError
from armwise.models.sparse.chains import CHAINS, MOVES
from armwise.models.sparse.slab import SLAB
from armwise.numerics.draws import below
from armwise.numerics.factor import dot
from armwise.numerics.parts import part
from armwise.numerics.state import Floats, copy_padded

_LANES = 1 << 26
_JITTER = 1e-4  # of the slab's standard deviation


@part
class SparseDraws(NamedTuple):
    """As `optimising.Draws`, but an action's mean and sd are those over the draws.

    A draw leaves most entries of the best action open. A little noise settles them at random, which explores.
    """

    thetas: Floats  # these two have a row for each draw
    actions: Floats

    def find(self, belief: Any, rounds: float, rng: np.random.Generator, theta: Floats) -> float:
        chains, draws, target, best, least = belief.regression, len(self.actions), 0.0, 0, math.inf
        first = below(CHAINS, rng)
        for k in range(draws):
            chains.branch((first + k) % CHAINS, below(_LANES, rng))
            chains.draw(MOVES // 2, self.thetas[k : k + 1])
            jitter = _JITTER * math.sqrt(chains.scales[CHAINS, SLAB])
            for j in range(len(theta)):
                theta[j] = self.thetas[k, j] + jitter * rng.standard_normal() / chains.tally.sizes[j]
            belief.optimiser.best(theta, self.actions[k])
            target += dot(self.thetas[k], self.actions[k]) / draws
        for k in range(draws if draws > 1 else 0):
            ratio = self.shortfall(self.actions[k], target)
            if ratio < least:
                best, least = k, ratio
        copy_padded(self.actions[best], belief.detail)
        return math.nan

    def shortfall(self, x: Floats, target: float) -> float:
        mean = squares = 0.0
        for m in range(len(self.thetas)):
            step = dot(self.thetas[m], x) - mean
            mean, squares = mean + step / (m + 1), squares + step * step * m / (m + 1)
        return (target - mean) / max(math.sqrt(squares), 1e-150)


def sparse_search(strategy: Any, dimension: int) -> SparseDraws:
    if strategy.name not in ("thompson", "ts-ucb"):
        raise ArmwiseError(f"The policy {strategy.name!r} does not suit SparseLinear. Use 'thompson' or 'ts-ucb'.")
    return SparseDraws(*np.zeros((2, getattr(strategy, "draws", 1), dimension)))
