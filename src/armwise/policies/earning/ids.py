"""Information-directed sampling, for any model that can appraise its actions."""

from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from armwise.board import Board, Setup
from armwise.models.appraisal import Appraisal, Appraiser, new_appraisal
from armwise.numerics.mixture import draw_action, write_mixture
from armwise.numerics.parts import part
from armwise.numerics.state import Floats
from armwise.policies.policy import EarningStrategy


@part
class Director(NamedTuple):
    appraiser: Appraiser
    appraisal: Appraisal

    def choose(self, belief: Any, board: Board, rng: np.random.Generator) -> int:
        self.appraiser.appraise(belief, board.pending, board.eligible, self.appraisal)
        arm, probability = draw_action(self.appraisal.regret, self.appraisal.gain, board.eligible, rng)
        board.now.probability = probability
        return arm

    def assigned(self, arm: int, board: Board) -> None:
        pass

    def learned(self, arm: int, belief: Any, board: Board) -> None:
        pass

    def shares(self, belief: Any, board: Board, out: Floats) -> None:
        self.appraiser.appraise(belief, board.pending, board.eligible, self.appraisal)
        write_mixture(self.appraisal.regret, self.appraisal.gain, board.eligible, out)

    def steady(self, board: Board) -> bool:
        return False


@dataclass(frozen=True)
class IDS(EarningStrategy):
    """Draw from the mixture of arms with the least (expected regret)² / (information gain) (Russo and Van Roy 2018).

    The gain is the mutual information between the next outcome and which arm is best, under the model's posterior.
    Pending asks lower an arm's gain, which spreads a batch over the arms.
    """

    name = "ids"
    variance: ClassVar[bool] = False

    def objection(self, setup: Setup) -> str | None:
        if not setup.earns:
            return super().objection(setup)
        if setup.model.featured and not self.variance:
            return f"cannot measure mutual information under {setup.model}"
        return None if setup.model.appraises else f"cannot measure information under {setup.model}"

    def build(self, setup: Setup) -> Director:
        appraiser = setup.model.appraiser(setup.arms, setup.goal.minimize, self.variance)
        return Director(appraiser, new_appraisal(setup.arms))


@dataclass(frozen=True)
class VarianceIDS(IDS):
    """IDS whose gain is the variance, over which arm is best, of an arm's expected reward (Russo and Van Roy 2018).

    It keeps the same regret bounds, but sees only what the mean of a reward reveals.
    """

    name = "variance-ids"
    variance = True
