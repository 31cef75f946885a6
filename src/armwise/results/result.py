"""A verdict, or the state of a question that is still open."""

import html
import math
import os
import textwrap
from dataclasses import dataclass, field, fields
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from armwise.results.grids import aligned, html_table
from armwise.results.pages.ranking import Ranking
from armwise.results.trend import Trend
from armwise.results.wording import LONGEST, counted, escaped, percent, written

if TYPE_CHECKING:
    import pandas as pd

_SHOWN = 12  # arms in the printed table
_WIDTH = 100
_SPELLED = 6  # shortened names that are then given in full
_LONGEST_SPELLED = 4000  # characters
_WHY = {
    "budget": " (the budget ran out)",
    "examples": " (the examples ran out)",
    "interrupted": " (interrupted)",
    "final": " (the test is over)",
    "failed": " (an evaluation failed)",
}


Block = str | list[list[str]]  # a paragraph, or a table with its header


class Past(Protocol):
    @property
    def names(self) -> Any:
        """Of every arm that there has been."""

    def frame(self, times: bool = False) -> "pd.DataFrame": ...


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """What an experiment has shown. Later rewards do not change it.

    Attributes:
        answer: The answer, or the best guess so far. None before any evidence.
        decided: True only once the guarantee holds. A best guess carries no promise.
        contenders: The arms not yet ruled out, best first.
        samples: Rewards received.
        guarantee: The claim, and what it assumes.
        shortfall: How far behind the best arm the answer could still be, under the same guarantee.
        notes: Anything else that the reader should know.
        stopped: Why it ended: "decided", "examples", "horizon", "budget", "interrupted" or "failed". Otherwise None.
        spent: From `find`, the calls made or their cost.
        failures: From `find`, the calls that gave no usable reward.
        inclusion: Under `SparseLinear`, each feature's chance of mattering, likeliest first.
    """

    answer: Any
    decided: bool
    contenders: list[Any]
    samples: int
    guarantee: str
    shortfall: float
    notes: tuple[str, ...]
    stopped: str | None
    spent: float | None = None
    failures: int = 0
    inclusion: dict[Any, float] | None = None
    _ranking: Ranking = field(kw_only=True)
    _history: Past = field(kw_only=True)
    _trend: Trend = field(kw_only=True)

    def table(self) -> "pd.DataFrame":
        """A row for each arm, best first: samples, estimate, an interval from low to high, and state.

        The intervals hold for all arms at once and at all times with chance 1 − δ, if the means are steady. They are
        a separate statement from the verdict, which compares arms directly and often comes while they overlap.
        """
        import pandas as pd

        columns, heading = self._ranking.columns(), self._ranking.heading
        if levels := self._ranking.levels(names := columns.pop("arm")):
            return pd.DataFrame(columns, index=pd.MultiIndex.from_arrays(list(levels.values()), names=list(levels)))
        return pd.DataFrame(columns, index=pd.Index(list(names), name=heading, tupleize_cols=False))

    def history(self, *, times: bool = False) -> "pd.DataFrame":
        """A row for each decision. A split has one for each arm, with its count and its total as the reward."""
        return self._history.frame(times)

    def to_dict(self) -> dict[str, Any]:
        """The fields and the table as values that JSON can hold. A number that is missing or infinite is None."""
        table = self._ranking.columns()
        columns = {name: values.tolist() for name, values in table.items()} | self._ranking.levels(table["arm"])
        rows = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
        public = {item.name: getattr(self, item.name) for item in fields(self) if not item.name.startswith("_")}
        if self.inclusion is None:
            del public["inclusion"]
        return {name: plain(value) for name, value in (public | {"table": rows}).items()}

    def to_html(self, *, title: str | None = None) -> str:
        """The report, as one page that needs no network and no JavaScript. `title` names the experiment on it."""
        from armwise.results.pages import report

        return report.page(self, title)

    def save(self, path: str | os.PathLike[str], *, title: str | None = None) -> None:
        """Write the report to an .html file, replacing any that is there."""
        from armwise.results.pages import report

        report.save(self, path, title)

    def __repr__(self) -> str:
        blocks = (textwrap.fill(part, _WIDTH) if isinstance(part, str) else aligned(part) for part in self._blocks())
        notes = (textwrap.fill(note, _WIDTH) for note in self.notes)
        return self._headline() + "\n" + "\n\n".join([*blocks, *notes])

    def _repr_html_(self) -> str:
        blocks = (
            f"<p>{html.escape(part)}</p>" if isinstance(part, str) else html_table(part)
            for part in [*self._blocks(), *self.notes]
        )
        return f"<p><b>{html.escape(self._headline())}</b></p>{''.join(blocks)}"

    def _blocks(self) -> list[Block]:
        return [self.guarantee, self._cells(), *self._rest(), *self._in_full()]

    def _headline(self) -> str:
        after, setup = f"after {counted(self.samples, 'sample')}", self._ranking.setup
        if self.decided:
            return f"Decided {after}: {setup.question.headline(self._ranking.in_words())}."
        guess = f" The best guess is {self._ranking.in_words() or 'no arm'}." if self._ranking.has_data else ""
        if self._ranking.setup.earns:
            return f"{'Reached the horizon' if self.stopped else 'Earning and learning'}, {after}.{guess}"
        return f"Undecided {after}{_WHY.get(self.stopped or '', '')}.{guess}"

    def _cells(self) -> list[list[str]]:
        columns = self._ranking.columns(_SHOWN)
        shown = [float(value) for value in columns["estimate"] if math.isfinite(value)] or [0.0]
        spread, size = max(shown) - min(shown), max(map(abs, shown))
        digits = min(max(2 - math.floor(math.log10(spread or size or 1.0)), 0), 20)
        style = f",.{digits}f" if size < 1e15 and digits < 10 else ".6g"
        level = percent(1 - self._ranking.setup.goal.delta)
        ends = "interval" if level == "100%" else f"{level} interval"
        rows = [[self._ranking.heading, "samples", "estimate", ends, "state"]]
        for arm, samples, estimate, low, high, state in zip(*columns.values(), strict=True):
            name = self._ranking.labels.label(arm)
            interval = f"{low:{style}} to {high:{style}}" if math.isfinite(high - low) else "-"
            rows.append([name, f"{samples:,}", "-" if math.isnan(estimate) else f"{estimate:{style}}", interval, state])
        return rows

    def _in_full(self) -> list[str]:
        """The answer, where its short form is not enough to look it up, or the user has no list to look in."""
        ranking, found = self._ranking, []
        role = f"a {'chosen' if self.decided else 'leading'} {ranking.heading}"
        for arm in ranking.named[:_SPELLED] if ranking.has_data and ranking.heading in ("arm", "candidate") else ():
            if ranking.labels.numbered(arm) or (ranking.setup.scene.pooled and len(written(arm)) > LONGEST):
                text = escaped(repr(arm))
                found.append(f"In full, {role} is {text[:_LONGEST_SPELLED]}{'...' * (len(text) > _LONGEST_SPELLED)}")
        return found

    def _rest(self) -> list[str]:
        hidden = self._ranking.setup.arms - _SHOWN
        if hidden <= 0:
            return []
        if self._ranking.heading != "arm":
            return [f"... and {counted(hidden, f'more {self._ranking.heading}')}."]
        if not self._ranking.setup.goal.single:
            return [f"... and {counted(hidden, 'more arm')}."]
        contending = max(len(self.contenders) - _SHOWN, 0)
        state = f"{contending:,} of them contenders" if contending else "all ruled out"
        return [f"... and {counted(hidden, 'more arm')}, {state}."]


def plain(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        value = value.tolist()
    if isinstance(value, dict):
        return {key if isinstance(key, str | int) else str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return value if value is None or isinstance(value, str | int) else str(value)
