"""Policies under `SparseLinear`. Each reads the same kind of draws, which are a function of the rewards so far."""

import math
from typing import Any, NamedTuple

import numpy as np

from armwise.board import Board, Setup
from armwise.models.sparse.model import SparseLinear
from armwise.models.sparse.panel import Panel, Poll, new_panel, new_poll
from armwise.numerics.draws import below
from armwise.numerics.factor import fill
from armwise.numerics.parts import part
from armwise.numerics.state import Floats, Ints, integers
from armwise.policies.earning.baselines import Lottery
from armwise.policies.features.bounds import RowRetirement
from armwise.policies.features.index import RowIndexer, highest
from armwise.policies.policy import VARIANTS


@part
class SparseSampler(NamedTuple):
    """Thompson sampling that follows one of the panel's draws, so its probabilities are exact.

    Rows that agree on the draw's few features tie, and share its chance.
    """

    panel: Panel
    tied: Ints

    def ties(self, belief: Any, board: Board, m: int) -> int:
        self.panel.take(belief, m)
        return highest(self.panel.values, board.eligible, self.tied)

    def choose(self, belief: Any, board: Board, rng: np.random.Generator) -> int:
        board.now.probability = math.nan
        return int(self.tied[below(self.ties(belief, board, below(len(self.panel.thetas), rng)), rng)])

    def assigned(self, arm: int, board: Board) -> None:
        pass

    def learned(self, arm: int, belief: Any, board: Board) -> None:
        pass

    def shares(self, belief: Any, board: Board, out: Floats) -> None:
        fill(out, 0.0)
        for m in range(len(self.panel.thetas)):
            ties = self.ties(belief, board, m)
            for arm in self.tied[:ties]:
                out[arm] += 1 / (ties * len(self.panel.thetas))

    def steady(self, board: Board) -> bool:
        return True


@part
class SparseShortfall(NamedTuple):
    """TS-UCB's index. It polls the rows itself, as it needs the best of those that are eligible."""

    poll: Poll

    def refresh(self, belief: Any, pending: Ints) -> None:
        pass

    def write(self, rows: Any, survey: Any, board: Board, out: Floats) -> None:
        target = self.poll.among(rows, board.pending, board.eligible)
        for arm in range(len(out)):
            out[arm] = (self.poll.mean[arm] - target) / max(math.sqrt(self.poll.variance[arm]), 1e-150)


def _thompson(strategy: Any, setup: Setup) -> SparseSampler:
    return SparseSampler(new_panel(len(setup.columns), setup.arms, lasting=True), integers(setup.arms))


def _ts_ucb(strategy: Any, setup: Setup) -> RowIndexer:
    rule: Any = SparseShortfall(new_poll(len(setup.columns), setup.arms, strategy.draws))
    return RowIndexer(rule, rule, np.zeros(setup.arms), integers(setup.arms))


def _horizon_index(strategy: Any, setup: Setup) -> RowIndexer:
    poll: Any = new_poll(len(setup.columns), setup.arms, lasting=True)
    return RowIndexer(RowRetirement(strategy.rule(setup)), poll, np.zeros(setup.arms), integers(setup.arms))


VARIANTS["thompson", SparseLinear] = _thompson
VARIANTS["ts-ucb", SparseLinear] = _ts_ucb
VARIANTS["horizon-index", SparseLinear] = _horizon_index
VARIANTS["uniform", SparseLinear] = lambda strategy, setup: Lottery(setup.arms)
