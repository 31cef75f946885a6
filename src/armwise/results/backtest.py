"""A backtest: what another policy would have earned."""

import math
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from armwise.errors import ArmwiseError
from armwise.results import backtest_text
from armwise.results.cells import as_text_cell
from armwise.results.result import plain

if TYPE_CHECKING:
    import pandas as pd


class Estimate(NamedTuple):
    """The policy's mean reward, and that less the log's, each with its interval. They are NaN if withheld."""

    value: float = math.nan
    low: float = math.nan
    high: float = math.nan
    difference: float = math.nan
    difference_low: float = math.nan
    difference_high: float = math.nan
    effective_size: float = 0.0


@dataclass(frozen=True, eq=False, repr=False)
class Backtest:
    """Read `verdict` and `estimate` first.

    Attributes:
        policy: What was judged, in words.
        recommended: The key of the estimate to read first. It never depends on the rewards.
        estimates: By method: "self_normalised", "doubly_robust", "inverse_propensity" and "replay".
        logged: The log's own mean reward.
        guaranteed: A wider interval for the policy's mean that holds at any size of log, if rewards are bounded.
        withheld: Why the log supports no number. It is empty if it does.
        rows: Rewards used.
        left_out: The other rows, counted by reason.
        effective_size: (Σ weight)² / Σ weight², or the rounds of a replay.
        mean_weight: A weight is the policy's chance of the logged arm over the logged chance. It should average 1.
        in_sample: The policy is an experiment that learned from this log, so its numbers flatter it.
    """

    policy: str
    recommended: str
    estimates: dict[str, Estimate]
    logged: float
    guaranteed: tuple[float, float] | None
    withheld: tuple[str, ...]
    rows: int
    left_out: dict[str, int]
    effective_size: float
    mean_weight: float
    largest_weight: float
    in_sample: bool
    minimize: bool
    delta: float
    notes: tuple[str, ...]
    assumptions: tuple[str, ...]
    _arms: dict[str, Any] = field(kw_only=True)
    _rates: bool = field(kw_only=True)

    @property
    def estimate(self) -> Estimate:
        return self.estimates[self.recommended]

    @property
    def verdict(self) -> Literal["better", "worse", "unclear", "withheld"]:
        """How the policy compares with the one that made the log."""
        if self.withheld:
            return "withheld"
        noise = 1e-9 * abs(self.logged)
        higher, lower = self.estimate.difference_low > noise, self.estimate.difference_high < -noise
        better, worse = (lower, higher) if self.minimize else (higher, lower)
        return "better" if better and not self.in_sample else "worse" if worse else "unclear"

    def table(self) -> "pd.DataFrame":
        """A row for each method, the recommended one first."""
        import pandas as pd

        return pd.DataFrame(list(self.estimates.values()), index=pd.Index(list(self.estimates), name="method"))

    def arms(self) -> "pd.DataFrame":
        """A row for each arm: its rows, its share of the log and of the policy's traffic, and its logged average."""
        import pandas as pd

        return pd.DataFrame(self._arms).set_index("arm")

    def to_dict(self) -> dict[str, Any]:
        """The fields as values that JSON can hold. A number that is withheld is None."""
        public = {name: value for name, value in vars(self).items() if not name.startswith("_")}
        estimates = {name: estimate._asdict() for name, estimate in self.estimates.items()}
        first = {"verdict": self.verdict, "estimate": self.estimate._asdict()}
        arms = self.arms().reset_index().to_dict("records")
        return dict(plain(first | public | {"estimates": estimates, "arms": arms}))

    def to_html(self, title: str | None = None) -> str:
        """A page that stands alone."""
        from armwise.results.pages.backtest import page

        return page(self, title)

    def to_csv(self) -> str:
        """The table of estimates, then a row for each arm. A name that looks like a formula gets an apostrophe."""
        import pandas as pd

        about: dict[str, Any] = {"policy": self.policy, "verdict": self.verdict, "logged": self.logged}
        about["notes"] = " ".join([*self.withheld, *self.notes])
        frame = pd.concat([self.table().reset_index().assign(**about), self.arms().reset_index()])
        return frame.map(as_text_cell).to_csv(index=False, lineterminator="\r\n")

    def save(self, path: str | os.PathLike[str], title: str | None = None) -> None:
        """Write the page to an .html file, or the tables to a .csv file."""
        from armwise.results.pages.rendering import write

        suffix = Path(path).suffix.lower() if isinstance(path, str | os.PathLike) else ""
        if suffix not in (".html", ".htm", ".csv"):
            raise ArmwiseError(f"A backtest is saved to a file that ends in .html or .csv, unlike {str(path)!r}.")
        if suffix == ".csv" and title is not None:
            raise ArmwiseError("A CSV file has no title. Leave it out.")
        write(path, self.to_csv() if suffix == ".csv" else self.to_html(title))

    def __repr__(self) -> str:
        return backtest_text.text(self)

    def _repr_html_(self) -> str:
        return backtest_text.html(self)
