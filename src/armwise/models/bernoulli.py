"""Rewards that are 0 or 1."""

from dataclasses import dataclass
from typing import Any

from armwise.errors import ArmwiseError
from armwise.models.bounded import UnitInterval
from armwise.models.model import Model, Scale


@dataclass(frozen=True)
class Bernoulli(Model):
    """Rewards of 0 or 1: a click, a conversion, a right answer."""

    bounded = True
    binary = True
    limits = (0.0, 1.0)
    wanted = "0 or 1 (for other rewards use Bounded(low, high) or Gaussian())"
    assumption = "rewards are 0 or 1"

    def family(self, minimize: bool) -> UnitInterval:
        return UnitInterval(binary=True)

    def allows(self, reward: Any) -> Any:
        return (reward == 0) | (reward == 1)

    def scale(self, minimize: bool) -> Scale:
        return Scale(1.0, -1.0) if minimize else Scale(0.0, 1.0)

    def implied_squares(self, count: int, total: float) -> float:
        if total != round(total):
            raise ArmwiseError(f"A total of 0/1 rewards is a whole number, not {total!r}. Give the sum, not the rate.")
        return total
