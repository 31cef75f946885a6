"""The question of which arm is best in each context. Its arms are the pairs of a context and an arm."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from armwise.errors import ArmwiseError
from armwise.goals.best import Best
from armwise.goals.duels import Duels
from armwise.goals.question import Names, Question, Union
from armwise.goals.top import none_left_out
from armwise.models.model import Model
from armwise.numerics.parts import part
from armwise.numerics.state import Flags, Floats, Ints, integers

MOST_PAIRS = 20_000


class Pair(NamedTuple):
    context: Hashable
    arm: Hashable

    def __str__(self) -> str:
        return f"{self.arm} in {self.context}"


@part
class Within(NamedTuple):
    """Each context's chosen pair against that context's others."""

    arms: int  # in each context
    epsilon: float
    leaders: Ints

    def guess(self, seen: Any, chosen: Flags) -> None:
        for first in range(0, len(chosen), self.arms):
            best = first
            for pair in range(first, first + self.arms):
                chosen[pair] = False
                if (seen.pulls[pair] > 0, seen.average[pair]) > (seen.pulls[best] > 0, seen.average[best]):
                    best = pair
            chosen[best] = True

    def arrange(self, chosen: Flags) -> int:
        for pair in range(len(chosen)):
            if chosen[pair]:
                self.leaders[pair // self.arms] = pair
        return len(chosen) - len(self.leaders)

    def duel(self, n: int, chosen: Flags) -> tuple[int, int, float]:
        context = n // (self.arms - 1)
        leader, other = self.leaders[context], n + context
        return leader, other if other < leader else other + 1, self.epsilon


@dataclass(frozen=True)
class BestPerContext(Question):
    """Name, for each of `contexts`, an arm within `epsilon` of the best there. The answer is {context: arm}.

    The chance that any of them is wrong is at most `delta`, which is why the contexts are listed in advance. They are
    strings or whole numbers, and each is judged on its own rewards.
    """

    contexts: tuple[str | int, ...]

    designs = Best.designs

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "contexts", _checked(self.contexts))

    @property
    def segments(self) -> tuple[Hashable, ...]:
        return self.contexts

    @property
    def within(self) -> Best:
        """The question that is asked of each context."""
        return Best(self.delta / len(self.contexts), self.epsilon, self.minimize)

    def puzzle(self, model: Model, names: Names) -> Duels:
        arms, left = divmod(len(names), len(self.contexts))
        if left or arms < 2:
            raise ArmwiseError(f"Give a row of two or more means for each of the {len(self.contexts):,} contexts.")
        return Duels(Within(arms, self.size(model, self.epsilon), integers(len(self.contexts))))

    def union(self, model: Model, names: Names) -> Union:
        return Union(len(names) - len(self.contexts))

    def correct(self, model: Model, names: Names, scores: Floats, chosen: Flags) -> Flags:
        shape = len(scores) * len(self.contexts), -1
        right = none_left_out(scores.reshape(shape), chosen.reshape(shape), self.size(model, self.epsilon))
        return np.asarray(right.reshape(len(scores), -1).all(axis=1))

    def answer(self, chosen: list[Any]) -> Any:
        """A context that has no chosen pair gets None."""
        return dict.fromkeys(self.contexts) | dict(chosen)

    def claim(self, answer: str) -> str:
        return f"in no context is an arm's mean {self.better}{self.tolerance} than that of the arm named for it"

    def headline(self, answer: str) -> str:
        return f"the best{f' to within {self.epsilon:g}' if self.epsilon else ''}: {answer}"


def _checked(contexts: Any) -> tuple[str | int, ...]:
    wanted = 'contexts must be a list of distinct strings or whole numbers, such as ["DE", "FR"]'
    if isinstance(contexts, str | bytes | Mapping) or not isinstance(contexts, Iterable):
        raise ArmwiseError(f"{wanted}, not {contexts!r:.80}.")
    ordered = sorted(contexts, key=repr) if isinstance(contexts, set | frozenset) else contexts
    listed = tuple(one.item() if isinstance(one, np.generic) else one for one in islice(ordered, MOST_PAIRS))
    if not 0 < len(listed) <= MOST_PAIRS // 2:
        raise ArmwiseError(f"List from 1 to {MOST_PAIRS // 2:,} contexts. Group the rare ones as one.")
    spellings: set[str] = set()  # the keys of a JSON answer are text
    for context in listed:
        if type(context) not in (str, int) or str(context) in spellings:
            raise ArmwiseError(f"{wanted}, and {context!r:.80} does not fit. Rename it, or leave it out.")
        spellings.add(str(context))
    return listed
