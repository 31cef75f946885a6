"""What every policy supplies."""

from abc import ABC, abstractmethod
from typing import ClassVar, Literal, Protocol

import numpy as np

from armwise.board import Board, Setup
from armwise.models.belief import Belief
from armwise.numerics.state import Floats

Design = Literal["allocations", "rounds", "free"]


class Chooser(Protocol):
    """A policy's compiled state."""

    def choose(self, belief: Belief, board: Board, rng: np.random.Generator) -> int:
        """Pick an arm, and put its probability and tag on the board."""

    def assigned(self, arm: int, board: Board) -> None:
        """Note that the arm was handed out."""

    def learned(self, arm: int, belief: Belief, board: Board) -> None:
        """Note that the belief in this arm has changed; in all arms, if it is −1."""

    def shares(self, belief: Belief, board: Board, out: Floats) -> bool:
        """Write the split for a batch of traffic, or return False to have it found by rehearsing asks."""


class Strategy(ABC):
    """A policy's settings. Subclasses are frozen dataclasses."""

    name: ClassVar[str]
    design: ClassVar[Design] = "free"  # what an evidence rule may assume of the choices

    def objection(self, setup: Setup) -> str | None:
        """Why the policy does not suit this experiment, to follow its name in a sentence."""
        return "cannot share examples between arms" if setup.examples is not None else None

    @abstractmethod
    def build(self, setup: Setup) -> Chooser: ...
