"""What every policy supplies."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import replace
from typing import Any, ClassVar, Literal, Protocol

import numpy as np

from armwise.board import Board, Setup, Stopping
from armwise.numerics.parts import inlined
from armwise.numerics.state import Floats
from armwise.scenes.scene import Scene

Design = Literal["allocations", "rounds", "free"]


class Chooser(Protocol):
    """A policy's compiled state. `belief` is a `Belief` for a question, and the model's posterior for earning.

    A replay of the log calls `assigned` and `learned` but never `choose`. So whatever `choose` and `shares` keep
    for later may save time, but must not change which arm a given random stream leads to.
    """

    def choose(self, belief: Any, board: Board, rng: np.random.Generator) -> int:
        """Pick an eligible arm, and put its tag and probability on the board.

        For earning they are preset to 0 and 1, and a probability of NaN is left for `shares` to work out.
        """

    def assigned(self, arm: int, board: Board) -> None:
        """Note that the arm was handed out."""

    def learned(self, arm: int, belief: Any, board: Board) -> None:
        """Note that the belief in this arm, or its pending asks, changed; for all arms, if it is −1."""

    def shares(self, belief: Any, board: Board, out: Floats) -> None:
        """Write each arm's chance at the next ask or, for a question, its share of a batch of traffic.

        If `board.now.wanted` names an arm, a policy that is not `steady` need write only that one's.
        """

    def steady(self, board: Board) -> bool:
        """Whether `shares` stays as it is from one ask to the next, until a reward arrives."""


# A policy's form for models of a kind, such as ("thompson", Hypotheses), or for scenes of a kind.
# It takes the strategy and replaces `build`.
VARIANTS: dict[tuple[str, type], Callable[[Any, Setup], Chooser] | None] = {}  # None bars an inherited one


class Strategy(ABC):
    """A policy's settings. Subclasses are frozen dataclasses."""

    name: ClassVar[str]
    design: ClassVar[Design] = "free"  # what an evidence rule may assume of the choices
    # How `allocate` finds a split: the policy's own shares, its many asks without rewards, Thompson's shares or,
    # for a question, the "optimal" ones.
    split: ClassVar[str] = "shares"
    whole: ClassVar[bool] = False  # its rule is for `TopFraction` itself, and not for the best of the slots
    pools: ClassVar[bool] = False  # it was made for a pool

    @property
    def compiles(self) -> bool:
        return True

    def objection(self, setup: Setup) -> str | None:
        """Why the policy does not suit this experiment, to follow its name in a sentence."""
        if setup.earns:
            return "looks for an answer, and does not earn"
        return "cannot share examples between arms" if setup.examples is not None else None

    def refusal(self, setup: Setup) -> str | None:
        """The policy's objection, or else that of the scene or the question."""
        if setup.scene.pooled and setup.earns and not self.pools:
            return "tries every arm, which a pool has too many of"
        if setup.scene.borrows:
            return self.objection(replace(setup, scene=Scene()))
        if not (setup.scene.plain or self.variant(setup) or self.name in setup.scene.suits):
            return setup.scene.misfit
        designs = ("free",) if setup.earns or not setup.model.independent else setup.question.designs
        unfit = None if self.design in designs else f"cannot answer {type(setup.goal).__name__} under {setup.model}"
        return self.objection(setup) or unfit

    def stopping(self, threshold: str) -> Stopping:
        return Stopping(threshold)

    def within(self, budget: int | None) -> "Strategy":
        """The same for a run that will take at most so many samples."""
        return self

    def slots(self, goal: Any, size: int | None) -> int:
        """How many candidates it may draw from a pool of this size."""
        return int(goal.slots(size))

    def reach(self, decisions: int) -> float:
        """If it takes a pool's slots in order, a bound on the slot's number in each of its first decisions."""
        return math.inf

    @abstractmethod
    def build(self, setup: Setup) -> Chooser: ...

    def variant(self, setup: Setup) -> Callable[[Any, Setup], Chooser] | None:
        keys = ((self.name, kind) for kind in type(setup.model if setup.scene.plain else setup.scene).__mro__)
        return next((VARIANTS[key] for key in keys if key in VARIANTS), None)

    def chooser(self, setup: Setup) -> Chooser:
        variant = self.variant(setup)
        return variant(self, setup) if variant else self.build(setup)


class EarningStrategy(Strategy):
    split = "rehearsal"

    def objection(self, setup: Setup) -> str | None:
        if not setup.earns:
            return "serves the goal Earn, not a question"
        if self.variant(setup):
            return None
        return self.misfit(setup) if setup.model.independent else "needs independent arms"

    def misfit(self, setup: Setup) -> str | None:
        """The objection, if any, to earning from independent arms under this model."""
        return None


@inlined
def write_share(policy: Chooser, belief: Any, board: Board, arm: int) -> None:
    """Put the arm's chance in `board.shares`."""
    board.now.wanted = arm
    policy.shares(belief, board, board.shares)
    board.now.wanted = -1
