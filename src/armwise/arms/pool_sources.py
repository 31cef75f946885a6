"""Where a pool's candidates come from."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from armwise.arms.pool_candidates import identity, kept
from armwise.errors import ArmwiseError, PoolError

Streams = Callable[[int], np.random.Generator]

MOST_KEPT = 10_000  # entries of a list that is stored with its experiment
MOST_REPEATS = 100  # in a row, from a pool of unknown size
_LIST_THEM = (
    "If those are all that there are, pass them as a list: aw.Pool([...]). Otherwise vary the draws, or raise the "
    "fraction."
)


class DryPoolError(PoolError):
    """The pool has no more to give, as far as can be seen."""


class Source(ABC):
    size: int | None = None  # how many candidates there are, if they are finite and equally likely

    @abstractmethod
    def offers(self, turn: int, slots: int, streams: Streams) -> Iterator[Any]:
        """Draws, of which the first that is new becomes candidate number `turn` of at most `slots`."""

    def record(self) -> dict[str, Any]:
        """JSON that stands for the pool, and rebuilds it if it is data."""
        return {"form": "own", "size": self.size}

    def tries(self, turn: int) -> range:
        """If the entries all differ, enough that a new one is all but sure to come up."""
        if self.size is None:
            return range(MOST_REPEATS)
        return range(max(50 * self.size // max(self.size - turn, 1), 50 * MOST_REPEATS))

    def exhausted(self, turn: int, slots: int) -> PoolError:
        remedy = _LIST_THEM if self.size is None else "Remove the repeated entries from its list or file."
        return _dry(turn, slots, "kept repeating itself", remedy)


class Absent(Source):
    """Stands for a pool that is not at hand. The candidates that it gave can still be used."""

    def __init__(self, size: int | None = None) -> None:
        self.size = size

    def offers(self, turn: int, slots: int, streams: Streams) -> Iterator[Any]:
        raise PoolError(
            "A new candidate is needed, and this experiment's pool is a function, a file or a long list, which is not "
            "stored. Open it in Python, and pass the pool again as arms=."
        )


class Called(Source):
    def __init__(self, draw: Callable[[np.random.Generator], Any]) -> None:
        self.draw = draw

    def offers(self, turn: int, slots: int, streams: Streams) -> Iterator[Any]:
        rng = streams(turn)
        for _ in self.tries(turn):
            try:
                candidate = self.draw(rng)
            except StopIteration:
                raise _dry(turn, slots, "ran dry") from None
            if candidate is None:
                raise _dry(turn, slots, "ran dry (its function returned None)")
            yield candidate


class Listed(Source):
    """A short list loses its repeats. Of a long one, only the entries that are drawn are read."""

    def __init__(self, entries: Any) -> None:
        self.entries = entries
        if isinstance(entries, range):
            identity((entries.start, entries.stop, entries.step))  # refuses ends that cannot be written
        try:
            self.length = len(entries)
        except OverflowError:
            raise ArmwiseError(f"{entries!r:.80} is too long to index. Draw from it with a function.") from None
        if self.length <= MOST_KEPT and not isinstance(entries, range):
            self.entries = list({identity(entry): entry for entry in map(self.at, range(self.length))}.values())
        self.size = self.length = len(self.entries)

    def at(self, position: int) -> Any:
        entries = self.entries
        if not hasattr(entries, "iloc"):
            return entries[position]
        return entries.iloc[position] if entries.ndim == 1 else entries.iloc[[position]].to_dict("records")[0]

    def offers(self, turn: int, slots: int, streams: Streams) -> Iterator[Any]:
        rng = streams(turn)
        return (self.at(int(rng.integers(self.length))) for _ in self.tries(turn))

    def record(self) -> dict[str, Any]:
        if isinstance(span := self.entries, range):
            return {"form": "range", "range": [span.start, span.stop, span.step]}
        if self.length > MOST_KEPT:
            return super().record()
        return {"form": "list", "entries": [kept(entry) for entry in self.entries]}


def _dry(turn: int, slots: int, fault: str, remedy: str = _LIST_THEM) -> PoolError:
    return DryPoolError(
        f"The pool {fault} after {turn:,} distinct candidate{'s' * (turn != 1)}, and this goal can use {slots:,}. "
        f"{remedy}"
    )
