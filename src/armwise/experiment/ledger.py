"""The recent end of the log, in columns that compiled code writes."""

from typing import NamedTuple

import numpy as np

from armwise.numerics.parts import part
from armwise.numerics.state import Floats, Ints, integers


@part
class Ledger(NamedTuple):
    """A row for each id. It is a ring whose size is a power of two, and it holds at least the ids not yet folded."""

    arm: Ints  # by slot
    tag: Ints
    probability: Floats
    time: Floats
    reward: Floats
    told: Floats  # when it was settled
    heard: Ints  # how many ids had been settled when this one was handed out
    arrival: Ints  # the ids in the order that they were settled

    def row(self, id: int) -> int:
        return id & (len(self.arm) - 1)


def new_ledger(rows: int) -> Ledger:
    size = 1 << (rows - 1).bit_length()
    arm, tag, heard, arrival = integers((4, size))
    probability, time, reward, told = np.zeros((4, size))
    return Ledger(arm, tag, probability, time, reward, told, heard, arrival)


def grown(ledger: Ledger, rows: int, asked: int, heard: int) -> Ledger:
    """A copy with room for `rows`, of a ledger that has reached these counts."""
    larger, size = new_ledger(rows), len(ledger.arm)
    for name, old, new in zip(Ledger._fields, ledger, larger, strict=True):
        end = heard if name == "arrival" else asked
        if end <= size:
            new[:end] = old[:end]
        else:
            kept = np.arange(end - size, end)
            new[kept & (len(new) - 1)] = old[kept & (size - 1)]
    return larger
