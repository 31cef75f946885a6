"""What is known of the means before any reward, as a set of possible mean vectors."""

from typing import NamedTuple, Protocol

from armwise.models.belief import Family
from armwise.numerics.parts import inlined, part
from armwise.numerics.state import Floats

FAINT = 1e-200  # the weight of an arm without data: it moves no fit, and keeps each one unique


@part
class Points(NamedTuple):
    """Each arm's average score, strictly inside the family's support, and its weight, above 0."""

    family: Family  # with a noise variance of 1, if it has one
    weight: Floats
    average: Floats

    def divergence(self, mean: float, other: float) -> float:
        """For a weight of 1."""
        return 0.0 if mean == other else self.family.kl(1.0, mean, 0.0, other)

    def variance(self, mean: float) -> float:
        return self.family.variance(1.0, 0.0, mean)


class Structure(Protocol):
    """The cost of a vector of means is Σ weight · divergence(average, mean)."""

    def fit(self, points: Points, out: Floats) -> None:
        """Write the cheapest means that have the structure. The other methods build on the last fit."""

    def rival(self, points: Points, fit: Floats, leader: int, arm: int, out: Floats) -> float:
        """Write the closest means that have the structure and let `arm` lead, and return the evidence against them."""

    def weight(self, points: Points, arm: int) -> float:
        """How much weight, its own or borrowed, stands behind the arm's fitted mean."""

    def lend(self, arm: int, out: Floats) -> None:
        """Write the slope of that in each arm's own weight."""


@inlined
def lend_nothing(arm: int, out: Floats) -> None:
    for other in range(len(out)):
        out[other] = 1.0 if other == arm else 0.0
