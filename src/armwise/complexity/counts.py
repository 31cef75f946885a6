"""What the searches take and give."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from armwise.errors import ArmwiseError, real_number
from armwise.models.finite.hypotheses import Hypotheses
from armwise.models.model import LARGEST_REWARD
from armwise.numerics.state import Floats

ROUNDING = 1e-9  # of the largest difference: closer numbers are equal, as 0.3 − 0.2 and 0.2 − 0.1 should be

_WORK = 1e8  # array cells that one unit of effort may visit
_STEP = 3000  # the cells that NumPy could visit in the time that Python takes over a step


@dataclass(frozen=True)
class Count:
    """A whole number from `lower` to `upper`.

    `witness` is an eluding sequence of `lower` actions, or a cover by `upper` hypotheses.
    """

    lower: int
    upper: int
    witness: tuple[Hashable, ...]

    @property
    def exact(self) -> bool:
        return self.lower == self.upper

    def __str__(self) -> str:
        return f"exactly {self.lower:,}" if self.exact else f"between {self.lower:,} and {self.upper:,} (not exact)"


class Budget:
    """Counts work and not seconds, so that a search gives the same answer on any machine."""

    def __init__(self, effort: float) -> None:
        self.left = _WORK * effort

    def spend(self, cells: int) -> bool:
        """Whether a step over so many cells can be afforded."""
        self.left -= cells + _STEP
        return self.left >= 0


class Table(NamedTuple):
    means: Floats  # no two rows are the same
    hypotheses: Sequence[Hashable]
    actions: Sequence[Hashable]


def checked_effort(effort: object) -> float:
    return real_number("effort", effort, above=0, most=100)


def read_table(functions: Any) -> Table:
    """A model's means, or a matrix whose rows and columns are named by their numbers."""
    if isinstance(functions, Hypotheses):
        table = Table(functions.likelihood.means, functions.names, functions.actions)
    else:
        means = _matrix(functions)
        table = Table(means, range(len(means)), range(means.shape[1]))
    rows = np.sort(np.unique(table.means, axis=0, return_index=True)[1])
    return Table(table.means[rows], [table.hypotheses[row] for row in rows], table.actions)


def _matrix(functions: Any) -> Floats:
    try:
        means = np.asarray(functions)
    except ValueError:  # ragged
        means = np.empty(0)
    if means.ndim != 2 or not means.size or means.dtype.kind not in "biuf" or not (abs(means) < LARGEST_REWARD).all():
        raise ArmwiseError(
            "Give an aw.Hypotheses, or a matrix of finite means with a row for each hypothesis and a column for each "
            f"action, not {functions!r:.200}."
        )
    return means.astype(float)
