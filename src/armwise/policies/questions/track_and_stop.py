"""Sample by the shares that would be best if the estimates were true."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from armwise.board import Board, Setup, Stopping
from armwise.errors import ArmwiseError, real_number
from armwise.goals.above import Bar
from armwise.goals.question import Puzzle
from armwise.goals.shares import Oracle, oracle
from armwise.goals.star import Star
from armwise.numerics.draws import same
from armwise.numerics.parts import kernel, part
from armwise.numerics.state import Flags, Floats, scalars
from armwise.policies.policy import Chooser, Strategy
from armwise.policies.questions.sampling import judges_arms
from armwise.policies.questions.tracking import TRACKINGS, tracker

_EXACT_ARMS = 32
_REFRESH = 1 / 32


class Solved:
    draws: float  # when the shares were last worked out; 0 before that


@part
class Optimum(NamedTuple):
    puzzle: Puzzle
    oracle: Oracle
    refresh: float
    sticky: bool
    solved: Solved
    guessed: Flags
    spare: Floats

    def update(self, seen: Any, draws: float, board: Board, chosen: Flags, shares: Floats) -> None:
        last = self.solved.draws
        if draws < last * (1 + self.refresh):
            if not self.sticky:
                self.puzzle.guess(seen, chosen)
            return
        self.solved.draws = draws
        self.puzzle.guess(seen, self.guessed)
        value = self.oracle.shares(seen, self.guessed, self.spare)
        challenged = self.sticky and last > 0 and not same(self.guessed, chosen)
        if challenged and _plausible(self.oracle.shares(seen, chosen, shares), value, draws):
            return
        for arm in range(len(shares)):
            chosen[arm], shares[arm] = self.guessed[arm], self.spare[arm]
            if self.sticky:
                board.estimate[arm] = 1.0 if chosen[arm] else -1.0


@kernel
def _plausible(held: float, best: float, draws: float) -> bool:
    """Whether an answer of this value is right for the estimates, and may be as quick to prove as the best.

    The root of an answer's evidence moves about as far as the estimates do, in units of the root of a divergence.
    """
    return held > 1e-200 and math.sqrt(draws * best) - math.sqrt(draws * held) <= math.sqrt(math.log(draws))


@dataclass(frozen=True)
class TrackAndStop(Strategy):
    """Track the optimal shares of the estimates (Garivier and Kaufmann 2016).

    Args:
        tracking: "D" takes the arm furthest below its latest share, and "C" below the sum of its shares so far.
            "best-challenger" chooses only among the arms of the closest rival. All keep every arm near √t asks.
        sticky: Where `epsilon` makes several answers right, keep to one for as long as it may be the quickest to
            prove (after Degenne and Koolen 2019).
        refresh: Solve again when the samples have grown by this share. By default it is 0, after every reward, for
            up to 32 arms with a direct solver, and otherwise 1/32.
    """

    tracking: str = "D"
    sticky: bool = False
    refresh: float | None = None

    name = "track-and-stop"
    split = "optimal"

    def __post_init__(self) -> None:
        if not isinstance(self.tracking, str) or self.tracking not in TRACKINGS:
            raise ArmwiseError(f"tracking must be one of {', '.join(map(repr, TRACKINGS))}, not {self.tracking!r:.80}.")
        if not isinstance(self.sticky, bool):
            raise ArmwiseError(f"sticky must be True or False, not {self.sticky!r:.80}.")
        if self.refresh is not None:
            object.__setattr__(self, "refresh", real_number("refresh", self.refresh, least=0, most=1))

    def objection(self, setup: Setup) -> str | None:
        if (objection := super().objection(setup)) or not self.sticky:
            return objection
        if setup.goal.epsilon == 0:
            return "is sticky only where several answers can be right, which takes an epsilon above 0"
        return None if judges_arms(setup) else "is sticky only for questions about the means of independent arms"

    def stopping(self, threshold: str) -> Stopping:
        return Stopping(threshold, favours=self.sticky)

    def build(self, setup: Setup) -> Chooser:
        arms, puzzle = setup.arms, setup.puzzle()
        solver = oracle(puzzle, arms)
        cheap = arms <= _EXACT_ARMS and isinstance(solver, Star | Bar)
        refresh = self.refresh if self.refresh is not None else 0.0 if cheap else _REFRESH
        aim = Optimum(puzzle, solver, refresh, self.sticky, scalars(Solved), np.zeros(arms, bool), np.zeros(arms))
        return tracker(setup, aim, self.tracking, forces=True)
