"""The hypotheses that an experiment's rewards still allow."""

from collections.abc import Hashable
from dataclasses import dataclass


@dataclass(frozen=True)
class ConfidenceSet:
    """With chance at least 1 − `delta`, the true hypothesis is among the `members` at every moment."""

    members: tuple[Hashable, ...]
    fit: Hashable  # the hypothesis with the least squared error
    delta: float
    squared_radius: float
    squared_distances: dict[Hashable, float]  # of each hypothesis's means from the fit's, summed over the rewards
    intervals: dict[Hashable, tuple[float, float]]  # each action's least and greatest mean among the members

    def __contains__(self, hypothesis: object) -> bool:
        return hypothesis in self.members

    def __len__(self) -> int:
        return len(self.members)
