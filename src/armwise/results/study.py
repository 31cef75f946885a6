"""What a simulation found."""

import csv
import json
import os
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from armwise.errors import ArmwiseError, real_number
from armwise.results.cells import as_text_cell
from armwise.results.oful_bounds import OFULBounds
from armwise.results.runs import Earnings, Runs, standard_error
from armwise.results.sparse_bounds import SparseBounds

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

File = str | os.PathLike[str]


class UnknownLabelError(ArmwiseError, KeyError):
    __str__ = Exception.__str__  # a KeyError would quote its message


class Theory(NamedTuple):
    """What is known of regret after t rounds. Each is None where its assumptions do not hold."""

    lai_robbins: float | None = None  # in the long run, no consistent policy stays below this · ln t
    information: float | None = None  # the mean for Thompson sampling and IDS is at most √(this · t)
    oful: OFULBounds | None = None  # hold with chance 1 − δ
    sparse: SparseBounds | None = None  # for IDS if its prior were the problem's

    def lines(self, rounds: Any) -> dict[str, Any]:
        lines = {"lai_robbins": self.lai_robbins * np.log(rounds)} if self.lai_robbins else {}
        lines |= self.oful.lines(rounds) if self.oful else {}
        lines |= self.sparse.lines(rounds) if self.sparse else {}
        return lines | ({"information_bound": np.sqrt(self.information * rounds)} if self.information else {})


class Study(Mapping[str, Runs]):
    """Each policy's runs, by label."""

    def __init__(self, runs: Mapping[str, Runs], theory: Theory) -> None:
        self._runs, self.theory = dict(runs), theory
        self.earns = all(isinstance(one, Earnings) for one in runs.values())

    def __getitem__(self, label: str) -> Runs:
        if label not in self._runs:
            raise UnknownLabelError(f"There is no policy {label!r:.80}. The labels are {', '.join(map(repr, self))}.")
        return self._runs[label]

    def __iter__(self) -> Iterator[str]:
        return iter(self._runs)

    def __len__(self) -> int:
        return len(self._runs)

    def summary(self, baseline: str | None = None) -> "pd.DataFrame":
        """A row for each policy, on its regret or its samples. Undecided runs count with the samples that they took.

        `difference` is from the `baseline`, by default the first policy. It is taken run by run, since policies meet
        the same luck, so its standard error is often far below those of the means.
        """
        import pandas as pd

        if baseline is not None and baseline not in list(self):
            raise ArmwiseError(f"baseline is {baseline!r}, but the labels are {', '.join(map(repr, self))}.")
        base = self[next(iter(self)) if baseline is None else baseline].cost
        rows = [runs.figures() for runs in self.values()]
        for row, runs in zip(rows, self.values() if len(self) > 1 else (), strict=False):
            row |= {"difference": (runs.cost - base).mean(), "difference_error": standard_error(runs.cost - base)}
        return pd.DataFrame(rows, index=pd.Index(list(self), name="policy", tupleize_cols=False))

    def curves(self, quantiles: Sequence[float] = (0.1, 0.5, 0.9)) -> "pd.DataFrame":
        """Regret so far, with a row for each policy at each of up to 80 rounds, and the lines of `theory`."""
        if not self.earns:
            raise ArmwiseError("Regret curves are for the goal Earn, and this study is of a question. Use summary().")
        listed = quantiles if np.iterable(quantiles) else [quantiles]
        levels = [real_number("A quantile", level, least=0, most=1) for level in listed]
        names = ["median" if level == 0.5 else f"{100 * level:g}%" for level in levels]
        return self._stacked(
            {"round": runs.rounds, "regret": runs.curves.mean(axis=0), "standard_error": standard_error(runs.curves)}
            | dict(zip(names, np.quantile(runs.curves, levels, axis=0), strict=True))
            | self.theory.lines(runs.rounds)
            for runs in self.values()
        )

    def table(self) -> "pd.DataFrame":
        """A row for each run of each policy. Runs with the same number met the same luck."""
        return self._stacked({"run": np.arange(len(runs.cost))} | runs.table() for runs in self.values())

    def to_csv(self, path: File, rows: str = "summary") -> None:
        """Write the "summary", the "curves" or the "runs". A label that looks like a formula gets an apostrophe."""
        tables = {"summary": lambda: self.summary().reset_index(), "curves": self.curves, "runs": self.table}
        if rows not in list(tables):
            raise ArmwiseError(f"rows must be one of {', '.join(map(repr, tables))}, not {rows!r}.")
        table: Any = tables[rows]()
        table["policy"] = [as_text_cell(str(label)) for label in table["policy"]]
        try:  # Excel needs the byte-order mark to read UTF-8
            table.to_csv(path, index=False, quoting=csv.QUOTE_NONNUMERIC, encoding="utf-8-sig", errors="replace")
        except OSError as error:
            raise ArmwiseError(f"Cannot write {path}: {error.strerror or error}. Choose another place.") from None

    def to_dict(self) -> dict[str, Any]:
        """The summary, for JSON."""
        rows = json.loads(self.summary().to_json(orient="records", double_precision=15))
        summary = [{"policy": str(label)} | row for label, row in zip(self, rows, strict=True)]
        return {"summary": summary} | ({"theory": self.theory._asdict()} if self.earns else {})

    def plot(
        self, path: File | None = None, *, ax: "Axes | None" = None, band: str = "error", log: bool = False
    ) -> "Axes":
        """Draw regret curves or, for a question, the share of runs decided by each number of samples.

        Args:
            path: Save the figure here, in the format of its suffix.
            ax: Draw on these Matplotlib axes.
            band: Round a regret curve: "error" for the mean's 95% interval, or "quantiles" for 10% to 90% of runs.
            log: Put rounds or samples on a logarithmic axis.
        """
        from armwise.results.study_plot import plot_study

        return plot_study(self, path, ax, band, log)

    def _stacked(self, columns: Iterator[dict[str, Any]]) -> "pd.DataFrame":
        import pandas as pd

        frames = [pd.DataFrame(one) for one in columns]
        for label, frame in zip(self, frames, strict=True):
            frame.insert(0, "policy", [label] * len(frame))
        return pd.concat(frames, ignore_index=True)

    def __repr__(self) -> str:
        return self.summary().to_string(float_format=_rounded)

    def _repr_html_(self) -> str:
        return self.summary().to_html(float_format=_rounded)


def _rounded(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"
