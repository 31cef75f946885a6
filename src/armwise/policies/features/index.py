"""Choose the row of features with the highest index."""

import math
from typing import Any, NamedTuple, Protocol

import numpy as np

from armwise.board import Board, Setup
from armwise.models.features.rows import Rows, Survey, new_survey
from armwise.models.linear import FeatureModel, Linear
from armwise.numerics.parts import kernel, part
from armwise.numerics.state import Flags, Floats, Ints, integers
from armwise.policies.earning.ties import draw_tied, share_tied
from armwise.policies.policy import EarningStrategy

_ROUNDING = 1e-11  # indices this close are tied, so that the order of arithmetic does not decide


class RowRule(Protocol):
    def write(self, rows: Rows, survey: Survey, board: Board, out: Floats) -> None:
        """Write each eligible row's index, or anything lower for a row that cannot have the highest."""


@part
class RowIndexer(NamedTuple):
    rule: RowRule
    survey: Survey
    values: Floats
    tied: Ints

    def evaluate(self, belief: Rows, board: Board) -> None:
        self.survey.refresh(belief, board.pending)
        self.rule.write(belief, self.survey, board, self.values)

    def choose(self, belief: Rows, board: Board, rng: np.random.Generator) -> int:
        self.evaluate(belief, board)
        return draw_tied(self.tied, highest(self.values, board.eligible, self.tied), board, rng)

    def assigned(self, arm: int, board: Board) -> None:
        pass

    def learned(self, arm: int, belief: Rows, board: Board) -> None:
        pass

    def shares(self, belief: Rows, board: Board, out: Floats) -> None:
        self.evaluate(belief, board)
        share_tied(self.tied, highest(self.values, board.eligible, self.tied), out)

    def steady(self, board: Board) -> bool:
        return False


@kernel
def highest(values: Floats, eligible: Flags, tied: Ints) -> int:
    """List the eligible rows that share the highest value, and return how many there are."""
    top, ties = -math.inf, 0
    for arm in range(len(values)):
        top = values[arm] if eligible[arm] and values[arm] > top else top
    for arm in range(len(values)):
        if eligible[arm] and not values[arm] < top - _ROUNDING * abs(top):
            tied[ties], ties = arm, ties + 1
    return ties


def row_indexer(rule: Any, setup: Setup, flat: bool = False) -> RowIndexer:
    return RowIndexer(rule, new_survey(setup.columns, flat), np.zeros(setup.arms), integers(setup.arms))


class RowStrategy(EarningStrategy):
    """A policy for arms with features."""

    needs: tuple[type[FeatureModel], ...] = (Linear,)

    def objection(self, setup: Setup) -> str | None:
        if not setup.earns:
            return super().objection(setup)
        names = " or ".join(kind.__name__ for kind in self.needs)
        return None if isinstance(setup.model, self.needs) else f"needs arms with features, under the model {names}"
