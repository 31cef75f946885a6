"""The question of which arm is best."""

from dataclasses import dataclass
from typing import Any

from armwise.goals.question import Names, Puzzle, Question, Union
from armwise.goals.top import cut, none_left_out
from armwise.models.model import Model
from armwise.numerics.state import Flags, Floats


@dataclass(frozen=True)
class Best(Question):
    """Name an arm whose mean is within `epsilon` of the best, wrong with chance at most `delta`.

    `epsilon` is in the rewards' own units. With `minimize`, the best arm has the lowest mean. Naming either of two
    equal arms is right. With a `min_duration` such as "7d", no arm is ruled out until the data covers that long.
    """

    delta: float = 0.05
    epsilon: float = 0.0
    minimize: bool = False
    min_duration: Any = None

    single = linear = True
    designs = ("allocations", "rounds", "free")

    @property
    def places(self) -> int:
        return 1

    def puzzle(self, model: Model, names: Names) -> Puzzle:
        return cut(1, self.size(model, self.epsilon), len(names))

    def union(self, model: Model, names: Names) -> Union:
        return Union(len(names) - 1)

    def correct(self, model: Model, names: Names, scores: Floats, chosen: Flags) -> Flags:
        return none_left_out(scores, chosen, self.size(model, self.epsilon))

    def claim(self, answer: str) -> str:
        return f"no arm's mean is {self.better} than that of {answer}{self.tolerance}"

    def headline(self, answer: str) -> str:
        return f"{answer} is {f'within {self.epsilon:g} of the ' if self.epsilon else ''}best"
