"""Thompson sampling's one draw of every arm, for a slate. A deck may `look` once, and then `shuffle` many times."""

import math
from typing import Any, NamedTuple

import numpy as np

from armwise.board import Board
from armwise.models.contexts.outlook import Outlook
from armwise.numerics.factor import add_multiple
from armwise.numerics.parts import part
from armwise.numerics.state import Floats
from armwise.policies.policy import Chooser


@part
class NoDraw(NamedTuple):
    unused: int = 0

    def look(self, belief: Any) -> None:
        pass

    def shuffle(self, belief: Any, board: Board, rng: np.random.Generator) -> None:
        pass


@part
class EachDraw(NamedTuple):
    """For independent arms, whose own sampler draws only those that might come first."""

    values: Floats

    def look(self, belief: Any) -> None:
        pass

    def shuffle(self, belief: Any, board: Board, rng: np.random.Generator) -> None:
        for arm in range(len(self.values)):
            if board.eligible[arm]:
                self.values[arm] = belief.of(arm).sample(rng)


@part
class JointDraw(NamedTuple):
    """For a sampler that leaves each arm's draw in its `values`."""

    sampler: Chooser

    def look(self, belief: Any) -> None:
        pass

    def shuffle(self, belief: Any, board: Board, rng: np.random.Generator) -> None:
        self.sampler.choose(belief, board, rng)


@part
class ContextDraw(NamedTuple):
    outlook: Outlook
    values: Floats

    def look(self, belief: Any) -> None:
        self.outlook.look(belief)

    def shuffle(self, belief: Any, board: Board, rng: np.random.Generator) -> None:
        for arm in range(len(self.values)):
            self.values[arm] = self.outlook.mean[arm] + math.sqrt(self.outlook.own[arm]) * rng.standard_normal()
        for j in range(belief.regression.size()):
            add_multiple(self.values, rng.standard_normal(), self.outlook.factor[:, j])


@part
class Highest(NamedTuple):
    values: Floats

    def choose(self, belief: Any, board: Board, rng: np.random.Generator) -> int:
        winner, best = -1, -math.inf
        for arm in range(len(self.values)):
            if board.eligible[arm] and (self.values[arm] > best or winner < 0):
                winner, best = arm, self.values[arm]
        board.now.probability = math.nan
        return winner


def deck_for(sampler: Any, arms: int) -> tuple[Any, Any]:
    """A deck, and the chooser that reads it."""
    if hasattr(sampler, "values"):
        return JointDraw(sampler), Highest(sampler.values)
    values = np.zeros(arms)
    return ContextDraw(sampler.outlook, values) if hasattr(sampler, "outlook") else EachDraw(values), Highest(values)
