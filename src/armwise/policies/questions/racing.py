"""Sample evenly, and drop the arms that the evidence has settled."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from armwise.board import Board, Setup, Stopping
from armwise.errors import ArmwiseError
from armwise.numerics.parts import part
from armwise.policies.policy import Chooser, Strategy
from armwise.policies.questions.rota import rota
from armwise.policies.questions.sampling import compares_pairs, judges_arms


@part
class Unproven(NamedTuple):
    """The arms that the evidence has not settled."""

    unused: int = 0

    def runs(self, arm: int, board: Board) -> bool:
        return bool(board.open[arm])

    def narrow(self, seen: Any, board: Board) -> None:
        pass


@dataclass(frozen=True)
class Racing(Strategy):
    """Take the arms in turn, and after each round drop those that are settled.

    For `Best`, an arm leaves for good once the leader beats it: on their joint likelihood (Chernoff racing, Garivier
    and Kaufmann 2016) or, with `intervals`, when their intervals part (KL racing, Kaufmann and Kalyanakrishnan 2013).
    For other questions an arm comes back if its place is in doubt again.
    """

    intervals: bool = False

    name = "racing"

    def __post_init__(self) -> None:
        if not isinstance(self.intervals, bool):
            raise ArmwiseError(f"intervals must be True or False, not {self.intervals!r:.80}.")

    def objection(self, setup: Setup) -> str | None:
        if objection := super().objection(setup):
            return objection
        if not judges_arms(setup):
            return "settles the means of independent arms one by one, as for Best, Top or Above"
        return "has no pairs of intervals to compare here" if self.intervals and not compares_pairs(setup) else None

    def stopping(self, threshold: str) -> Stopping:
        return Stopping(threshold, intervals=self.intervals, eliminates=True)

    def build(self, setup: Setup) -> Chooser:
        return rota(Unproven(), setup.arms)
