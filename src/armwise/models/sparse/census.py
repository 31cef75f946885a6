"""A long look at the posterior, for people to read. It changes no decision."""

import math
from dataclasses import dataclass

import numpy as np

from armwise.models.sparse.chains import CHAINS, MOVES, Chains
from armwise.models.sparse.slab import NOISE
from armwise.numerics.compilation import call
from armwise.numerics.factor import add_multiple
from armwise.numerics.patience import hurry
from armwise.numerics.state import Floats

_KEPT = 256  # draws of each chain, after a quarter as many that are left out
_WIDE = 4  # times fewer where there is no XᵀX, and a move costs far more


@dataclass(frozen=True, eq=False)
class Census:
    thetas: Floats  # a row for each draw, one chain's after another's
    halves: Floats  # each feature's inclusion chance, in each half of each chain
    noise: Floats  # its variance at each draw

    @property
    def inclusion(self) -> Floats:
        return np.asarray(self.halves.mean(axis=0).clip(0, 1))

    @property
    def inclusion_error(self) -> float:
        """The greatest standard error of an inclusion chance, from how far the halves disagree."""
        return float(self.halves.std(axis=0, ddof=1).max() / math.sqrt(len(self.halves)))

    @property
    def r_hat(self) -> float:
        """The greatest split R̂ (Gelman et al. 2013) of a coefficient. It is near 1 if the chains agree."""
        halves = self.thetas.reshape(len(self.halves), -1, self.thetas.shape[1])
        within, between = halves.var(axis=1).mean(axis=0), halves.mean(axis=1).var(axis=0, ddof=1)
        # A feature that is seldom drawn has too few values to judge by, and counts in proportion.
        weight = np.minimum(10 * self.inclusion, 1.0)
        return float(np.sqrt(1 + (weight * between / np.maximum(within, 1e-6 * between + 1e-300)).max()))


def census(chains: Chains) -> Census:
    """Go on from a copy of each chain. Where features are few, moves are cheap and draws are further apart."""
    d, half = chains.slab.dimension, _KEPT // (2 if len(chains.tally.gram) else 2 * _WIDE)
    thetas, halves, noise = np.zeros((2 * CHAINS * half, d)), np.zeros((2 * CHAINS, d)), np.zeros(2 * CHAINS * half)
    hurry()
    call(_count, chains, thetas, halves, noise, min(max(_KEPT // d, 1), _KEPT // 16))
    used = chains.tally.sums.features
    return Census(thetas[:, :used], halves[:, :used], noise)


def _count(chains: Chains, thetas: Floats, halves: Floats, noise: Floats, apart: int) -> None:
    half = len(thetas) // len(halves)
    for chain in range(CHAINS):
        chains.branch(chain, 1)
        for run in range(-(half // 2), 2 * half):
            m = 2 * half * chain + max(run, 0)
            for _ in range(apart):
                chains.draw(MOVES, thetas[m : m + 1])
                add_multiple(halves[m // half], 1 / (half * apart) if run >= 0 else 0.0, chains.inclusion[CHAINS])
            noise[m] = chains.scales[CHAINS, NOISE]
