"""Learn the best shares while sampling, by playing against the closest rival."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from armwise.board import Board, Setup
from armwise.goals.question import Puzzle, Rival, new_rival
from armwise.numerics.adahedge import hedge_step, hedge_weights
from armwise.numerics.draws import lowest, same
from armwise.numerics.parts import kernel, part
from armwise.numerics.state import Flags, Floats
from armwise.policies.policy import Chooser, Strategy
from armwise.policies.questions.tracking import tracker

_LEARNERS = 8  # answers are too many to have one each, so the latest so many do
_FIRST_GAP = 0.01
_MOST_GAIN = 100.0  # an estimate on the edge of the range would otherwise make one gain endless


@part
class Hedge(NamedTuple):
    """An AdaHedge learner (de Rooij et al. 2014) in each row."""

    puzzle: Puzzle
    rival: Rival
    answers: Flags
    sums: Floats  # of each arm's gains
    gaps: Floats  # the sum of the mix gain less the learner's own
    used: Floats  # when it last played, or 0

    def update(self, seen: Any, draws: float, board: Board, chosen: Flags, shares: Floats) -> None:
        self.puzzle.guess(seen, chosen)
        row, arms = _learner(self, chosen), len(shares)
        self.used[row] = draws
        hedge_weights(self.sums[row], self.gaps[row], shares)
        self.puzzle.closest(seen, shares, chosen, self.rival)
        gains, level = self.rival.gains, math.log(draws)
        for arm in range(arms):
            gains[arm] = (math.sqrt(min(gains[arm], _MOST_GAIN)) + math.sqrt(level / max(seen.pulls[arm], 1.0))) ** 2
        self.gaps[row] = hedge_step(self.sums[row], self.gaps[row], shares, gains)


@kernel
def _learner(self: Hedge, chosen: Flags) -> int:
    """The answer's row. A new answer takes the one that has been idle longest."""
    for row in range(len(self.used)):
        if self.used[row] > 0 and same(self.answers[row], chosen):
            return row
    row = lowest(self.used)
    self.gaps[row] = _FIRST_GAP
    for arm in range(len(chosen)):
        self.answers[row, arm], self.sums[row, arm] = chosen[arm], 0.0
    return row


def hedge(puzzle: Puzzle, arms: int) -> Hedge:
    rows = _LEARNERS, arms
    return Hedge(puzzle, new_rival(arms), np.zeros(rows, bool), np.zeros(rows), *np.zeros((2, _LEARNERS)))


@dataclass(frozen=True)
class Game(Strategy):
    """AdaHedge proposes shares, the closest rival replies, and counts track the average (Degenne et al. 2019).

    Each reward is one step, with no optimisation and no forced exploration. An arm with N samples and the gain g
    against the rival is credited with (√g + √(ln t / N))². For Gaussian rewards that is the largest gain within
    the arm's interval at the level ln t, and it needs nothing of a question but its closest rival.
    """

    name = "game"
    split = "optimal"

    def build(self, setup: Setup) -> Chooser:
        return tracker(setup, hedge(setup.puzzle(), setup.arms), "C", forces=False)
