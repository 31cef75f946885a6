"""The question of which k arms are best."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from armwise.errors import ArmwiseError, whole_number
from armwise.goals.duels import Duels, Row
from armwise.goals.question import Names, Question, Union, Wording, slack
from armwise.models.model import Model
from armwise.numerics.parts import part
from armwise.numerics.state import Flags, Floats, Ints

MOST_PAIRS = 1_000_000  # whose wealth is kept

_FEWEST_ROWS = 64


@part
class Cut(NamedTuple):
    """Each of the k chosen arms against each of the rest."""

    k: int
    epsilon: float
    ranked: Ints  # by average and then by number, as last seen, so that sorting again is quick
    sides: Ints  # the chosen arms, then the rest

    def guess(self, seen: Any, chosen: Flags) -> None:
        stride = 1
        while True:  # insertion sort or, if that proves slow, Shell's
            if not self.sort(stride, 16 * len(chosen) if stride == 1 else 1 << 62, seen):
                stride = len(chosen) // 2
            elif stride == 1:
                break
            else:
                stride = max(stride * 4 // 9, 1)
        for place in range(len(chosen)):
            chosen[self.ranked[place]] = place < self.k

    def sort(self, stride: int, moves: int, seen: Any) -> bool:
        ranked = self.ranked
        for end in range(stride, len(ranked)):
            arm, place = ranked[end], end
            while place >= stride and self.ahead(arm, ranked[place - stride], seen):
                ranked[place], place, moves = ranked[place - stride], place - stride, moves - 1
            ranked[place] = arm
            if moves < 0:
                return False
        return True

    def ahead(self, arm: int, other: int, seen: Any) -> bool:
        if (seen.pulls[arm] > 0) != (seen.pulls[other] > 0):
            return bool(seen.pulls[arm] > 0)
        return bool(
            seen.average[arm] > seen.average[other] or (seen.average[arm] == seen.average[other] and arm < other)
        )

    def arrange(self, chosen: Flags) -> int:
        inside, outside = 0, self.k
        for arm in range(len(chosen)):
            if chosen[arm]:
                self.sides[inside], inside = arm, inside + 1
            else:
                self.sides[outside], outside = arm, outside + 1
        return self.k * (len(chosen) - self.k)

    def duel(self, n: int, chosen: Flags) -> tuple[int, int, float]:
        return self.sides[n % self.k], self.sides[self.k + n // self.k], self.epsilon

    def rows(self, arms: int) -> list[Row]:
        """Room for the smaller side of the cut, and for the arms that were on it lately."""
        count = min(max(4 * min(self.k, arms - self.k), _FEWEST_ROWS), arms)
        return [Row(arm, self.under_high(arm), self.epsilon) for arm in range(count)]

    def under_high(self, high: int) -> bool:
        return 2 * self.k <= len(self.sides)

    def baseline(self) -> int:
        return -1


def cut(k: int, epsilon: float, arms: int) -> Duels:
    return Duels(Cut(k, epsilon, np.arange(arms), np.arange(arms)))


def none_left_out(scores: Floats, chosen: Flags, epsilon: float) -> Flags:
    """Whether, in each row, no other arm beats a chosen one by more than `epsilon`."""
    weakest = np.where(chosen, scores, np.inf).min(axis=1, keepdims=True)
    return np.asarray((chosen | (scores <= weakest + epsilon + slack(scores))).all(axis=1))


@dataclass(frozen=True)
class Top(Question):
    """Name `k` arms such that no other has a mean more than `epsilon` better than any of theirs.

    The answer is a list, in the order of the estimates. That order carries no promise.
    """

    k: int

    linear = True
    designs = ("allocations", "rounds", "free")
    states = Wording("in the top", "likely in", "likely out", "ruled out")

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "k", whole_number("k", self.k))

    @property
    def places(self) -> int:
        return self.k

    def puzzle(self, model: Model, names: Names) -> Duels:
        if self.k >= len(names):
            raise ArmwiseError(f"Top({self.k}) needs more than {self.k:,} arms, and there are {len(names):,}. Lower k.")
        return cut(self.k, self.size(model, self.epsilon), len(names))

    def union(self, model: Model, names: Names) -> Union:
        return Union(self.k * (len(names) - self.k))

    def correct(self, model: Model, names: Names, scores: Floats, chosen: Flags) -> Flags:
        return none_left_out(scores, chosen, self.size(model, self.epsilon))

    @property
    def drift(self) -> str:
        return super().drift if self.epsilon else "the same arms are on top at every moment (all means may drift)"

    def crowded(self, arms: int) -> str | None:
        pairs = len(Cut(self.k, 0.0, np.arange(arms), np.arange(arms)).rows(arms)) * arms
        objection = f"would keep {pairs:,} pairs for Top({self.k}), and its limit is {MOST_PAIRS:,}"
        return objection if pairs > MOST_PAIRS else None

    def claim(self, answer: str) -> str:
        return f"no other arm's mean is {self.better}{self.tolerance} than that of any of {answer}"

    def headline(self, answer: str) -> str:
        return f"the top {self.k:,}{f' to within {self.epsilon:g}' if self.epsilon else ''}: {answer}"
