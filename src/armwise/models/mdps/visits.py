"""What is kept of the rewards and next states of an MDP's pairs."""

from typing import Any, NamedTuple

import numpy as np

from armwise.models.belief import Belief, Family
from armwise.models.mdps.process import Process, study
from armwise.numerics.factor import dot
from armwise.numerics.parts import kernel, part
from armwise.numerics.state import Flags, Floats

_GROWTH = 1 / 64  # of the samples, between two fits


@part
class Visits(NamedTuple):
    """A `Belief` of the scores. `process` is fitted again as the samples grow, and depends on them alone."""

    family: Family
    pulls: Floats
    average: Floats
    squares: Floats
    cubes: Floats
    items: Floats  # the next state of the decision in hand, counted from 1
    counts: Floats  # of each arm's next states
    totals: Floats  # of the scores that came with each
    process: Process

    def moments(self) -> Belief:
        return Belief(self.family, self.pulls, self.average, self.squares, self.cubes)

    def learn(self, arm: int, score: float) -> None:
        if 1 <= self.items[0] <= self.counts.shape[1]:
            self.moments().learn(arm, score)
            self.counts[arm, int(self.items[0]) - 1] += 1
            self.totals[arm, int(self.items[0]) - 1] += score
            fitted = self.process.figures.draws
            if self.draws() >= fitted + max(fitted * _GROWTH, len(self.pulls) // 16):
                fit(self)

    def merge(self, arm: int, n: float, average: float, squares: float) -> None:
        """Totals have no next states, so the experiment refuses them."""

    def hear(self, arm: int, score: float) -> bool:
        return False

    def hear_totals(self, batch: Any) -> None:
        pass

    def favourite(self, guess: int, out: Flags, estimate: Floats) -> int:
        return guess

    def draws(self) -> float:
        return self.moments().draws()

    def trusts(self, arm: int) -> bool:
        return bool(self.process.samples[arm] > 0)


def new_visits(belief: Belief, process: Process) -> Visits:
    counts, totals = np.zeros((2, *process.effects.shape))
    return Visits(*belief, np.zeros(1), counts, totals, process)


@kernel
def fit(self: Visits) -> None:
    process, (arms, states) = self.process, self.counts.shape
    for arm in range(arms):
        process.samples[arm], process.rewards[arm] = self.pulls[arm], self.average[arm]
        for state in range(states if self.pulls[arm] > 0 else 0):
            process.chances[arm, state] = self.counts[arm, state] / self.pulls[arm]
    study(process)
    values, discount = process.solution.values, process.solution.discount
    for arm in range(arms):
        squares, centre = self.squares[arm], dot(process.chances[arm], values)
        for state in range(states):
            count, step = self.counts[arm, state], discount * (values[state] - centre)
            squares += step * (count * step + 2 * (self.totals[arm, state] - count * self.average[arm]))
        process.variances[arm] = max(squares, 0.0) / max(self.pulls[arm], 1.0)
    process.figures.draws = self.draws()
