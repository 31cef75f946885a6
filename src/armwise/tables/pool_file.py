"""A pool whose candidates are a file's entries. A long one is never held in memory."""

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np

from armwise.arms.pool_sources import MOST_KEPT, Listed, Source, Streams
from armwise.errors import ArmwiseError, PoolError
from armwise.tables.files import FileName
from armwise.tables.lists import open_list
from armwise.tables.roles import ARM

_SPARE = 4  # entries read for each slot, beyond as many as a short list holds, as some may be repeats


class Filed(Source):
    """One pass counts the entries, and another reads the sample that a seed stands for."""

    def __init__(self, name: FileName, column: str | None, size: int) -> None:
        self.name, self.column, self.size = name, column, size
        self._positions: list[int] = []
        self._sample: list[str] = []
        self._starts: list[int] = []  # where in the sample each turn's draws begin

    def offers(self, turn: int, slots: int, streams: Streams) -> Iterator[Any]:
        size = self.size or 0
        head = streams(0).integers(size, size=8).tolist()
        if self._positions != [*head, slots]:  # one pool may serve experiments with other seeds
            self._sample = self._read(streams(0), size, min(MOST_KEPT + _SPARE * slots, size))
            firsts = {entry: place for place, entry in reversed(list(enumerate(self._sample)))}
            self._starts, self._positions = [0, *sorted(place + 1 for place in firsts.values())], [*head, slots]
        start = self._starts[min(turn, len(self._starts) - 1)]
        return (self._sample[place] for place in range(start, len(self._sample)))

    def _read(self, rng: np.random.Generator, size: int, count: int) -> list[str]:
        positions = rng.choice(size, count, replace=False).tolist()
        wanted = set(positions)
        with open_list(self.name, ARM, self.column) as (_, entries, _):
            found = {row: entry for row, entry in enumerate(entries) if row in wanted}
        if len(found) < count:
            raise PoolError(f"{self.name} has lost entries since the pool was made from it. Restore the file.")
        return [found[row] for row in positions]


def from_file(name: FileName, column: str | None) -> Source:
    with open_list(name, ARM, column) as (_, entries, _):
        first = list(itertools.islice(entries, MOST_KEPT + 1))
        if len(first) <= MOST_KEPT:
            return Listed(first)
        if name == "-":
            raise ArmwiseError(f"A pool of over {MOST_KEPT:,} entries is read twice, so it needs a file, not a pipe.")
        return Filed(name, column, len(first) + sum(1 for _ in entries))
