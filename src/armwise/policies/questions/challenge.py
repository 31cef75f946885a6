"""Sample against the closest rival, for any question."""

from typing import Any, NamedTuple

import numpy as np

from armwise.board import Board, Setup
from armwise.goals.question import Puzzle, Rival, new_rival
from armwise.numerics.draws import locate
from armwise.numerics.parts import part
from armwise.numerics.state import Flags, Floats
from armwise.policies.questions.sampling import count_asks, least_asks, rarest, starved


@part
class Challenge(NamedTuple):
    """Draw an arm with a chance equal to its share of the evidence against the closest rival (You et al. 2023)."""

    puzzle: Puzzle
    rival: Rival
    chosen: Flags
    asks: Floats
    cumulative: Floats
    nudge: float  # evidence credited to each arm in play, where a gain of 0 may be the bad luck of a few rewards

    def choose(self, seen: Any, board: Board, rng: np.random.Generator) -> int:
        board.now.tag, board.now.probability = 0, 1.0
        asks, total = self.asks, 0.0
        arm = starved(seen, board, asks, least_asks(len(asks), count_asks(seen, board, asks)))
        if arm >= 0:
            return arm
        self.puzzle.guess(seen, self.chosen)
        self.puzzle.closest(seen, asks, self.chosen, self.rival)
        for arm in range(len(asks)):
            nudge = self.nudge if self.rival.gains[arm] > 0 else 0.0
            total += min(asks[arm] * self.rival.gains[arm] + nudge, 1e200) if board.eligible[arm] else 0.0
            self.cumulative[arm] = total
        if not total > 0:
            return rarest(asks, board.eligible)
        for arm in range(len(asks)):
            self.cumulative[arm] /= total
        arm = locate(self.cumulative, rng.random())
        board.now.probability = self.cumulative[arm] - (self.cumulative[arm - 1] if arm else 0.0)
        return arm

    def assigned(self, arm: int, board: Board) -> None:
        pass

    def learned(self, arm: int, seen: Any, board: Board) -> None:
        pass

    def shares(self, seen: Any, board: Board, out: Floats) -> None:
        pass

    def steady(self, board: Board) -> bool:
        return False


def challenge(setup: Setup) -> Challenge:
    arms, nudge = setup.arms, 0.0 if setup.question.of_means else 0.5
    puzzle = setup.question.challenger(setup.puzzle())
    return Challenge(puzzle, new_rival(arms), np.zeros(arms, bool), np.zeros(arms), np.zeros(arms), nudge)
