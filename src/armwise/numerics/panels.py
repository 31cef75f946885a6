"""Gauss-Legendre panels, on an axis that stretches a bounded range over the whole line."""

import math
from typing import NamedTuple

import numpy as np
from numpy.polynomial import legendre

from armwise.numerics.parts import inlined, part
from armwise.numerics.state import Floats

ORDER = 8  # nodes in a panel


def _rule() -> tuple[Floats, Floats, Floats]:
    nodes, weights = legendre.leggauss(ORDER)
    basis = np.linalg.inv(legendre.legvander(nodes, ORDER - 1))
    above = -legendre.legval(nodes, legendre.legint(basis, lbnd=1)).T / weights
    return (nodes + 1) / 2, weights / 2, np.ascontiguousarray(above)


# On [0, 1]. ABOVE turns the weighted values at the nodes into the integral from each node to the panel's top.
NODES, WEIGHTS, ABOVE = _rule()


@part
class Axis(NamedTuple):
    """The logit on (0, 1), a logarithm on a half-line that ends at 0, and otherwise the identity.

    Beta and Gamma densities are smooth and log-concave along it, even where they are unbounded in x.
    """

    floored: bool
    capped: bool

    def position(self, x: float) -> float:
        if self.floored:
            return math.log(max(x, 1e-300)) - (math.log(max(1 - x, 1e-16)) if self.capped else 0.0)
        return -math.log(max(-x, 1e-300)) if self.capped else x

    def value(self, u: float) -> float:
        if self.floored:
            return 1 / (1 + math.exp(-u)) if self.capped else math.exp(u)
        return -math.exp(-u) if self.capped else u

    def slope(self, x: float) -> float:
        """dx/du."""
        if self.floored:
            return x * (1 - x) if self.capped else x
        return -x if self.capped else 1.0

    def stretches(self) -> bool:
        return self.floored or self.capped

    def limits(self) -> tuple[float, float]:
        """Beyond these, floats no longer tell values apart."""
        if self.floored and self.capped:
            return -320.0, 34.0
        return (-320.0, 320.0) if self.stretches() else (-math.inf, math.inf)


def dot(one: Floats, other: Floats, count: int) -> float:
    """Of the first `count` entries. It may add them in any order, which lets the processor take several at once."""
    total = 0.0
    for k in range(count):
        total += one[k] * other[k]
    return total


inlined(dot, fastmath={"reassoc", "contract"})
