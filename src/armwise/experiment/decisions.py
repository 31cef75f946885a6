"""What an experiment hands out."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, overload

import numpy as np
from numpy.typing import NDArray

from armwise.numerics.state import Floats, Ints


class Decision(NamedTuple):
    """Try `arm`, which had this `probability` of being chosen, and report its reward under `id`."""

    id: int
    arm: Any
    probability: float
    example: int | None = None  # the position of the example to try it on, if there are examples


@dataclass(frozen=True, eq=False)
class Decisions(Sequence[Decision]):
    """Several decisions: a sequence of them, and also an array for each field."""

    ids: Ints
    arms: NDArray[Any]
    probabilities: Floats
    examples: Ints | None

    def __len__(self) -> int:
        return len(self.ids)

    @overload
    def __getitem__(self, index: int) -> Decision: ...
    @overload
    def __getitem__(self, index: slice) -> "Decisions": ...
    def __getitem__(self, index: int | slice) -> "Decision | Decisions":
        if isinstance(index, slice):
            examples = None if self.examples is None else self.examples[index]
            return Decisions(self.ids[index], self.arms[index], self.probabilities[index], examples)
        example = None if self.examples is None else int(self.examples[index])
        return Decision(int(self.ids[index]), self.arms[index], float(self.probabilities[index]), example)


@dataclass(frozen=True)
class Split:
    """Send each unit of traffic to an arm at random with these `weights`, and report the totals under `id`."""

    id: int
    weights: dict[Hashable, float]


def as_objects(names: Sequence[Hashable]) -> NDArray[Any]:
    return np.fromiter(names, object, len(names))
