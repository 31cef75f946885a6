"""Questions about rows of features. A rival is a θ that reverses one pair of rows, or takes one across a threshold."""

import math
from typing import Any, NamedTuple

import numpy as np

from armwise.goals.above import Bar
from armwise.goals.duels import Pairing
from armwise.goals.judge import Judge
from armwise.goals.question import Rival
from armwise.models.features.fit import ORIGIN, Fit, dimensions
from armwise.numerics.factor import Factor, new_factor, project
from armwise.numerics.parts import kernel, part
from armwise.numerics.state import Flags, Floats

RIDGE = 1e-13  # of the weights' sum, so that weights which do not span the rows still give a rival


@part
class Level(NamedTuple):
    """Each row against the row of zeros."""

    bar: Bar

    def guess(self, seen: Any, chosen: Flags) -> None:
        self.bar.guess(seen, chosen)

    def arrange(self, chosen: Flags) -> int:
        return len(chosen)

    def duel(self, n: int, chosen: Flags) -> tuple[int, int, float]:
        return (n, ORIGIN, -self.bar.edge(n, chosen)) if chosen[n] else (ORIGIN, n, self.bar.edge(n, chosen))


@part
class RowDuels(NamedTuple):
    """With c the difference of two rows, reversing them costs (c·θ + margin)² / (2σ² cᵀV⁻¹c) (Soare et al. 2014)."""

    pairing: Pairing
    design: Factor
    c: Floats
    shift: Floats

    def guess(self, seen: Fit, chosen: Flags) -> None:
        self.pairing.guess(seen, chosen)

    def closest(self, seen: Fit, weights: Floats, chosen: Flags, rival: Rival) -> float:
        return _closest(self, seen, weights, chosen, rival)

    def settled(self, n: int, seen: Fit, chosen: Flags) -> bool:
        """Whether no θ in the confidence set reverses duel `n`."""
        high, low, margin = self.pairing.duel(n, chosen)
        return seen.most_ahead(low, high) <= margin

    def proven(self, seen: Fit, chosen: Flags, judge: Judge) -> bool:
        duels = self.pairing.arrange(chosen)
        for _ in range(duels):
            if not self.settled(judge.last.blocker % duels, seen, chosen):
                return False
            judge.last.blocker = (judge.last.blocker + 1) % duels
        return True

    def doubt(self, seen: Fit, chosen: Flags, judge: Judge, open: Flags) -> None:
        for arm in range(len(open)):
            open[arm] = False
        for n in range(self.pairing.arrange(chosen)):
            high, low, _ = self.pairing.duel(n, chosen)
            if not self.settled(n, seen, chosen):
                open[low if high == ORIGIN else high] = open[high if low == ORIGIN else low] = True


@kernel
def _closest(self: RowDuels, seen: Fit, weights: Floats, chosen: Flags, rival: Rival) -> float:
    total, least, nearest, step = 0.0, math.inf, -1, 0.0
    for arm in range(len(weights)):
        total += weights[arm]
        rival.means[arm], rival.gains[arm] = seen.average[arm], 0.0
    seen.inform(weights, RIDGE * total if total > 0 else 1.0, self.design)
    for n in range(self.pairing.arrange(chosen)):
        high, low, margin = self.pairing.duel(n, chosen)
        if seen.contrast(high, low, self.c):
            gap = max(seen.gap(high, low) + margin, 1e-100 * math.sqrt(seen.now.noise))  # a tie still needs samples
            variance = self.design.whiten(self.c, self.shift)
            if gap * gap / variance < least:
                least, nearest, step = gap * gap / variance, n, gap / variance
    if nearest < 0:
        return math.inf
    high, low, _ = self.pairing.duel(nearest, chosen)
    seen.contrast(high, low, self.c)
    self.design.whiten(self.c, self.shift)
    self.design.colour(self.shift)
    project(seen.columns, self.shift, rival.gains)
    cost = 0.0
    for arm in range(len(weights)):
        moved = step * rival.gains[arm]
        rival.means[arm], rival.gains[arm] = seen.average[arm] - moved, moved * moved / (2 * seen.now.noise)
        cost += weights[arm] * rival.gains[arm]
    return cost


def on_rows(puzzle: Any, columns: Floats) -> RowDuels:
    """The same question as a puzzle of duels, or a `Bar`, asks of independent arms."""
    d = dimensions(columns)
    return RowDuels(Level(puzzle) if isinstance(puzzle, Bar) else puzzle.pairing, new_factor(d), *np.zeros((2, d)))
