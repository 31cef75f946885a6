"""A plan: the best shares, the lower bound, and a forecast."""

import math
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from armwise.goals.question import Question
from armwise.numerics.state import Floats
from armwise.results import plan_text
from armwise.results.result import plain

if TYPE_CHECKING:
    import pandas as pd


class Span(NamedTuple):
    """Half of all runs end within `median`, and nine in ten within `p90`."""

    median: float
    p90: float


class Forecast(NamedTuple):
    samples: Floats  # of each run
    method: str
    runs: int = 0  # that were really made, if `samples` are of a walk that was fitted to them


@dataclass(frozen=True, eq=False)
class Workings:
    """What a plan's text and table need besides its public fields."""

    question: Question
    names: Sequence[Hashable]
    chosen: list[Any]
    values: Floats
    shares: Floats
    sharp: bool  # the lower bound is for these very rewards
    simulate: Callable[[], Forecast]

    @cached_property
    def forecast(self) -> Forecast:
        return self.simulate()


@dataclass(frozen=True, eq=False, repr=False)
class Plan:
    """What a question costs. For an experiment, `samples` and `days` are what is left; the rest is at its estimates.

    Attributes:
        weights: Each arm's best share of the samples: by name if the arms have names, and otherwise an array.
        characteristic_time: T*, the samples for each unit of ln(1/δ) at those shares. It is infinite in a tie.
        lower_bound: T* kl(δ, 1 − δ). No method that is wrong at most δ of the time averages fewer samples.
        gap: It is proven that `characteristic_time` is within this share of the best that any weights reach.
        fixed_size: Samples in all for a classical test with an even split and one look, at this `power`.
        power: That test's chance of passing its closest comparison.
        per_day: Samples a day, if that was given.
        so_far: An experiment's samples until now. Otherwise None.
        notes: Anything else that the reader should know.
    """

    weights: Any
    characteristic_time: float
    lower_bound: float
    gap: float
    fixed_size: float
    power: float
    per_day: float | None
    so_far: int | None
    notes: tuple[str, ...]
    _workings: Workings = field(kw_only=True)

    @property
    def samples(self) -> Span:
        """What armwise will need. It is simulated when first read."""
        samples = self._workings.forecast.samples
        return Span(*np.ceil(np.quantile(samples, [0.5, 0.9], method="inverted_cdf")).tolist())

    @property
    def days(self) -> Span | None:
        """The same at `per_day`, if that was given. From the start, it is at least the goal's `min_duration`."""
        if self.per_day is None:
            return None
        least = (self._workings.question.min_duration or 0.0) / 86_400 if self.so_far is None else 0.0
        return Span(*(max(samples / self.per_day, least) for samples in self.samples))

    @property
    def method(self) -> str:
        """How `samples` was found, in a sentence."""
        return plan_text.method(self._workings.forecast, self.samples.p90 == math.inf)

    def table(self) -> "pd.DataFrame":
        """A row for each arm: the value that the question ranks it by, which is usually its mean, and its share."""
        import pandas as pd

        index = pd.Index(list(self._workings.names), name="arm", tupleize_cols=False)
        return pd.DataFrame({"value": self._workings.values, "share": self._workings.shares}, index=index)

    def to_dict(self) -> dict[str, Any]:
        """The fields as values that JSON can hold. A number that is infinite is None."""
        public = {name: value for name, value in vars(self).items() if not name.startswith("_")}
        named = isinstance(self.weights, dict)
        weights = {str(name): share for name, share in self.weights.items()} if named else self.weights.tolist()
        forecast = {"samples": self.samples._asdict(), "days": self.days and self.days._asdict(), "method": self.method}
        return {name: plain(value) for name, value in (public | {"weights": weights} | forecast).items()}

    def __repr__(self) -> str:
        return plan_text.text(self, self._workings)

    def _repr_html_(self) -> str:
        return plan_text.html(self, self._workings)
