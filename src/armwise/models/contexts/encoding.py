"""Turn a context, which is one number for each field, into the columns of a regression.

Columns are handed out as rewards are heard, so they depend on the log alone, and not on how much room there is. They
are never rescaled: their means and sizes shape the prior, which gives the same fit as standardising all the data anew.
"""

import math
from typing import NamedTuple

import numpy as np

from armwise.numerics.factor import fill
from armwise.numerics.parts import inlined, kernel, part
from armwise.numerics.state import Flags, Floats, Ints, integers, scalars

MOST_CATEGORIES = 100  # of a field. Code 0 stands for all the others
REACH = 3.0  # a number is held within this many ranges of those seen, so that one slip does not flatten the rest
_SETTLED = 30  # values of a field before its range is trusted while learning
VALUE, TURNED = 0, 1  # a numeric field's columns: its value, and whether it has gone missing or appeared
_TINY = 1e-60  # numbers this close are the same


class Tally:
    used: int  # columns, of which the first is the intercept
    rows: float
    stretched: bool  # a column is new, or its range has doubled, since `measure`


@part
class Encoder(NamedTuple):
    tally: Tally
    categorical: Flags  # of each field
    column: Ints  # of each field and code; 0 if there is none yet
    seen: Floats  # values of each numeric field
    founding: Flags  # it was in the first context
    origin: Floats  # its first value, from which the others are measured
    mean: Floats  # of each column
    squares: Floats
    low: Floats
    high: Floats
    measured: Floats  # its range at the last `measure`; infinite for a column of 0 and 1
    x: Floats

    def encode(self, detail: Floats, learning: bool) -> None:
        """Write the context's columns to `x`. Only while `learning` does it get new ones, or change their sizes."""
        _encode(self, detail, learning)

    def measure(self, centre: Floats, scale: Floats) -> None:
        """Write each column's mean, and a scale under which the columns' variances sum to about 1."""
        _measure(self, centre, scale)


@kernel
def _encode(self: Encoder, detail: Floats, learning: bool) -> None:
    fill(self.x, 0.0)
    self.x[0] = 1.0
    for field in range(len(self.categorical)):
        value, present = detail[field], not math.isnan(detail[field])
        if self.categorical[field]:
            if present:
                _put(self, field, int(value), 1.0, learning)
            continue
        if learning and present:
            if self.seen[field] == 0:
                self.origin[field], self.founding[field] = value, self.tally.rows == 0
            self.seen[field] += 1
        if present != self.founding[field]:
            _put(self, field, TURNED, 1.0, learning)
        if present and abs(value - self.origin[field]) > _TINY:
            j, value = self.column[field, VALUE], value - self.origin[field]
            if j > 0 and (self.seen[field] > _SETTLED or not learning):
                reach = REACH * (self.high[j] - self.low[j])
                value = min(max(value, self.low[j] - reach), self.high[j] + reach)
            _put(self, field, VALUE, value, learning)
    if learning:
        _count(self)


@inlined
def _put(self: Encoder, field: int, code: int, value: float, learning: bool) -> None:
    tally = self.tally
    if self.column[field, code] == 0 and learning and tally.used < len(self.x):
        self.measured[tally.used] = math.inf if self.categorical[field] or code == TURNED else 0.0
        self.column[field, code], tally.used, tally.stretched = tally.used, tally.used + 1, True
    if self.column[field, code] > 0:
        self.x[self.column[field, code]] = value


@inlined
def _count(self: Encoder) -> None:
    self.tally.rows += 1
    for j in range(1, self.tally.used):
        step = self.x[j] - self.mean[j]
        self.mean[j] += step / self.tally.rows
        self.squares[j] += step * (self.x[j] - self.mean[j])
        self.low[j], self.high[j] = min(self.low[j], self.x[j]), max(self.high[j], self.x[j])
        if self.high[j] - self.low[j] > 2 * self.measured[j]:
            self.tally.stretched = True


@kernel
def _measure(self: Encoder, centre: Floats, scale: Floats) -> None:
    """A number's size is √(sd · range). By its sd alone, one that is nearly always 0 would outweigh the others."""
    total, self.tally.stretched = 0.0, False
    for j in range(1, self.tally.used):
        sd, centre[j], scale[j] = math.sqrt(self.squares[j] / self.tally.rows), self.mean[j], 1.0
        if self.measured[j] < math.inf:
            self.measured[j] = self.high[j] - self.low[j]
            scale[j] = math.sqrt(sd * self.measured[j])
        total += (sd / scale[j]) ** 2
    for j in range(1, self.tally.used):
        scale[j] *= math.sqrt(max(total, 0.1))


def new_encoder(categorical: tuple[bool, ...], room: int) -> Encoder:
    fields, kinds = len(categorical), np.array(categorical, bool)
    kinds.flags.writeable = False
    column = integers((fields, MOST_CATEGORIES + 1))
    by_field = np.zeros(fields), np.zeros(fields, bool), np.zeros(fields)
    return Encoder(scalars(Tally, used=1), kinds, column, *by_field, *np.zeros((6, room)))
