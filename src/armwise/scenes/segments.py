"""A fixed list of contexts, in each of which the arms are compared apart."""

import math
from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from armwise.errors import ArmwiseError
from armwise.goals.per_context import MOST_PAIRS, Pair
from armwise.models.model import Model
from armwise.numerics.state import Floats
from armwise.scenes.scene import Cue, Scene, Staging, require_batch

MOST_ARMS = 200  # each decision has room for an allocation


@dataclass(frozen=True, eq=False)
class Segments(Scene):
    """The engine's arms are the pairs, context by context.

    A detail is the context's number, which is NaN in a request that leaves it to armwise. Then, if the decision put an
    allocation into force, come that allocation's probabilities.
    """

    contexts: tuple[Hashable, ...]
    options: tuple[Hashable, ...]  # the user's arms
    frequencies: Floats | None = None  # for a plan, each context's chance if they are known to arrive

    plain = listed = named = False
    borrows = True
    rigid = "Under BestPerContext the same arms are compared in every context, throughout."

    def __post_init__(self) -> None:
        if len(self.options) > MOST_ARMS or len(self.options) * len(self.contexts) > MOST_PAIRS:
            raise ArmwiseError(
                f"There are {len(self.options):,} arms in {len(self.contexts):,} contexts, and the limits are "
                f"{MOST_ARMS} arms and {MOST_PAIRS:,} pairs. Use fewer, or an experiment for each context."
            )

    @property
    def details(self) -> int:
        return 1 + len(self.options)

    @cached_property
    def numbers(self) -> dict[Hashable, int]:
        return {context: number for number, context in enumerate(self.contexts)}

    def entries(self, arms: tuple[Hashable, ...]) -> tuple[Hashable, ...]:
        return tuple(Pair(context, arm) for context in self.contexts for arm in arms)

    def read(self, cue: Cue, model: Model, asked: int) -> Staging:
        if cue.arms is not None:
            raise ArmwiseError(f"{self.rigid} Leave out arms=.")
        several = isinstance(cue.context, list | tuple) or getattr(cue.context, "ndim", 0) == 1
        numbers = [math.nan] if cue.context is None else [*map(self._number, cue.context if several else [cue.context])]
        if several and cue.n not in (None, len(numbers)):
            raise ArmwiseError(f"There are {len(numbers):,} contexts for {cue.n:,} decisions. Give one for each.")
        require_batch(cue.n, self.details)
        details = np.full((len(numbers) if cue.n is None else cue.n, self.details), np.nan)
        details[:, 0] = numbers
        return Staging(details)

    def stage_usual(self, context: Any, arms: Any, knowledge: Any, detail: Floats) -> bool:
        if arms is not None or not (context is None or type(context) in (str, int)):
            return False
        number = math.nan if context is None else self._number(context)
        detail.fill(math.nan)
        detail[0] = number
        return True

    def _number(self, context: Any) -> int:
        if isinstance(context, str | int | np.integer) and context in self.numbers:
            return self.numbers[context]
        some = ", ".join(f"{known!r:.40}" for known in self.contexts[:10]) + ", ..." * (len(self.contexts) > 10)
        raise ArmwiseError(
            f"The context {context!r:.80} is not one of this experiment's: {some}. They are fixed, as δ is shared "
            'among them. For the unforeseen, list one such as "other" from the start.'
        )

    def sound(self, details: Floats) -> bool:
        chances = details[:, 1:]
        posted = chances[~np.isnan(chances).all(axis=1)]
        known = np.isin(details[:, 0], np.arange(len(self.contexts))).all()
        return bool(known and (posted >= 0).all() and np.allclose(posted.sum(axis=1), 1))

    def arm(self, name: Any, detail: Floats) -> Any:
        return name.arm

    def arms(self, names: NDArray[Any], details: Floats) -> NDArray[Any]:
        return np.fromiter((pair.arm for pair in names), object, len(names))

    def occasion(self, detail: Floats) -> Any:
        return self.contexts[int(detail[0])]

    def occasions(self, details: Floats) -> NDArray[Any]:
        return np.take(np.array(self.contexts, object), details[:, 0].astype(int))

    def columns(self, details: Floats, items: Floats) -> dict[str, Any]:
        return {"context": self.occasions(details)}
