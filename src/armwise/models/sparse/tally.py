"""All that the rewards say about θ, in room that does not grow with their number."""

from typing import Any, NamedTuple, cast

import numpy as np

from armwise.numerics.factor import add_multiple, copy_into, project
from armwise.numerics.parts import inlined, kernel, part
from armwise.numerics.state import Floats, Ints, integers, scalars

MOST_SQUARE = 2048  # features for which XᵀX is kept


class Sums:
    weight: float  # of all scores, after fading
    total: float
    squares: float  # about 0
    tried: int  # rows in use
    features: int  # in play, from the first. The rest are room for a context's later columns


@part
class Tally(NamedTuple):
    """Features are divided by their sizes. XᵀX is kept whole or, if too large, as a weight for each row tried."""

    sums: Sums
    sizes: Floats
    cross: Floats  # Xᵀy
    diagonal: Floats  # of XᵀX
    gram: Floats  # XᵀX, or empty
    rows: Floats  # or empty
    mass: Floats
    place: Ints  # of each arm in `rows`, or −1
    x: Floats
    work: Floats

    def add(self, x: Floats, arm: int, y: float, count: float, squares: float) -> None:
        """Take in `count` scores at x, with average y and these squared deviations. Only `rows` needs the arm."""
        _add(self, x, arm, y, count, squares)

    def scale(self, kept: float) -> None:
        sums = self.sums
        sums.weight, sums.total, sums.squares = kept * sums.weight, kept * sums.total, kept * sums.squares
        _scale(self.cross, kept)
        _scale(self.diagonal, kept)
        _scale(self.mass, kept)
        for j in range(len(self.gram)):
            _scale(self.gram[j], kept)

    def restate(self, j: int, factor: float, base: int, shift: float) -> None:
        """Make feature j `factor` times itself plus `shift` times another, in all the data so far. It needs XᵀX."""
        gram = self.gram
        for i in range(self.sums.features):
            gram[j, i] = factor * gram[j, i] + shift * gram[base, i]
        for i in range(self.sums.features):
            gram[i, j] = factor * gram[i, j] + shift * gram[i, base]
        self.cross[j] = factor * self.cross[j] + shift * self.cross[base]
        self.diagonal[j] = gram[j, j] = max(gram[j, j], 0.0)

    def novelty(self, x: Floats, count: float) -> float:
        """The greatest share of one feature's data that `count` more scores at x would be."""
        most = 0.0
        for j in range(len(x)):
            more = count * (x[j] / self.sizes[j]) ** 2
            most = max(most, more / (self.diagonal[j] + more)) if more > 0 else most
        return most

    def assign(self, other: "Tally") -> None:
        """Become a copy of the tally that this is the `twin` of."""
        mine, theirs = self.sums, other.sums
        mine.weight, mine.total, mine.squares = theirs.weight, theirs.total, theirs.squares
        mine.tried, mine.features = theirs.tried, theirs.features
        copy_into(other.cross, self.cross)
        copy_into(other.diagonal, self.diagonal)
        copy_into(other.mass, self.mass)
        for j in range(len(self.gram)):
            copy_into(other.gram[j], self.gram[j])

    def row(self, j: int, out: Floats) -> None:
        """Write row j of XᵀX."""
        if len(self.gram):
            copy_into(self.gram[j], out)
            return
        for k in range(self.sums.tried):
            self.work[k] = self.mass[k] * self.rows[k, j]
        project(self.rows, self.work[: self.sums.tried], out)

    def times(self, vector: Floats, out: Floats) -> None:
        """Write XᵀX times the vector."""
        _times(self, vector, out)


@kernel
def _add(self: Tally, features: Floats, arm: int, y: float, count: float, squares: float) -> None:
    sums, x = self.sums, self.x
    sums.weight += count
    sums.total += count * y
    sums.squares += squares + count * y * y
    for j in range(len(x)):
        x[j] = features[j] / self.sizes[j]
        self.cross[j] += count * y * x[j]
        self.diagonal[j] += count * x[j] * x[j]
    for j in range(len(self.gram)):
        if x[j] != 0:
            add_multiple(self.gram[j], count * x[j], x)
    if len(self.rows):
        if self.place[arm] < 0:
            self.place[arm], sums.tried = sums.tried, sums.tried + 1
            copy_into(x, self.rows[self.place[arm]])
        self.mass[self.place[arm]] += count


@kernel
def _times(self: Tally, vector: Floats, out: Floats) -> None:
    if len(self.gram):
        project(self.gram, vector, out)
        return
    for k in range(self.sums.tried):
        self.work[k] = 0.0
    for j in range(len(vector)):
        add_multiple(self.work[: self.sums.tried], vector[j], self.rows[:, j])
    for k in range(self.sums.tried):
        self.work[k] *= self.mass[k]
    project(self.rows, self.work[: self.sums.tried], out)


@inlined
def _scale(values: Floats, factor: float) -> None:
    for j in range(len(values)):
        values[j] *= factor


def twin(tally: Tally) -> Tally:
    """Room for an earlier state of a tally. They share the scratch, and the rows, which are only ever added to."""
    own = {name: np.zeros(getattr(tally, name).shape) for name in ("cross", "diagonal", "gram", "mass")}
    return tally._replace(sums=scalars(Sums), **cast(Any, own))


def new_tally(sizes: Floats, arms: int = 0) -> Tally:
    """Without a number of `arms` the rows may be any, so XᵀX is kept whatever its size."""
    d, sizes = len(sizes), sizes.copy()
    sizes.flags.writeable = False
    room = arms if d > MOST_SQUARE else 0
    gram, rows = np.zeros((0 if room else d, d)), np.zeros((room, d))
    cross, diagonal, x = np.zeros((3, d))
    sums = scalars(Sums, features=d)
    return Tally(sums, sizes, cross, diagonal, gram, rows, np.zeros(room), integers(room, -1), x, np.zeros(room))
