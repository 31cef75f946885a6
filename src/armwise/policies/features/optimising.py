"""Policies for a set of actions that is reached through its optimiser.

A random choice logs a probability of NaN, as estimating it takes a thousand times the work of choosing.
`Experiment.estimate_probability` does that later, from the log.
"""

import math
from typing import Any, NamedTuple, Protocol

import numpy as np

from armwise.board import Board, Setup
from armwise.errors import ArmwiseError
from armwise.numerics.factor import add_multiple, dot, fill
from armwise.numerics.parts import part
from armwise.numerics.state import Floats, copy_padded
from armwise.policies.features.oful import ball_square
from armwise.policies.policy import VARIANTS
from armwise.policies.sparse.sets import sparse_search
from armwise.scenes.coefficients import Coefficients
from armwise.scenes.optimised import Optimised


class Search(Protocol):
    def find(self, belief: Coefficients, rounds: float, rng: np.random.Generator, theta: Floats) -> float:
        """Write an action into `belief.detail`, and return its probability. `theta` is room to work in."""


@part
class Searcher(NamedTuple):
    search: Search
    theta: Floats

    def choose(self, belief: Coefficients, board: Board, rng: np.random.Generator) -> int:
        board.now.probability = self.search.find(belief, board.now.rounds, rng, self.theta)
        return 0

    def assigned(self, arm: int, board: Board) -> None:
        pass

    def learned(self, arm: int, belief: Coefficients, board: Board) -> None:
        pass

    def shares(self, belief: Coefficients, board: Board, out: Floats) -> None:
        fill(out, math.nan)

    def steady(self, board: Board) -> bool:
        return True


@part
class Draws(NamedTuple):
    """One draw of θ is Thompson sampling. Several are TS-UCB (Baek and Farias 2023) among the actions best for them.

    That takes the least (f − mean) / sd, where f averages the draws' best values.
    """

    actions: Floats  # a row for each draw

    def find(self, belief: Coefficients, rounds: float, rng: np.random.Generator, theta: Floats) -> float:
        regression, draws, target, best, least = belief.regression, len(self.actions), 0.0, 0, math.inf
        for k in range(draws):
            belief.draw(rng, theta)
            belief.optimiser.best(theta, self.actions[k])
            target += dot(theta, self.actions[k]) / draws
        for k in range(draws if draws > 1 else 0):
            x = self.actions[k]
            ratio = (target - regression.mean_at(x)) / max(belief.width_at(x), 1e-150)
            if ratio < least:
                best, least = k, ratio
        copy_padded(self.actions[best], belief.detail)
        return math.nan


@part
class Corners(NamedTuple):
    """The highest x·θ over an ℓ₁ ball is at one of its 2d corners. Of those that tie, the first is taken."""

    delta: float
    action: Floats

    def find(self, belief: Coefficients, rounds: float, rng: np.random.Generator, theta: Floats) -> float:
        d, highest = len(theta), -math.inf
        radius = math.sqrt(d * ball_square(rounds, d, self.delta))
        for corner in range(2 * d):
            fill(theta, 0.0)
            theta[corner >> 1] = -radius if corner & 1 else radius
            belief.regression.factor.colour(theta)
            add_multiple(theta, 1.0, belief.regression.theta)
            belief.optimiser.best(theta, self.action)
            if dot(theta, self.action) > highest or corner == 0:
                highest = dot(theta, self.action)
                copy_padded(self.action, belief.detail)
        return 1.0


@part
class Mostly(NamedTuple):
    """The best action for the estimate of θ or, with chance ε, for a random direction."""

    epsilon: float
    fading: float
    sizes: Floats

    def find(self, belief: Coefficients, rounds: float, rng: np.random.Generator, theta: Floats) -> float:
        explores = rng.random() < self.epsilon / (1 + self.fading * rounds)
        for j in range(len(theta)):
            theta[j] = rng.standard_normal() / self.sizes[j] if explores else belief.regression.theta[j]
        belief.optimiser.best(theta, belief.detail)
        return math.nan if self.epsilon > 0 else 1.0


def _searcher(strategy: Any, setup: Setup) -> Searcher:
    scene = setup.scene
    assert isinstance(scene, Optimised)
    scene.featured(setup.model)
    if setup.earn.min_share:
        raise ArmwiseError("min_share is a share for each arm of a list, and this set has no list. Leave it out.")
    search = sparse_search(strategy, scene.details) if setup.model.sparse else _search(strategy, scene)
    return Searcher(search, np.zeros(scene.details))


def _search(strategy: Any, scene: Optimised) -> Search:
    if strategy.name == "epsilon-greedy":
        return Mostly(strategy.epsilon, 1 / (strategy.halved_after or math.inf), scene.actions.sizes())
    if strategy.name != "confidence-ball":
        return Draws(np.zeros((getattr(strategy, "draws", 1), scene.details)))
    if strategy.order == 2:
        raise ArmwiseError(
            "The best action over an ellipsoid is NP-hard to find through an optimiser. Use ConfidenceBall(order=1), "
            "'thompson' or 'ts-ucb'."
        )
    return Corners(strategy.delta, np.zeros(scene.details))


for _name in ("thompson", "ts-ucb", "confidence-ball", "epsilon-greedy"):
    VARIANTS[_name, Optimised] = _searcher
