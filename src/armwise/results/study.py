"""What a simulation found."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from armwise.numerics.state import Flags, Floats, Ints

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False)
class Runs:
    """One policy's runs, with a value for each."""

    samples: Ints  # asks until the verdict, or until the budget or the examples ran out
    answer: Ints  # the arm named, or the best guess
    decided: Flags
    correct: Flags  # whether that arm meets the goal
    curves: Floats  # for Earn, a row of the regret so far

    @property
    def regret(self) -> Floats:
        return self.curves[:, -1]

    @property
    def wrong(self) -> Flags:
        """The runs that decided and were mistaken. The guarantee is about these."""
        return self.decided & ~self.correct


class Study(Mapping[str, Runs]):
    """Each policy's runs, by label."""

    def __init__(self, runs: Mapping[str, Runs]) -> None:
        self._runs = dict(runs)

    def __getitem__(self, label: str) -> Runs:
        return self._runs[label]

    def __iter__(self) -> Iterator[str]:
        return iter(self._runs)

    def __len__(self) -> int:
        return len(self._runs)

    def summary(self) -> "pd.DataFrame":
        """A row for each policy. Undecided runs count with the samples that they took."""
        import pandas as pd

        return pd.DataFrame([_row(runs) for runs in self.values()], index=pd.Index(list(self), name="policy"))

    def __repr__(self) -> str:
        return self.summary().to_string(float_format="{:,.6g}".format)

    def _repr_html_(self) -> str:
        return self.summary().to_html(float_format="{:,.6g}".format)


def _row(runs: Runs) -> dict[str, Any]:
    count = len(runs.samples)
    return {
        "runs": count,
        "samples": runs.samples.mean(),
        "standard_error": runs.samples.std(ddof=1) / math.sqrt(count) if count > 1 else math.nan,
        "median": np.median(runs.samples),
        "90%": np.quantile(runs.samples, 0.9),
        "undecided": 1 - runs.decided.mean(),
        "wrong": runs.wrong.mean(),
    }
