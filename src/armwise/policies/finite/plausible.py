"""Thompson sampling and optimism, where the posterior is a finite list of hypotheses."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from armwise.board import Board, Setup
from armwise.models.finite.coded import CodedModel, FinitePosterior
from armwise.numerics.draws import accumulate, locate
from armwise.numerics.parts import part
from armwise.numerics.state import Floats
from armwise.policies.policy import VARIANTS, EarningStrategy


@part
class Matcher(NamedTuple):
    """Acts on a hypothesis drawn from the posterior: on any, or if `hopeful` on the best of the plausible."""

    hopeful: bool
    weights: Floats
    cumulative: Floats

    def choose(self, belief: FinitePosterior, board: Board, rng: np.random.Generator) -> int:
        self.shares(belief, board, self.weights)
        total = accumulate(self.weights, self.cumulative)
        arm = locate(self.cumulative, rng.random())
        board.now.probability = self.weights[arm] / total
        return arm

    def assigned(self, arm: int, board: Board) -> None:
        pass

    def learned(self, arm: int, belief: FinitePosterior, board: Board) -> None:
        pass

    def shares(self, belief: FinitePosterior, board: Board, out: Floats) -> None:
        if self.hopeful:
            belief.hopes(1 / (board.now.rounds + 1), board.eligible, out)
        else:
            belief.chances(board.eligible, out)

    def steady(self, board: Board) -> bool:
        return not self.hopeful


def _matcher(hopeful: bool, setup: Setup) -> Matcher:
    return Matcher(hopeful, np.zeros(setup.arms), np.zeros(setup.arms))


VARIANTS["thompson", CodedModel] = lambda strategy, setup: _matcher(False, setup)


@dataclass(frozen=True)
class PlausibleUCB(EarningStrategy):
    """Choose the action with the highest mean under any plausible hypothesis (Russo and Van Roy 2014).

    At ask t, a hypothesis is plausible if it is at least 1/t times as likely as the likeliest. Ties go by posterior
    chance. Pending asks are not counted, so a batch may all go to one action.
    """

    name = "ucb"

    def objection(self, setup: Setup) -> str | None:
        if not setup.earns:
            return super().objection(setup)
        return None if isinstance(setup.model, CodedModel) else "needs the model Hypotheses"

    def build(self, setup: Setup) -> Matcher:
        return _matcher(True, setup)
