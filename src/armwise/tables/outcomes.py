"""An A/B/n export, reduced to sums for each segment, period and arm."""

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from armwise.models.cells import Cells
from armwise.models.model import Model
from armwise.numerics.state import Floats

HOUR, DAY = 3600, 86_400
NO_NAME = "(no name)"


@dataclass(frozen=True)
class Columns:
    """The user's names for the columns, and what to do with odd rows."""

    arm: str | None = None
    reward: str | None = None
    guardrails: tuple[str, ...] = ()
    count: str | None = None
    variance: str | None = None
    squares: str | None = None
    unit: str | None = None
    time: str | None = None
    probability: str | None = None
    by: str | None = None
    missing: Any = None  # a number, "drop", or None to refuse
    repeats: str | None = None  # how a unit's rows become one reward
    each_value: bool = False  # the question needs more than sums


class Outlier(NamedTuple):
    arm: str
    value: float
    following: float  # the arm's next most extreme value
    place: str


@dataclass(frozen=True, eq=False)
class Metric:
    name: str
    model: Model
    cells: Cells
    outliers: tuple[Outlier, ...] = ()
    values: tuple[Floats, ...] = ()  # each arm's, sorted, if they were asked for


@dataclass(frozen=True)
class Units:
    column: str
    repeated: int = 0  # units with more than one row, in one arm
    crossed: int = 0  # units in more than one arm, which are left out
    rule: str = "mean"


@dataclass(frozen=True, eq=False)
class Outcomes:
    arms: list[str]
    metrics: list[Metric]  # the reward, then the guardrails
    times: Floats | None = None  # when each period, an hour, begins
    clocked: bool = False  # the times have a time of day, so the newest period may be partial
    chances: Floats | None = None  # the least and the greatest probability in each cell, or NaN
    totals: bool = False  # each row sums many units
    units: Units | None = None
    likely_count: str | None = None  # a column that suggests totals, in rows that were read as units
    notes: tuple[str, ...] = ()
    segments: dict[str, "Outcomes"] = field(default_factory=dict)

    @property
    def counts(self) -> Floats:
        return self.metrics[0].cells.counts

    def enlarged(self, factor: float) -> "Outcomes":
        return replace(self, metrics=[replace(metric, cells=metric.cells.times(factor)) for metric in self.metrics])

    def with_arms(self, more: list[str]) -> "Outcomes":
        """With arms that were planned and have no rows."""

        def widened(values: Floats | None, fill: float = 0.0) -> Any:
            return None if values is None else np.pad(values, [(0, 0), (0, 0), (0, len(more))], constant_values=fill)

        metrics = [
            replace(metric, cells=replace(cells, sums=widened(cells.sums), weighted=widened(cells.weighted)))
            for metric in self.metrics
            for cells in [metric.cells]
        ]
        segments = {name: segment.with_arms(more) for name, segment in self.segments.items()}
        chances = widened(self.chances, np.nan)
        return replace(self, arms=self.arms + more, metrics=metrics, chances=chances, segments=segments)
