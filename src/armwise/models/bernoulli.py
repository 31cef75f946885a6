"""Rewards that are 0 or 1."""

from dataclasses import dataclass
from typing import Any

from armwise.errors import ArmwiseError
from armwise.models.bounded import Ranged, beta_pair
from armwise.models.model import PLAIN


@dataclass(frozen=True)
class Bernoulli(Ranged):
    """Rewards of 0 or 1: a click, a conversion, a right answer.

    `prior` is the (a, b) of a Beta prior on an arm's rate, such as (1, 50) for rates near 2%. Only earning uses it.
    """

    prior: tuple[float, float] = (1.0, 1.0)

    binary = True
    limits = (0.0, 1.0)
    wanted = "0 or 1 (for other rewards use Bounded(low, high) or Gaussian())"
    assumption = "rewards are 0 or 1"

    def __post_init__(self) -> None:
        object.__setattr__(self, "prior", beta_pair(self.prior))

    def __str__(self) -> str:
        return "Bernoulli()"

    def check(self, reward: Any) -> float:
        return float(reward) if type(reward) in PLAIN and (reward == 0 or reward == 1) else super().check(reward)

    def allows(self, reward: Any) -> Any:
        return (reward == 0) | (reward == 1)

    def implied_squares(self, count: int, total: float) -> float:
        if total != round(total):
            raise ArmwiseError(f"A total of 0/1 rewards is a whole number, not {total!r}. Give the sum, not the rate.")
        return total
