"""Each arm's chance of being the best."""

from typing import NamedTuple

import numpy as np

from armwise.models.posterior import Posterior
from armwise.numerics.draws import normalise
from armwise.numerics.parts import part
from armwise.numerics.state import Flags, Floats

_NODES = 256


@part
class Quadrature(NamedTuple):
    nodes: Floats

    def chances(self, posterior: Posterior, eligible: Flags, out: Floats) -> None:
        """Write each eligible arm's chance of having the highest mean among them."""
        for arm in range(len(out)):
            out[arm] = 0.0
            for k in range(len(self.nodes) if eligible[arm] else 0):
                x, beaten = posterior.of(arm).quantile(self.nodes[k]), 1.0
                for other in range(len(out)):
                    if other != arm and eligible[other]:
                        beaten *= 1 - posterior.of(other).tail(x)
                out[arm] += beaten
        normalise(out)


def new_quadrature(arms: int) -> Quadrature:
    return Quadrature((np.arange(_NODES) + 0.5) / _NODES)
