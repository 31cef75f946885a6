"""Sets of actions that are too many to list. All that a policy can do with one is ask for its best action."""

from abc import ABC, abstractmethod
from collections.abc import Hashable
from typing import Any, ClassVar, Protocol

import numpy as np

from armwise.arms.features import LARGEST_FEATURE
from armwise.errors import ArmwiseError, require_room
from armwise.numerics.state import Floats


class Optimiser(Protocol):
    def best(self, gains: Floats, out: Floats) -> None:
        """Write an action x with the highest x·gains. Which one it is must not depend on earlier calls."""


class ActionSet(ABC):
    """Each action is a vector x of `dimension` numbers, and its mean reward depends on x·θ."""

    kind: ClassVar[str]
    dimension: int

    @abstractmethod
    def optimiser(self) -> Optimiser:
        """One for a single engine, since it has room to work in."""

    @abstractmethod
    def record(self) -> dict[str, Any]:
        """The arguments that make this set again, as values that JSON can hold."""

    def findings(self) -> dict[str, Any]:
        """What took long to work out from those arguments. It is stored with them, and never compared."""
        return {}

    def action(self, x: Floats) -> Any:
        """What a user sees of an action."""
        return tuple(x.tolist())

    def holds(self, x: Floats) -> bool:
        """Whether a stored vector can be read as an action."""
        return bool((abs(x) <= LARGEST_FEATURE).all())

    def sizes(self) -> Floats:
        """A default prior gives coefficient j a variance in proportion to 1 / sizes[j]²."""
        return np.ones(self.dimension)

    def check_direction(self, minimize: bool) -> None:
        """Refuse a direction in which the best action cannot be found."""
        return

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and isinstance(other, ActionSet) and self.record() == other.record()

    def __hash__(self) -> int:
        return hash((self.kind, self.dimension))


class ItemSet(ActionSet):
    """Each action is a choice of items, with a 1 in x for each. Every item can report a value of its own."""

    places: dict[Hashable, int]  # of each item in x

    @abstractmethod
    def members(self, x: Floats) -> list[Hashable]:
        """An action's items, in the order that a list of their values follows."""


def finite_numbers(name: str, values: Any, axes: int) -> Floats:
    """A read-only copy of a user's vector or matrix, which may be sparse, or a refusal."""
    wanted = f"{name} must be {'a list of' if axes == 1 else 'a matrix, with equally long rows of'} numbers"
    require_room(name, getattr(values, "shape", ()), "Give fewer.")
    try:
        given = np.asarray(values.toarray() if hasattr(values, "toarray") else values)
        array = given.astype(float, order="C") if given.dtype.kind in "biufO" else None
    except (TypeError, ValueError, OverflowError):
        array = None
    if array is None or array.ndim != axes:
        raise ArmwiseError(f"{wanted}, not {values!r:.80}.")
    if not (allowed := abs(array) <= LARGEST_FEATURE).all():
        place = np.argwhere(~allowed)[0]
        raise ArmwiseError(
            f"{name} has {array[tuple(place)]} at {place.tolist()}. Each entry must be finite and at most "
            f"{LARGEST_FEATURE:g} in size."
        )
    array.flags.writeable = False
    return array
