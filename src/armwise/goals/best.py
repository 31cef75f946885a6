"""The goal of naming the best arm."""

from dataclasses import dataclass
from typing import Any

from armwise.durations import seconds
from armwise.errors import real_number


@dataclass(frozen=True)
class Best:
    """Name an arm whose mean is within `epsilon` of the best, wrong with chance at most `delta`.

    `epsilon` is in the rewards' own units. With `minimize`, the best arm has the lowest mean. Naming either of two
    equal arms is right. With a `min_duration` such as "7d", no arm is ruled out until the data covers that long.
    """

    delta: float = 0.05
    epsilon: float = 0.0
    minimize: bool = False
    min_duration: Any = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "delta", real_number("delta", self.delta, above=0, below=1))
        object.__setattr__(self, "epsilon", real_number("epsilon", self.epsilon, least=0))
        if self.min_duration is not None:
            object.__setattr__(self, "min_duration", seconds("min_duration", self.min_duration))

    def claim(self, answer: str) -> str:
        better = "lower" if self.minimize else "higher"
        margin = f" by more than {self.epsilon:g}" if self.epsilon else ""
        return f"no arm's mean is {better} than that of {answer}{margin}"
