"""Work that is the same for many rows is done once for each group of them."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from armwise.numerics.state import Floats, Ints

_SAMPLED = 2_000


def groups(*columns: Any) -> tuple[Ints, Ints]:
    """A number for each row, which equal rows share, in order of appearance; and the first row with each number.

    An array of integers must be a numbering already: from 0, and far below 2³¹.
    """
    group, size = np.zeros(len(columns[0]), np.int64), 1
    for column in columns:
        coded = isinstance(column, np.ndarray) and column.dtype in (np.int64, bool)
        codes = column if coded else pd.factorize(column)[0] + 1
        if size * (kinds := int(codes.max(initial=0)) + 1) >= 2**62:
            group, size = pd.factorize(group)[0], len(group)
        group, size = group * kinds + codes if kinds > 1 else group, size * kinds
    group, keys = pd.factorize(group)
    return group, np.searchsorted(np.maximum.accumulate(group), np.arange(len(keys)))


class Alike(NamedTuple):
    """One row of each group, and the group's size."""

    first: Ints
    copies: Ints


def alike(*columns: Any) -> Alike | None:
    """None if the first rows differ so much that grouping would not pay."""
    if 4 * len(groups(*(column[:_SAMPLED] for column in columns))[1]) > _SAMPLED:
        return None
    group, first = groups(*columns)
    return Alike(first, np.bincount(group))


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
