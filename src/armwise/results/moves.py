"""The table of a game tree's result, which has a row for each move of the root."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from armwise.goals.trees.best_move import BestMove, moves_of
from armwise.goals.trees.tree import Shape, move_values
from armwise.models.intervals import intervals
from armwise.numerics.state import Ints
from armwise.results.pages.ranking import Ranking
from armwise.results.wording import counted


@dataclass(frozen=True, eq=False)
class Moves(Ranking):
    """The fields that it inherits are about the leaves, but `setup.arms` counts the moves."""

    shape: Shape
    moves: NDArray[Any]
    ranked: Ints
    beaten: NDArray[np.bool_]

    heading = "move"

    def contenders(self) -> list[Any]:
        return list(self.moves[self.ranked[~self.beaten[self.ranked]]])

    def answer(self) -> Any:
        return self.moves[self.ranked[0]]

    def progress(self) -> str:
        return f"the best move is among the {counted(len(self.contenders()), 'contender')}"

    def columns(self, rows: int | None = None) -> dict[str, NDArray[Any]]:
        goal, shown = self.setup.goal, self.ranked[:rows]
        scale, leaves = (
            self.setup.model.scale(goal.minimize),
            intervals(self.belief, np.arange(len(self.names)), goal.delta),
        )
        ends = np.sort(scale.reward(np.array([move_values(self.shape, end) for end in leaves.T])), axis=0)[:, shown]
        others = f"at most {goal.epsilon:g} better" if self.decided and goal.epsilon else "contender"
        states = np.where(self.beaten[shown], "ruled out", others).astype(object)
        if self.decided or self.has_data:
            states[0] = "winner" if self.decided else "leader"
        return {
            "arm": self.moves[shown],
            "samples": np.bincount(moves_of(self.shape), self.samples).astype(np.int64)[shown],
            "estimate": scale.reward(move_values(self.shape, self.estimate))[shown],
            "low": ends[0],
            "high": ends[1],
            "state": states,
        }


def by_move(goal: BestMove, plain: Ranking) -> Moves:
    shape, moves = goal.shape(list(plain.names)), np.fromiter(goal.layout.moves, object)
    first = np.unique(moves_of(shape), return_index=True)[1]  # a move's leaves are all marked alike
    beaten = plain.out[first] & (not (plain.decided and goal.epsilon))
    ranked = np.lexsort((-move_values(shape, plain.estimate), beaten, ~plain.chosen[first]))
    setup = replace(plain.setup, arms=len(moves))
    return plain.recast(Moves, setup=setup, shape=shape, moves=moves, ranked=ranked, beaten=beaten)
