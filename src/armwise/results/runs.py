"""One policy's runs in a simulation."""

import math
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from armwise.errors import ArmwiseError
from armwise.numerics.state import Flags, Floats, Ints


class NotMeasuredError(ArmwiseError, AttributeError):
    """The study's goal has no such field."""


class Runs:
    """Arrays with a value for each run."""

    goal: ClassVar[str]
    columns: ClassVar[tuple[str, ...]]  # the first is the cost that policies are compared by

    def __getattr__(self, name: str) -> Any:
        raise NotMeasuredError(f"A study of {self.goal} has no {name!r}. Read {', '.join(self.columns)} instead.")

    @property
    def cost(self) -> Any:
        return getattr(self, self.columns[0])

    def table(self) -> dict[str, Any]:
        """Columns with a cell for each run."""
        return {name: getattr(self, name) for name in self.columns}

    def figures(self) -> dict[str, Any]:
        """A row of the summary."""
        mean = {"runs": len(self.cost), self.columns[0]: self.cost.mean(), "standard_error": standard_error(self.cost)}
        return mean | dict(zip(("10%", "median", "90%"), np.quantile(self.cost, [0.1, 0.5, 0.9]), strict=True))


@dataclass(frozen=True, eq=False)
class Verdicts(Runs):
    samples: Ints  # asks until the verdict, or until the budget or the examples ran out
    answer: Ints | Flags  # the arm named, or the best guess; for an answer of several arms, a row of flags
    decided: Flags
    correct: Flags  # whether that arm meets the goal

    goal = "a question"
    columns = ("samples", "answer", "decided", "correct", "wrong")

    @property
    def wrong(self) -> Flags:
        """The runs that decided and were mistaken. The guarantee is about these."""
        return self.decided & ~self.correct

    def table(self) -> dict[str, Any]:
        if self.answer.ndim == 1:
            return super().table()
        return super().table() | {"answer": [np.flatnonzero(flags).tolist() for flags in self.answer]}

    def figures(self) -> dict[str, Any]:
        return super().figures() | {"undecided": 1 - self.decided.mean(), "wrong": self.wrong.mean()}


@dataclass(frozen=True, eq=False)
class Earnings(Runs):
    rounds: Ints  # where the curves have their points
    curves: Floats  # for each run, a row of the regret so far
    discount: float | None

    goal = "Earn"
    columns = ("regret",)

    @property
    def regret(self) -> Floats:
        """The sum of the chosen arms' shortfalls from the best mean of their moment, discounted if the goal is."""
        return self.curves[:, -1]


def standard_error(values: Any) -> Any:
    """Of the mean over runs, which are the rows; NaN for a single run."""
    return values.std(axis=0, ddof=1) / math.sqrt(len(values)) if len(values) > 1 else values[0] * math.nan
