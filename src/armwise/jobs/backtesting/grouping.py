"""Work that is the same for many rows is done once for each group of them."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from armwise.numerics.state import Floats, Ints


def groups(*columns: Any) -> tuple[Ints, Ints]:
    """A number for each row, which equal rows share, in order of appearance; and the first row with each number.

    An array of integers must be a numbering already: from 0, and far below 2³¹.
    """
    group, size = np.zeros(len(columns[0]), np.int64), 1
    for column in columns:
        coded = isinstance(column, np.ndarray) and column.dtype == np.int64
        codes = column if coded else pd.factorize(column)[0] + 1
        if size * (kinds := int(codes.max(initial=0)) + 1) >= 2**62:
            group, size = pd.factorize(group)[0], len(group)
        group, size = group * kinds + codes if size > 1 else codes, size * kinds
    group, keys = pd.factorize(group)
    return group, np.searchsorted(np.maximum.accumulate(group), np.arange(len(keys)))


class Shares(NamedTuple):
    """Each group's shares of the arms that it uses, which are in order from its start up to the next group's."""

    starts: Ints
    arms: Ints
    values: Floats

    def of(self, chosen: Ints) -> tuple[Ints, Ints]:
        """The entries of the `chosen` groups, and the place in `chosen` that each belongs to."""
        sizes = np.diff(self.starts)[chosen]
        owners = np.repeat(np.arange(len(chosen)), sizes)
        return np.arange(len(owners)) + (self.starts[chosen] - np.cumsum(sizes) + sizes)[owners], owners
