"""A pool's candidates as values: when two are the same, and how one is copied and stored."""

import copy
import dataclasses
from collections.abc import Hashable, Mapping, Set
from typing import Any

import numpy as np

from armwise.arms.names import MOST_DIGITS, too_long
from armwise.arms.values import plain
from armwise.errors import ArmwiseError, PoolError

_DEEPEST = 100
_SCALARS = str, int, float
_CONTAINERS = dict, list, set, np.ndarray


def identity(candidate: Any, depth: int = _DEEPEST) -> Hashable:
    """Equal for two draws of one candidate. An object that has neither a hash nor plain contents is only itself."""
    if isinstance(candidate, np.ndarray | np.generic):
        candidate = candidate.tolist()
    if too_long(candidate):
        raise PoolError(f"A candidate holds a number of over {MOST_DIGITS:,} digits. Give it as text, as hex() does.")
    if isinstance(candidate, bool | float):  # as settings, 1, 1.0 and True can mean different things
        return repr(type(candidate)), candidate
    if depth and isinstance(candidate, Mapping):
        return frozenset(identity(item, depth - 1) for item in candidate.items())
    if depth and isinstance(candidate, Set):
        return "set", frozenset(identity(item, depth - 1) for item in candidate)
    if depth and isinstance(candidate, list | tuple):
        return tuple(identity(item, depth - 1) for item in candidate)
    if depth and _is_record(candidate):
        return repr(type(candidate)), identity([getattr(candidate, name) for name in _fields(candidate)], depth - 1)
    try:
        hash(candidate)
    except TypeError:
        return "object", id(candidate)
    return candidate  # type: ignore[no-any-return]


def copied(candidate: Any, depth: int = _DEEPEST) -> Any:
    """With containers of its own, as a pool may reuse one and a scorer may change one. Other objects are shared."""
    if not depth or isinstance(candidate, _SCALARS):
        return candidate
    if type(candidate) in (list, tuple):
        return type(candidate)(copied(item, depth - 1) for item in candidate)
    if isinstance(candidate, Hashable) or not (isinstance(candidate, _CONTAINERS) or _is_record(candidate)):
        return candidate
    fresh = copy.copy(candidate)
    for key, value in candidate.items() if isinstance(candidate, dict) else ():
        fresh[key] = copied(value, depth - 1)
    for name in _fields(fresh) if _is_record(fresh) else ():
        object.__setattr__(fresh, name, copied(getattr(fresh, name), depth - 1))
    return fresh


def _is_record(value: Any) -> bool:
    """A dataclass that can change, and is compared by its fields."""
    return not isinstance(value, Hashable) and dataclasses.is_dataclass(value)


def _fields(record: Any) -> list[str]:
    return [field.name for field in dataclasses.fields(record) if field.compare and hasattr(record, field.name)]


def kept(candidate: Any) -> Any:
    """As JSON."""
    try:
        return plain(candidate, arrays=True)
    except ArmwiseError:
        raise PoolError(
            f"The candidate {candidate!r:.80} cannot be stored. Draw text, finite numbers, or lists, tuples, dicts "
            "and arrays of them, and build any other object from those when you score it."
        ) from None
