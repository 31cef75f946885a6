"""Value a pull by how much it is expected to raise the best posterior mean."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from armwise.board import Board, Setup
from armwise.models.independent.laws import NormalLaw
from armwise.models.independent.posterior import Posterior
from armwise.numerics.parts import inlined, part
from armwise.numerics.state import Floats, Ints, integers
from armwise.policies.earning.bounds import memory
from armwise.policies.earning.ties import draw_tied, share_tied
from armwise.policies.policy import EarningStrategy


@part
class Gradient(NamedTuple):
    binary: bool
    horizon: float  # 0 if there is none
    most: float  # rounds that what is learned can serve
    discounted: bool
    centre: Floats  # each arm's posterior mean
    stride: Floats  # how far one more reward moves it; negative where both are out of date
    tied: Ints

    def choose(self, belief: Posterior, board: Board, rng: np.random.Generator) -> int:
        return draw_tied(self.tied, _contest(self, belief, board), board, rng)

    def assigned(self, arm: int, board: Board) -> None:
        self.stride[arm] = -1.0

    def learned(self, arm: int, belief: Posterior, board: Board) -> None:
        for changed in range(max(arm, 0), len(self.stride) if arm < 0 else arm + 1):
            self.stride[changed] = -1.0

    def shares(self, belief: Posterior, board: Board, out: Floats) -> None:
        share_tied(self.tied, _contest(self, belief, board), out)

    def steady(self, board: Board) -> bool:
        return False

    def rounds_left(self, rounds: float) -> float:
        left = self.horizon - rounds - 1
        return min(left if left >= 0 else math.inf if self.discounted else rounds + 1, self.most)

    def refresh(self, arm: int, pending: float, posterior: Posterior) -> None:
        mean, variance = posterior.of(arm).mean(), posterior.of(arm, pending).sd() ** 2
        self.centre[arm] = mean
        if self.binary:  # the gap between the means after a success and after a failure
            self.stride[arm] = variance / max(mean * (1 - mean), 1e-300)
        else:
            self.stride[arm] = variance / max(math.sqrt(variance + posterior.noise(arm)), 1e-300)

    def worth(self, arm: int, rival: float, left: float, best: float) -> float:
        """Against the best other mean. It may stop at a bound that is already below `best`."""
        mean, stride = float(self.centre[arm]), float(self.stride[arm])
        gap = abs(mean - rival)
        if self.binary:
            towards = mean if mean <= rival else 1 - mean  # the chance of the outcome that moves it to the rival
            return mean + left * towards * max((1 - towards) * stride - gap, 0.0)
        if gap >= 40 * stride:
            return mean
        square = (gap / stride) ** 2
        bound = mean + left * stride * 0.4 / ((1 + square) * (1 + square / 2 + square * square / 8))
        return bound if bound < best else mean + left * NormalLaw(0.0, stride).excess(gap)[0]


@inlined
def _contest(self: Gradient, posterior: Posterior, board: Board) -> int:
    """List the eligible arms with the highest index, in order, and say how many there are."""
    leader, first, second = -1, -math.inf, -math.inf
    for arm in range(len(self.centre)):
        if self.stride[arm] < 0:
            self.refresh(arm, float(board.pending[arm]), posterior)
        if board.eligible[arm] and self.centre[arm] > second:
            second = min(self.centre[arm], first)
            if self.centre[arm] > first:
                leader, first = arm, self.centre[arm]
    left = self.rounds_left(board.now.rounds)
    best, ties = first, 0
    for arm in range(len(self.centre)):
        if board.eligible[arm]:
            index = self.worth(arm, second if arm == leader else first, left, best)
            if index > best:
                best, ties = index, 0
            if index == best:
                self.tied[ties] = arm
                ties += 1
    return ties


@dataclass(frozen=True)
class KnowledgeGradient(EarningStrategy):
    """Choose the highest posterior mean + (rounds left) · v (Ryzhov, Powell and Frazier 2012).

    v is the expected rise in the best posterior mean from one more reward. It is exact for Bernoulli rewards and known
    Gaussian noise; otherwise the mean's move is taken to be normal. The rounds left are at most γ / (1 − γ) under a
    discount; with neither that nor a horizon they are the rounds gone. It can settle on a worse arm for good.
    """

    name = "knowledge-gradient"

    def build(self, setup: Setup) -> Gradient:
        goal, arms = setup.earn, setup.arms
        most = min(memory(setup), goal.discount / (1 - goal.discount) if goal.discount else math.inf)
        settings = setup.model.binary, float(goal.horizon or 0), most, goal.discount is not None
        return Gradient(*settings, np.zeros(arms), np.full(arms, -1.0), integers(arms))
