"""Choose so many of a list of items."""

import numbers
from collections.abc import Hashable, Iterable
from typing import Any, NamedTuple

import numpy as np

from armwise.arms.action_set import ItemSet
from armwise.arms.features import MOST_FEATURES
from armwise.arms.names import arm_names
from armwise.errors import whole_number
from armwise.numerics.factor import fill
from armwise.numerics.parts import part
from armwise.numerics.state import Floats, Ints, integers


@part
class Highest(NamedTuple):
    """Keeps the leading items in order, by insertion. Of items that tie, the first is taken."""

    leaders: Ints

    def best(self, gains: Floats, out: Floats) -> None:
        leaders, size = self.leaders, len(self.leaders)
        for item in range(len(gains)):
            place = min(item, size)
            while place > 0 and gains[item] > gains[leaders[place - 1]]:
                if place < size:
                    leaders[place] = leaders[place - 1]
                place -= 1
            if place < size:
                leaders[place] = item
        fill(out, 0.0)
        for item in leaders:
            out[item] = 1.0


class Subsets(ItemSet):
    """Every choice of `size` items. An action is a tuple of them, in the order in which they are listed.

    Args:
        items: Their names, or how many there are, which numbers them from 0.
        size: How many are chosen each time.
    """

    kind = "subsets"

    def __init__(self, items: int | Iterable[Hashable], size: int) -> None:
        if isinstance(items, numbers.Number):
            items = range(whole_number("The number of items", items, least=2, most=MOST_FEATURES))
        self.items = arm_names(items)  # type: ignore[arg-type]
        self.dimension = whole_number("The number of items", len(self.items), most=MOST_FEATURES)
        self.size = whole_number(f"size, for {self.dimension:,} items,", size, most=self.dimension - 1)
        self.places = {item: place for place, item in enumerate(self.items)}

    def __repr__(self) -> str:
        return f"Subsets({self.size:,} of {self.dimension:,} items: {list(self.items)!r:.60})"

    def optimiser(self) -> Highest:
        return Highest(integers(self.size))

    def record(self) -> dict[str, Any]:
        return {"items": list(self.items), "size": self.size}

    def holds(self, x: Floats) -> bool:
        return bool(np.count_nonzero(x) == np.count_nonzero(x == 1) == self.size)

    def members(self, x: Floats) -> list[Hashable]:
        return [self.items[place] for place in x.nonzero()[0].tolist()]

    def action(self, x: Floats) -> tuple[Hashable, ...]:
        return tuple(self.members(x))
