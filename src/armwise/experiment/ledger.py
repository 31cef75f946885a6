"""The log of decisions and rewards, in columns that compiled code writes."""

import math
from typing import NamedTuple

import numpy as np

from armwise.numerics.parts import part
from armwise.numerics.state import Floats, Ints, integers

SPLIT = -1  # in place of an arm: the id belongs to a split, whose totals are kept apart
CANCELLED = -math.inf  # in place of a reward, which is NaN until it comes


@part
class Ledger(NamedTuple):
    """A row for each id. It is a ring whose size is a power of two, so a simulation keeps only the unsettled rows."""

    arm: Ints
    tag: Ints
    probability: Floats
    reward: Floats
    heard: Ints  # how many ids had been settled when this one was handed out
    arrival: Ints  # the ids in the order that they were settled

    def row(self, id: int) -> int:
        return id & (len(self.arm) - 1)


def new_ledger(rows: int) -> Ledger:
    size = 1 << (rows - 1).bit_length()
    return Ledger(integers(size), integers(size), np.zeros(size), np.zeros(size), integers(size), integers(size))


def grown(ledger: Ledger, rows: int) -> Ledger:
    """A copy with room for `rows`, of a ledger that has not wrapped round."""
    larger = new_ledger(rows)
    for old, new in zip(ledger, larger, strict=True):
        new[: len(old)] = old
    return larger
