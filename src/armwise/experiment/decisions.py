"""What an experiment hands out."""

import math
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import Any, overload

import numpy as np
from numpy.typing import NDArray

from armwise.numerics.state import Floats, Ints

Lookup = Callable[[int, int], Floats]  # the probabilities of a range of ids


class Decision:
    """Try `arm` and report its reward under `id`. With examples, `example` is the position of the one to try it on.

    `position` is its place in a slate, from 0. Under `BestPerContext`, `context` is the one that it is for.
    """

    __slots__ = ("_lookup", "_probability", "arm", "context", "example", "id", "position")

    def __init__(
        self,
        id: int,
        arm: Any,
        probability: float,
        example: int | None = None,
        lookup: Lookup | None = None,
        position: int = 0,
        context: Any = None,
    ) -> None:
        self.id = id
        self.arm = arm
        self.example = example
        self.position = position
        self.context = context
        self._probability = probability
        self._lookup = lookup

    @property
    def probability(self) -> float:
        """The chance that this arm had of being chosen for this position."""
        if self._lookup is not None and math.isnan(self._probability):
            self._probability = float(self._lookup(self.id, self.id + 1)[0])
        return self._probability

    def to_dict(self) -> dict[str, Any]:
        """Its `id`, `arm`, `probability` and `example`, and any `context`, for JSON. An unknown probability is None."""
        probability = None if math.isnan(self.probability) else self.probability
        context = {} if self.context is None else {"context": self.context}
        return {"id": self.id, "arm": self.arm, "probability": probability, "example": self.example} | context

    def __reduce__(self) -> tuple[Any, ...]:
        return Decision, (self.id, self.arm, self.probability, self.example, None, self.position, self.context)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Decision):
            return False
        same = (self.id, self.arm, self.example, self.context) == (other.id, other.arm, other.example, other.context)
        return same and np.array_equal(self.probability, other.probability, equal_nan=True)

    def __hash__(self) -> int:
        return hash((self.id, self.arm))

    def __repr__(self) -> str:
        example = "" if self.example is None else f", example={self.example}"
        position = f", position={self.position}" if self.position else ""
        position += "" if self.context is None else f", context={self.context!r}"
        return f"Decision(id={self.id}, arm={self.arm!r}, probability={self.probability:.6g}{example}{position})"


class Blank(Decision):
    """A decision with no example, position or context, to be filled in. `__init__` would take twice as long."""

    __slots__ = ()
    __init__ = object.__init__
    example, position, context = None, 0, None


class Decisions(Sequence[Decision]):
    """Several decisions: a sequence, and arrays `ids`, `arms`, `probabilities`, `examples`, `positions`, `contexts`."""

    def __init__(
        self,
        ids: Ints,
        arms: NDArray[Any],
        probabilities: Floats,
        examples: Ints | None,
        lookup: Lookup | None = None,
        positions: Ints | None = None,
        contexts: NDArray[Any] | None = None,
    ) -> None:
        self.ids, self.arms, self.examples, self.contexts = ids, arms, examples, contexts
        self._probabilities, self._lookup = probabilities, lookup
        self.positions = np.zeros(len(ids), np.int64) if positions is None else positions

    @property
    def probabilities(self) -> Floats:
        if self._lookup is not None and np.isnan(self._probabilities).any():
            first = int(self.ids.min())
            self._probabilities = self._lookup(first, int(self.ids.max()) + 1)[self.ids - first]
        return self._probabilities

    def __len__(self) -> int:
        return len(self.ids)

    @overload
    def __getitem__(self, index: int) -> Decision: ...
    @overload
    def __getitem__(self, index: slice) -> "Decisions": ...
    def __getitem__(self, index: int | slice) -> "Decision | Decisions":
        context: Any = None if self.contexts is None else self.contexts[index]
        if isinstance(index, slice):
            examples = None if self.examples is None else self.examples[index]
            chosen = self.ids[index], self.arms[index], self._probabilities[index]
            return Decisions(*chosen, examples, self._lookup, self.positions[index], context)
        example = None if self.examples is None else int(self.examples[index])
        id, probability = int(self.ids[index]), float(self._probabilities[index])
        return Decision(id, self.arms[index], probability, example, self._lookup, int(self.positions[index]), context)

    def __reduce__(self) -> tuple[Any, ...]:
        return Decisions, (self.ids, self.arms, self.probabilities, self.examples, None, self.positions, self.contexts)

    def __repr__(self) -> str:
        return f"Decisions(ids={self.ids!r}, arms={self.arms!r})"


class Slate(Decisions):
    """A few decisions that are already made. Arrays would take longer than choosing them, so each waits until read."""

    examples = contexts = None

    def __init__(self, decisions: list[Decision], lookup: Lookup | None) -> None:
        self._decisions, self._lookup = decisions, lookup

    def __iter__(self) -> Iterator[Decision]:
        return iter(self._decisions)

    def __len__(self) -> int:
        return len(self._decisions)

    def __getitem__(self, index: Any) -> Any:
        return super().__getitem__(index) if isinstance(index, slice) else self._decisions[index]

    def __getattr__(self, name: str) -> NDArray[Any]:
        if name not in _COLUMNS:
            raise AttributeError(f"'Decisions' object has no attribute {name!r}")
        field, kind = _COLUMNS[name]
        setattr(self, name, column := np.fromiter(map(field, self._decisions), kind, len(self._decisions)))
        return column


_COLUMNS = {
    "ids": (attrgetter("id"), np.int64),
    "arms": (attrgetter("arm"), object),
    "positions": (attrgetter("position"), np.int64),
    "_probabilities": (attrgetter("_probability"), float),
}


@dataclass(frozen=True)
class Split:
    """Send each unit of traffic to an arm at random with these `weights`, and report the totals under `id`."""

    id: int
    weights: dict[Hashable, float]
