"""The question of naming any k of the best m arms."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from armwise.errors import ArmwiseError, whole_number
from armwise.goals.duels import Duels
from armwise.goals.question import Names, Question, Union, Wording, slack
from armwise.goals.top import Cut
from armwise.models.model import Model
from armwise.numerics.parts import part
from armwise.numerics.state import Flags, Floats, Ints


@part
class Spared(NamedTuple):
    """Each chosen arm against all the others but the m − k that ranked highest. A proof may spare any m − k."""

    cut: Cut
    m: int
    sides: Ints  # the chosen arms, then the rest from best to worst

    def guess(self, seen: Any, chosen: Flags) -> None:
        self.cut.guess(seen, chosen)

    def arrange(self, chosen: Flags) -> int:
        inside, outside = 0, self.cut.k
        for arm in self.cut.ranked:
            if chosen[arm]:
                self.sides[inside], inside = arm, inside + 1
            else:
                self.sides[outside], outside = arm, outside + 1
        return self.cut.k * (len(chosen) - self.m)

    def duel(self, n: int, chosen: Flags) -> tuple[int, int, float]:
        return self.sides[n % self.cut.k], self.sides[self.m + n // self.cut.k], self.cut.epsilon


@dataclass(frozen=True)
class AnyOfTop(Question):
    """Name `k` arms, each of which is among the best `m` or within `epsilon` of the m-th best.

    Near ties inside the top m need not be broken, so it can take far fewer samples than `Top(k)`.
    """

    k: int
    m: int

    spares = True
    states = Wording("in the top", "likely in", "likely not needed", "not needed")
    rough = "The shares are for sparing the arms next to the answer. Other proofs exist, so there is no lower bound."

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "k", whole_number("k", self.k))
        object.__setattr__(self, "m", whole_number("m", self.m, least=self.k))

    @property
    def places(self) -> int:
        return self.k

    def puzzle(self, model: Model, names: Names) -> Duels:
        if self.m >= (arms := len(names)):
            raise ArmwiseError(f"Each of {arms:,} arms is among the best {self.m:,}. Lower m.")
        cut = Cut(self.k, self.size(model, self.epsilon), np.arange(arms), np.arange(arms))
        return Duels(Spared(cut, self.m, np.arange(arms)))

    def union(self, model: Model, names: Names) -> Union:
        return Union(self.m * (len(names) - self.m))

    def correct(self, model: Model, names: Names, scores: Floats, chosen: Flags) -> Flags:
        bar = np.sort(scores, axis=1)[:, [-self.m]] - self.size(model, self.epsilon) - slack(scores)
        return np.asarray((~chosen | (scores >= bar)).all(axis=1))

    def claim(self, answer: str) -> str:
        return f"fewer than {self.m:,} arms have a mean {self.better}{self.tolerance} than that of any of {answer}"

    def headline(self, answer: str) -> str:
        return f"{self.k:,} of the top {self.m:,}{f' to within {self.epsilon:g}' if self.epsilon else ''}: {answer}"
