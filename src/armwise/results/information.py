"""What each arm is expected to cost and to teach."""

import html
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from armwise.numerics.state import Floats
from armwise.results.wording import counted, label

if TYPE_CHECKING:
    import pandas as pd

_SHOWN = 12


@dataclass(frozen=True, eq=False, repr=False)
class Information:
    """The posterior's view of the next decision. It rests on the model and its prior, and is no guarantee.

    Attributes:
        ratio: The least (expected regret)² / (gain) of any mixture of arms.
        variance: Whether gains are variances, in squared units of reward, rather than mutual information in nats.
    """

    ratio: float
    variance: bool
    _arms: list[Any]
    _columns: dict[str, Floats]

    def table(self) -> "pd.DataFrame":
        """A row for each arm, least regret first: `regret` in units of reward, `gain` and `chance_best`."""
        import pandas as pd

        index = pd.Index(self._arms, name="arm", tupleize_cols=False)
        return pd.DataFrame(self._columns, index=index).sort_values("regret", kind="stable")

    def __repr__(self) -> str:
        return "\n".join([self._headline(), "", self._cells().to_string(), *self._rest()])

    def _repr_html_(self) -> str:
        headline, *rest = (f"<p>{html.escape(text)}</p>" for text in (self._headline(), *self._rest()))
        return "".join([headline, self._cells().to_html(), *rest])

    def _headline(self) -> str:
        return f"The information ratio is {self.ratio:.3g}."

    def _cells(self) -> "pd.DataFrame":
        import pandas as pd

        table = self.table().head(_SHOWN)
        cells = {
            "expected regret": [f"{regret:#.3g}".rstrip(".") for regret in table["regret"]],
            f"gain ({'variance' if self.variance else 'nats'})": [f"{gain:.2e}" for gain in table["gain"]],
            "chance of best": [f"{chance:.1%}" for chance in table["chance_best"]],
        }
        return pd.DataFrame(cells, index=list(map(label, table.index))).rename_axis(columns="arm")

    def _rest(self) -> list[str]:
        hidden = len(self._arms) - _SHOWN
        return [f"... and {counted(hidden, 'more arm')}."] if hidden > 0 else []
