"""Each arm's scores in a fixed number of bins, with exact counts and true bounds."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from armwise.numerics.parts import kernel, part
from armwise.numerics.state import Floats, Ints, integers

COUNT, LEAST, GREATEST, MEAN = range(4)


@part
class Sketch(NamedTuple):
    """An arm's bins are sorted and never overlap. A value that falls in none gets its own, so ties stay exact."""

    bins: Floats  # by arm, bin and field
    used: Ints

    def add(self, arm: int, value: float, gauge: Any) -> None:
        """`gauge.coarseness(share, n)` says how large, in proportion, a bin may be with that share of n below it."""
        bins, used = self.bins[arm], self.used[arm]
        place = first_reaching(bins[:used], GREATEST, value)
        if place < used and bins[place, LEAST] <= value:
            bins[place, COUNT] += 1
            bins[place, MEAN] += (value - bins[place, MEAN]) / bins[place, COUNT]
            return
        for k in range(used, place, -1):
            for field in range(4):
                bins[k, field] = bins[k - 1, field]
        bins[place, COUNT] = 1
        bins[place, LEAST] = bins[place, GREATEST] = bins[place, MEAN] = value
        self.used[arm] = used + 1 if used + 1 < len(bins) else _compress(bins, gauge)


@kernel
def first_reaching(bins: Floats, field: int, value: float) -> int:
    """The first bin whose `field` is at least `value`, or the number of bins."""
    low, high = 0, len(bins)
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if bins[middle, field] < value else (low, middle)
    return low


@kernel
def count_of(bins: Floats) -> float:
    total = 0.0
    for k in range(len(bins)):
        total += bins[k, COUNT]
    return total


@kernel
def _compress(bins: Floats, gauge: Any) -> int:
    """Join neighbours, ever more freely, until an eighth of the bins are free. Return how many are in use."""
    used, n, tolerance = len(bins), count_of(bins), 1 / 64
    while 8 * used > 7 * len(bins):
        kept, below = 0, 0.0
        for k in range(1, used):
            joint = bins[kept, COUNT] + bins[k, COUNT]
            if joint <= tolerance * min(gauge.coarseness(below / n, n), gauge.coarseness((below + joint) / n, n)):
                bins[kept, MEAN] += (bins[k, MEAN] - bins[kept, MEAN]) * bins[k, COUNT] / joint
                bins[kept, COUNT], bins[kept, GREATEST] = joint, bins[k, GREATEST]
                continue
            below, kept = below + bins[kept, COUNT], kept + 1
            for field in range(4):
                bins[kept, field] = bins[k, field]
        used, tolerance = kept + 1, tolerance * 1.5
    return used


def new_sketch(arms: int, bins: int) -> Sketch:
    return Sketch(np.zeros((arms, bins, 4)), integers(arms))


def sketch_of(laws: Sequence[tuple[Floats, Floats]]) -> Sketch:
    """A bin for each of each arm's sorted values, with its chance as its count."""
    sketch = new_sketch(len(laws), max(len(values) for values, _ in laws))
    for arm, (values, chances) in enumerate(laws):
        sketch.used[arm] = len(values)
        sketch.bins[arm, : len(values)] = np.column_stack([chances, values, values, values])
    return sketch
