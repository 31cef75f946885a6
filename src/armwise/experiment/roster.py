"""The arms of an experiment as they come and go."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from armwise.arms.names import MOST_ARMS, arm_names
from armwise.errors import ArmwiseError, at_most
from armwise.numerics.state import Flags, Floats, Ints
from armwise.results.wording import quoted


@dataclass(frozen=True)
class Roster:
    """The log knows an arm by its slot, which never changes. The engine knows it by its place among those in play."""

    names: tuple[Hashable, ...]  # by slot
    retired: frozenset[int] = frozenset()
    positions: int = 1  # in a slate, that there is room for

    @cached_property
    def slots(self) -> Ints:
        return np.delete(np.arange(len(self.names)), list(self.retired))

    @cached_property
    def objects(self) -> NDArray[Any]:
        return np.fromiter(self.names, object, len(self.names))

    @cached_property
    def active(self) -> tuple[Hashable, ...]:
        return tuple(self.objects[self.slots]) if self.retired else self.names

    @cached_property
    def slot_of(self) -> dict[Hashable, int]:
        return {name: slot for slot, name in enumerate(self.names)}

    def by_slot(self, values: Floats) -> Floats:
        """Spread values, one for each arm in play along the last axis, over all slots."""
        spread = np.zeros((*values.shape[:-1], len(self.names)))
        spread[..., self.slots] = values
        return spread

    def by_place(self, values: Any) -> Floats:
        """The reverse, for values that may date from before some arms were added."""
        known = np.asarray(values, float)
        spread = np.zeros((*known.shape[:-1], len(self.names)))
        spread[..., : known.shape[-1]] = known
        return np.ascontiguousarray(spread[..., self.slots])

    def slot(self, arm: Any) -> int:
        slot = self.slot_of.get(arm) if isinstance(arm, Hashable) else None
        if slot is None:
            raise ArmwiseError(f"{arm!r} is not an arm of this experiment. Check the spelling, or add it with add_arm.")
        return slot

    def mask(self, eligible: Iterable[Any]) -> Flags:
        """Which arms in play are listed. A retired arm may be listed, as callers learn of that late."""
        if isinstance(eligible, str | bytes) or not isinstance(eligible, Iterable):
            raise ArmwiseError(f"eligible must be a list of arms, not {eligible!r}.")
        listed = np.zeros(len(self.names), bool)
        listed[[self.slot(arm) for arm in at_most("eligible", eligible, MOST_ARMS)]] = True
        if not (mask := listed[self.slots]).any():
            raise ArmwiseError("No arm in play is eligible, so there is nothing to choose. List at least one.")
        return mask

    def changed(self, add: Iterable[Hashable], retire: Iterable[Hashable]) -> "Roster":
        """Adding a retired arm brings it back. Adding an arm in play, or retiring a retired one, changes nothing."""
        add, leaving = list(add), {self.slot(arm) for arm in retire}
        names = arm_names(
            [*self.names, *(arm for arm in add if not isinstance(arm, Hashable) or arm not in self.slot_of)]
        )
        retired = (self.retired | leaving) - {self.slot_of.get(arm) for arm in add}
        if len(names) - len(retired) < 2:
            gone = ", ".join(quoted(self.names[slot]) for slot in sorted(leaving))
            raise ArmwiseError(f"Retiring {gone} would leave fewer than two arms to choose between. Add one first.")
        return Roster(names, frozenset(retired), self.positions)
