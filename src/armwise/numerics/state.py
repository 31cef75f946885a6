"""The mutable state of parts: named scalars, and one buffer that holds everything."""

import operator
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from armwise.numerics.parts import inlined, kernel

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Flags = NDArray[np.bool_]
Words = NDArray[np.uint64]

T = TypeVar("T")


class Record(np.void):  # type: ignore[misc]
    """Fields as attributes. It is faster than `np.record`, since no Python runs after a name's first use."""

    __setattr__ = np.void.__setitem__

    def __getattr__(self, name: str) -> Any:
        if name not in (self.dtype.names or ()):
            raise AttributeError(name)
        setattr(Record, name, property(operator.itemgetter(name)))
        return self[name]


def scalars(layout: type[T], **values: float) -> T:
    """A mutable record with the annotated fields of `layout`, zero unless given. Compiled code can assign to it."""
    if clashes := layout.__annotations__.keys() & dir(np.void):
        raise TypeError(f"{layout.__name__}: uncompiled, NumPy's own {sorted(clashes)} would hide these fields.")
    record = np.zeros(1, (Record, np.dtype(list(layout.__annotations__.items()), align=True)))[0]
    for name, value in values.items():
        record[name] = value
    return cast(T, record)


def integers(shape: int | tuple[int, ...], fill: int = 0) -> Ints:
    return np.full(shape, fill, np.int64) if fill else np.zeros(shape, np.int64)  # zeros cost nothing until used


def packed(parts: T) -> tuple[T, Words]:
    """Move all that can change in a tree of parts into one buffer, so that one copy saves or restores it.

    Read-only arrays stay where they are. The buffer must outlive the parts' boxes, which do not own their records.
    """
    leaves: dict[int, Any] = {}  # an array that two parts share stays shared
    _rebuild(parts, lambda leaf: leaves.setdefault(id(leaf), leaf))
    buffer = np.zeros(sum(map(_room, leaves.values())), np.uint64)
    used = 0

    def move(leaf: Any) -> Any:
        nonlocal used
        home = buffer[used:].view(np.uint8)[: leaf.nbytes].view(leaf.dtype)
        home[:] = np.ravel(leaf)
        used += _room(leaf)
        return home[0] if isinstance(leaf, np.void) else home.reshape(leaf.shape)

    moved = {key: move(leaf) for key, leaf in leaves.items()}
    return _rebuild(parts, lambda leaf: moved[id(leaf)]), buffer


def carry(old: Any, new: Any) -> None:
    """Copy a tree of parts into one that was built for more room. Each array goes into its successor's first corner.

    A part with a method `carry` is handed its predecessor, of whatever kind. Otherwise a new kind starts afresh.
    """
    if hasattr(new, "carry"):
        new.carry(old)
    elif isinstance(new, tuple) and type(old) is type(new):
        for pair in zip(old, new, strict=True):
            carry(*pair)
    elif isinstance(new, np.void):
        for name in new.dtype.names or ():
            new[name] = old[name]
    elif isinstance(new, np.ndarray) and new.flags.writeable:
        new[tuple(map(slice, old.shape))] = old


def widened(rows: Floats, width: int) -> Floats:
    """The rows with so many columns. Those that they lack are NaN."""
    wide = np.full((len(rows), width), np.nan)
    wide[:, : rows.shape[1]] = rows[:, :width]
    return wide


@inlined
def copy_padded(source: Floats, target: Floats) -> None:
    for k in range(len(target)):
        target[k] = source[k] if k < len(source) else np.nan


@kernel
def copy_words(source: Words, target: Words) -> None:
    for k in range(len(source)):
        target[k] = source[k]


def _room(leaf: Any) -> int:
    return -(-int(leaf.nbytes) // 8)


def _rebuild(node: Any, change: Callable[[Any], Any]) -> Any:
    if isinstance(node, tuple):
        members = [_rebuild(member, change) for member in node]
        return tuple(members) if type(node) is tuple else type(node)(*members)
    if isinstance(node, np.void) or (isinstance(node, np.ndarray) and node.flags.writeable):
        return change(node)
    return node
