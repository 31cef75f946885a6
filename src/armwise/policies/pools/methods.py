"""Methods for a pool that have their own rule for stopping, which says what rewards it wants next."""

import math
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, cast

import numpy as np

from armwise.board import Board, Setup, Stopping
from armwise.errors import ArmwiseError
from armwise.goals.any_of_top import AnyOfTop
from armwise.goals.top_fraction import GROUP_RISK, TopFraction
from armwise.numerics.draws import normalise
from armwise.numerics.parts import part
from armwise.numerics.state import Floats, scalars
from armwise.policies.policy import Strategy
from armwise.scenes.pooled import Pooled


class Turn:
    last: int


@part
class Obliger(NamedTuple):
    """Ask in turn for the rewards that are wanted. When all are on their way, ask for the open arm with the fewest."""

    turn: Turn

    def choose(self, seen: Any, board: Board, rng: np.random.Generator) -> int:
        board.now.tag, board.now.probability = 0, 1.0
        arms, arm, spare = len(board.open), self.turn.last, -1
        for _ in range(arms):
            arm = arm + 1 if arm + 1 < arms else 0
            if board.urgency[arm] > board.pending[arm]:
                return arm
            if board.open[arm] and (spare < 0 or board.pending[arm] < board.pending[spare]):
                spare = arm
        return spare

    def assigned(self, arm: int, board: Board) -> None:
        self.turn.last = arm

    def learned(self, arm: int, seen: Any, board: Board) -> None:
        pass

    def shares(self, seen: Any, board: Board, out: Floats) -> None:
        for arm in range(len(out)):
            out[arm] = board.urgency[arm] + 1 / len(out)
        normalise(out)

    def steady(self, board: Board) -> bool:
        return False


class _SelfStopping(Strategy):
    pools: ClassVar[bool] = True

    @property
    def method(self) -> str:
        return "median"

    def objection(self, setup: Setup) -> str | None:
        goal = setup.goal
        if not (isinstance(goal, TopFraction) and goal.k == 1):
            return "finds one candidate of a pool, for TopFraction with k=1"
        return self.unfit(setup) if goal.epsilon > 0 else "needs an epsilon above 0"

    def unfit(self, setup: Setup) -> str | None:
        return super().objection(setup) or (None if setup.model.bounded else "needs rewards with bounds")

    def slots(self, goal: Any, size: int | None) -> int:
        return int(goal.slots(size, 0.5))

    def stopping(self, threshold: str) -> Stopping:
        if threshold != "counts":
            raise ArmwiseError(f"The policy {self.name!r} stops by its own rule, not {threshold!r}. Leave that out.")
        return Stopping(self.method)

    def build(self, setup: Setup) -> Obliger:
        return Obliger(scalars(Turn, last=-1))


def _one_of(name: str, value: Any, *allowed: str) -> None:
    if not (isinstance(value, str) and value in allowed):
        raise ArmwiseError(f"{name} must be {' or '.join(map(repr, allowed))}, not {value!r}.")


@dataclass(frozen=True)
class PoolBets(_SelfStopping):
    """Bet against each candidate on its own rewards, and sample the leader or the rival with the highest bound.

    An upper bound may be wrong half of the time, as it is enough that one good candidate's holds. So it draws about
    1.8 times the candidates of "lucb", and is done with each far sooner. It assumes steady means.
    """

    name = "pool-bets"
    whole = True

    @property
    def method(self) -> str:
        return self.name

    def unfit(self, setup: Setup) -> str | None:
        slots, size = cast(TopFraction, setup.goal).betting_slots, cast(Pooled, setup.scene).source.size
        return super().unfit(setup) or (f"needs a pool of {slots:,} candidates" if size and size < slots else None)

    def slots(self, goal: Any, size: int | None) -> int:
        return int(goal.betting_slots)


@dataclass(frozen=True)
class LUCB(_SelfStopping):
    """Sample the leader and the rival with the highest bound, until their intervals overlap by less than ε.

    On a pool it first takes enough candidates that they miss the top fraction with chance δ/2 (Roy Chaudhuri and
    Kalyanakrishnan 2017). For `AnyOfTop` it is their LUCB-k-m. With n rewards of one of K arms, an interval holds the
    means within a divergence of ln(2√n K/δ)/n, which is valid at all times. `widths` is "kl" or "hoeffding".
    With `level="union"`, 2√n becomes the 1.25t⁴ of the usual union over t rounds, which is wider.
    """

    widths: str = "kl"
    level: str = "mixture"

    name = "lucb"

    def __post_init__(self) -> None:
        _one_of("widths", self.widths, "kl", "hoeffding")
        _one_of("level", self.level, "mixture", "union")

    @property
    def method(self) -> str:
        return self.widths + " union" * (self.level == "union")

    def objection(self, setup: Setup) -> str | None:
        return self.unfit(setup) if isinstance(setup.goal, TopFraction | AnyOfTop) else "is for TopFraction or AnyOfTop"


@dataclass(frozen=True)
class MedianElimination(_SelfStopping):
    """Sample every candidate equally, drop the worse half, and repeat (Even-Dar, Mannor and Mansour 2006).

    Round r takes 2 ln(3/δᵣ)/εᵣ² new rewards of each, with εᵣ = (ε/4)(3/4)ʳ⁻¹ and δᵣ = δ/2ʳ. Its cost ignores the
    rewards, so it is the worst case that the others improve on: tens of millions of samples at ε = 0.05.
    """

    name = "median-elimination"


@dataclass(frozen=True)
class TwoStage(_SelfStopping):
    """Find a winner in each of ln(2/δ)/ln 4 small groups at a risk of 1/4, then the best of those at δ/2.

    Each stage gets ε/2 and new rewards (Roy Chaudhuri and Kalyanakrishnan 2019). Only the final pays for a small δ, so
    the cost grows as ln(1/δ)/ρ + ln²(1/δ). `inner` settles each heat: LUCB with "kl" or "hoeffding", or "median".
    """

    inner: str = "kl"

    name = "two-stage"
    whole = True

    def __post_init__(self) -> None:
        _one_of("inner", self.inner, "kl", "hoeffding", "median")

    @property
    def method(self) -> str:
        return self.inner

    def slots(self, goal: Any, size: int | None) -> int:
        slots = goal.groups * max(math.ceil(math.log(GROUP_RISK) / math.log1p(-goal.fraction)), 2)
        if size is not None and size < slots:
            raise ArmwiseError(f"The policy 'two-stage' needs {slots:,} candidates, and the pool has {size:,}.")
        return int(slots)
