"""Numbered slots, each of which gets a candidate from a pool when it is first asked for."""

from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from armwise.arms.pool_candidates import copied, identity
from armwise.arms.pool_sources import Absent, Source
from armwise.arms.pool_space import restored_source
from armwise.arms.values import restored
from armwise.numerics.state import Floats
from armwise.scenes.scene import Scene, Terms

MOST_SLOTS = 50_000


@dataclass(frozen=True, eq=False)
class Pooled(Scene):
    """Terms fill a slot: with a "candidate" as JSON or, in memory, with the "object" itself.

    Their "repeats" are the slots whose candidates the pool gave again first. Or they say that the pool ran dry, and
    is "paused_until" some id.
    """

    source: Source
    slots: int = 0  # until the goal and the policy have said
    entropy: Any = None  # of the experiment's seed
    drawn: dict[int, Any] = field(default_factory=dict)  # by slot, in the order of drawing
    known: dict[Hashable, int] = field(default_factory=dict)  # the slot of each
    repeats: int = 0  # draws that gave an earlier candidate
    dry: bool = False  # the last try gave no new candidate

    listed = named = False
    pooled = True
    rigid = "A pool's candidates are drawn at random, which its guarantee rests on."

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Pooled) and self.source.record() == other.source.record()

    def __hash__(self) -> int:
        return hash(self.source.size)

    def __repr__(self) -> str:
        return f"the pool {self.source.record()!r:.120}"

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"source": Absent(self.source.size)}

    def record(self) -> dict[str, Any]:
        return {"kind": "pool", "slots": self.slots, "source": self.source.record()}

    def entries(self, arms: tuple[Hashable, ...]) -> tuple[Hashable, ...]:
        return tuple(range(self.slots))

    def after(self, terms: Terms) -> "Pooled":
        if "paused_until" in terms:
            until = terms["paused_until"]
            if not (self.drawn and len(terms) == 1 and type(until) is int and 0 < until < 2**62):
                raise ValueError(terms)
            return replace(self, dry=True)
        slot = terms["slot"]
        if type(slot) is not int or not 0 <= slot < self.slots or slot in self.drawn:
            raise ValueError(slot)
        if not all(type(earlier) is int and earlier in self.drawn for earlier in terms.get("repeats", ())):
            raise ValueError(terms["repeats"])
        candidate = terms["object"] if "object" in terms else restored(terms["candidate"])
        drawn, known = self.drawn | {slot: candidate}, self.known | {identity(candidate): slot}
        repeats = self.repeats + len(terms.get("repeats", ()))
        return replace(self, drawn=drawn, known=known, repeats=repeats, dry=False)

    def arm(self, name: Any, detail: Floats) -> Any:
        return copied(self.drawn.get(name))

    def arms(self, names: NDArray[Any], details: Floats | None = None) -> NDArray[Any]:
        """The rows of one slot share a copy of its candidate."""
        copies = {slot: copied(self.drawn.get(slot)) for slot in set(names)}
        return np.fromiter(map(copies.get, names), object, len(names))


def restored_pool(record: dict[str, Any], given: Scene | None) -> Pooled:
    if type(slots := record["slots"]) is not int or not 2 <= slots <= MOST_SLOTS:
        raise ValueError(slots)
    stored = Pooled(restored_source(record["source"]), slots)
    return replace(stored, source=given.source) if isinstance(given, Pooled) and given == stored else stored
