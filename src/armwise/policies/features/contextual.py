"""The policies that serve contexts. The index rules are those for rows of features."""

import math
from typing import Any, NamedTuple

import numpy as np

from armwise.board import Board, Setup
from armwise.models.contexts.belief import Contextual
from armwise.models.contexts.outlook import Draws, Outlook, new_draws, new_outlook
from armwise.numerics.draws import below
from armwise.numerics.factor import fill
from armwise.numerics.parts import part
from armwise.numerics.state import Floats, integers
from armwise.policies.earning.baselines import Lottery
from armwise.policies.earning.bounds import clock
from armwise.policies.earning.horizon_index import HorizonIndex, Retirement
from armwise.policies.features.bounds import RowRetirement, Widths
from armwise.policies.features.index import RowIndexer
from armwise.policies.policy import VARIANTS
from armwise.scenes.contexts import Contexts

DRAWS = 2048


@part
class ContextSampler(NamedTuple):
    """Thompson sampling. It follows one of `DRAWS` joint draws, so an arm's share of them is its exact probability."""

    outlook: Outlook
    draws: Draws

    def choose(self, belief: Contextual, board: Board, rng: np.random.Generator) -> int:
        board.now.probability, draw = math.nan, below(DRAWS, rng)
        self.outlook.look(belief)
        self.draws.run(belief, self.outlook, board.eligible, draw, draw + 1)
        return int(self.draws.winner[draw])

    def assigned(self, arm: int, board: Board) -> None:
        pass

    def learned(self, arm: int, belief: Contextual, board: Board) -> None:
        pass

    def shares(self, belief: Contextual, board: Board, out: Floats) -> None:
        self.outlook.look(belief)
        self.draws.run(belief, self.outlook, board.eligible, 0, DRAWS)
        fill(out, 0.0)
        for arm in self.draws.winner:
            out[arm] += 1 / DRAWS

    def steady(self, board: Board) -> bool:
        return False


def _outlook(setup: Setup) -> Any:
    assert isinstance(setup.scene, Contexts)
    return new_outlook(setup.arms, setup.scene.room[1] * setup.scene.traits)


def _indexer(rule: Any, setup: Setup) -> RowIndexer:
    return RowIndexer(rule, _outlook(setup), np.zeros(setup.arms), integers(setup.arms))


def _retirement(strategy: HorizonIndex, setup: Setup) -> Retirement:
    """A reward tells of one direction among the fields' many, and a later context leans that way only as often."""
    rule, reused = strategy.rule(setup), (1 + setup.scene.details) ** -2
    return rule._replace(weight=reused * rule.weight, pace=reused * rule.pace, most=reused * rule.most)


VARIANTS["thompson", Contexts] = lambda strategy, setup: ContextSampler(_outlook(setup), new_draws(setup.arms, DRAWS))
VARIANTS["uniform", Contexts] = lambda strategy, setup: Lottery(setup.arms)
VARIANTS["linucb", Contexts] = lambda strategy, setup: _indexer(Widths(clock(setup, 0.0, strategy.widths**2)), setup)
VARIANTS["bayes-ucb", Contexts] = lambda strategy, setup: _indexer(Widths(clock(setup), quantile=True), setup)
VARIANTS["gp-ucb", Contexts] = lambda strategy, setup: _indexer(Widths(strategy.beta(setup)), setup)
VARIANTS["horizon-index", Contexts] = lambda strategy, setup: _indexer(
    RowRetirement(_retirement(strategy, setup)), setup
)
