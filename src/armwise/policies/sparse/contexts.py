"""Let the policies for rows under `SparseLinear` choose among named arms in a context."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from armwise.board import Board, Setup
from armwise.models.sparse.crossed import Crossed
from armwise.models.sparse.model import SparseLinear
from armwise.numerics.parts import part
from armwise.numerics.state import Floats
from armwise.policies.policy import VARIANTS, Chooser, Strategy
from armwise.scenes.scene import Scene
from armwise.scenes.sparse_contexts import SparseContexts


@part
class Stager(NamedTuple):
    """The context in hand is made into a row for each arm before the inner policy looks."""

    inner: Chooser

    def choose(self, belief: Crossed, board: Board, rng: np.random.Generator) -> int:
        belief.stage()
        return self.inner.choose(belief, board, rng)

    def assigned(self, arm: int, board: Board) -> None:
        self.inner.assigned(arm, board)

    def learned(self, arm: int, belief: Crossed, board: Board) -> None:
        self.inner.learned(arm, belief, board)

    def shares(self, belief: Crossed, board: Board, out: Floats) -> None:
        belief.stage()
        self.inner.shares(belief, board, out)

    def steady(self, board: Board) -> bool:
        return False


def _stager(strategy: Strategy, setup: Setup) -> Stager:
    shaped = SparseLinear().on(np.zeros((setup.scene.room[1] * (setup.arms + 1), setup.arms)))
    return Stager(strategy.chooser(replace(setup, model=shaped, scene=Scene())))


VARIANTS.update({(name, SparseContexts): _stager for name in ("thompson", "ts-ucb", "horizon-index", "variance-ids")})
VARIANTS.update({(name, SparseContexts): None for name in ("bayes-ucb", "gp-ucb")})
