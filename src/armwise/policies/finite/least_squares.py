"""Optimism over a least-squares confidence set of hypotheses."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from armwise.board import Board, Setup
from armwise.errors import real_number
from armwise.models.finite.hypotheses import Hypotheses
from armwise.models.finite.least_squares import fit, squared_radius
from armwise.models.finite.weights import Weights
from armwise.numerics.parts import part
from armwise.numerics.state import Floats, Ints, integers
from armwise.policies.earning.ties import draw_tied, share_tied
from armwise.policies.policy import EarningStrategy


@part
class SetOptimist(NamedTuple):
    beta: float  # in squared scores
    distance: Floats
    tied: Ints

    def leaders(self, belief: Weights, board: Board) -> int:
        """List the eligible arms with the highest upper bound in `tied`, and count them."""
        fit(belief, self.distance)
        ties, highest = 0, -math.inf
        for arm in range(len(self.tied)):
            upper = -math.inf
            for h in range(len(self.distance)):
                if self.distance[h] <= self.beta:
                    upper = max(upper, belief.means[h, arm])
            if board.eligible[arm] and upper >= highest:
                ties = ties + 1 if upper == highest else 1
                self.tied[ties - 1], highest = arm, upper
        return ties

    def choose(self, belief: Weights, board: Board, rng: np.random.Generator) -> int:
        return draw_tied(self.tied, self.leaders(belief, board), board, rng)

    def assigned(self, arm: int, board: Board) -> None:
        pass

    def learned(self, arm: int, belief: Weights, board: Board) -> None:
        pass

    def shares(self, belief: Weights, board: Board, out: Floats) -> None:
        share_tied(self.tied, self.leaders(belief, board), out)

    def steady(self, board: Board) -> bool:
        return True


@dataclass(frozen=True)
class LeastSquaresUCB(EarningStrategy):
    """Choose the action with the highest mean under any hypothesis in the confidence set (Russo and Van Roy 2013).

    The set holds every f with Σ (f − fit)(action)² ≤ 8η² ln(N/δ), summed over the rewards received. It assumes only
    that one hypothesis has the true means and that rewards are η-sub-Gaussian, and it ignores the prior. Ties have
    equal chances. Pending asks are not counted, so a batch may all go to one action.

    Args:
        delta: The most that the chance can be of the truth ever leaving the set.
    """

    delta: float = 0.05

    name = "least-squares-ucb"

    def __post_init__(self) -> None:
        object.__setattr__(self, "delta", real_number("delta", self.delta, above=0, below=1))

    def objection(self, setup: Setup) -> str | None:
        if not setup.earns:
            return super().objection(setup)
        if not isinstance(setup.model, Hypotheses):
            return "needs the model Hypotheses"
        return "assumes that the truth never changes, so it takes no half_life" if setup.earn.half_life else None

    def build(self, setup: Setup) -> SetOptimist:
        model = setup.model
        assert isinstance(model, Hypotheses)
        beta = squared_radius(model, self.delta) / model.scale(setup.goal.minimize).unit ** 2
        return SetOptimist(beta, np.zeros(len(model.names)), integers(setup.arms))
