"""Sample evenly for a question."""

from typing import Any, NamedTuple, Protocol

import numpy as np

from armwise.board import Board
from armwise.numerics.draws import count_true, normalise
from armwise.numerics.parts import part
from armwise.numerics.state import Flags, Floats
from armwise.policies.questions.sampling import catch_up, count_asks, rarest


class Field(Protocol):
    """The arms that still take turns."""

    def runs(self, arm: int, board: Board) -> bool: ...

    def narrow(self, seen: Any, board: Board) -> None:
        """Drop arms, now that the belief has changed."""


@part
class Everyone(NamedTuple):
    unused: int = 0

    def runs(self, arm: int, board: Board) -> bool:
        return True

    def narrow(self, seen: Any, board: Board) -> None:
        pass


@part
class Rota(NamedTuple):
    """Take the field's runners in turn or, if none is eligible, all the arms that are."""

    field: Field
    asks: Floats
    running: Flags

    def choose(self, seen: Any, board: Board, rng: np.random.Generator) -> int:
        board.now.tag, board.now.probability = 0, 1.0
        self.line_up(seen, board)
        return rarest(self.asks, self.running)

    def line_up(self, seen: Any, board: Board) -> None:
        count_asks(seen, board, self.asks)
        for arm in range(len(self.asks)):
            self.running[arm] = board.eligible[arm] and self.field.runs(arm, board)
        for arm in range(0 if count_true(self.running) else len(self.asks)):
            self.running[arm] = board.eligible[arm]

    def assigned(self, arm: int, board: Board) -> None:
        pass

    def learned(self, arm: int, seen: Any, board: Board) -> None:
        self.field.narrow(seen, board)

    def shares(self, seen: Any, board: Board, out: Floats) -> None:
        self.line_up(seen, board)
        for arm in range(len(out)):
            out[arm] = 1.0 if self.running[arm] else 0.0
        normalise(out)
        catch_up(self.asks, out)

    def steady(self, board: Board) -> bool:
        return False


def rota(field: Field, arms: int) -> Rota:
    return Rota(field, np.zeros(arms), np.zeros(arms, bool))
