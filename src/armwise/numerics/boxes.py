"""Hand a whole tree of parts to compiled code as one address.

Unpacking its arrays and generator at each call would take tens of microseconds. A box holds their compiled form, and
keeps the Python objects that own the memory alive. Compiled code counts no references, so it may only borrow them.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, Self, TypeVar, cast

import numpy as np

from armwise.numerics.state import Words

T = TypeVar("T")


class Layout(NamedTuple):
    kind: Any  # Numba's type of the box
    words: int
    store: Callable[[Any, Words], None]


class Box(int):
    layout: Layout
    owners: tuple[Any, Words]

    def __new__(cls, parts: Any, layout: Layout) -> Self:
        memory = np.zeros(layout.words, np.uint64)
        layout.store(parts, memory)
        box = super().__new__(cls, memory.ctypes.data)
        box.layout, box.owners = layout, (parts, memory)
        return box


class Unboxed(NamedTuple):
    """Stands in for a box where code runs as plain Python."""

    parts: Any


def opened(box: T) -> T:
    """The parts inside `boxed(parts)`."""
    return cast(T, cast(Unboxed, box).parts)
