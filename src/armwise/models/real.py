"""Rewards of any distribution."""

from dataclasses import dataclass
from typing import NoReturn

from armwise.errors import ArmwiseError, real_number
from armwise.models.model import Model, Scale


@dataclass(frozen=True)
class Real(Model):
    """Any real rewards, however heavy their tails. It serves `BestQuantile` and, with a `moment_bound`, `BestCVaR`.

    `moment_bound` promises that the mean of |reward − centre| ** moment_order is at most so much for every arm. The
    order is above 1 and at most 4. A smaller bound needs fewer samples, so put `centre` near the typical reward.
    """

    moment_bound: float | None = None
    moment_order: float = 2.0
    centre: float = 0.0

    def __post_init__(self) -> None:
        object.__setattr__(self, "moment_order", real_number("moment_order", self.moment_order, above=1, most=4))
        object.__setattr__(self, "centre", real_number("centre", self.centre, above=-1e60, below=1e60))
        if self.moment_bound is not None:
            bound = real_number("moment_bound", self.moment_bound, above=1e-60, below=1e60)
            object.__setattr__(self, "moment_bound", bound)
        elif (self.moment_order, self.centre) != (2, 0):
            raise ArmwiseError("moment_order and centre describe a moment_bound. Give one, or leave them out.")

    def __str__(self) -> str:
        if self.moment_bound is None:
            return "Real()"
        return f"Real(moment_bound={self.moment_bound:g}, moment_order={self.moment_order:g}, centre={self.centre:g})"

    @property
    def assumption(self) -> str:
        if self.moment_bound is None:
            return "rewards are real numbers"
        distance = f"reward {'−+'[self.centre < 0]} {abs(self.centre):g}" if self.centre else "reward"
        return f"the mean of |{distance}|^{self.moment_order:g} is at most {self.moment_bound:g}"

    def scale(self, minimize: bool) -> Scale:
        return Scale(self.centre, -1.0 if minimize else 1.0)

    def family(self, minimize: bool) -> NoReturn:
        raise ArmwiseError(
            f"{self} serves BestQuantile and BestCVaR. To compare means, use Bounded(low, high) or Gaussian()."
        )

    def prior_on_scores(self, minimize: bool) -> NoReturn:
        self.family(minimize)
