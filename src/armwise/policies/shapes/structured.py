"""Earn from arms whose means are known to have a shape: one peak, a bounded slope, or a linear form."""

import math
import numbers
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from armwise.board import Setup
from armwise.errors import ArmwiseError, real_number
from armwise.models.linear import Linear
from armwise.models.shapes.lipschitz import new_lipschitz
from armwise.models.shapes.plane import new_plane
from armwise.models.shapes.unimodal import new_unimodal
from armwise.numerics.state import Floats
from armwise.policies.policy import EarningStrategy
from armwise.policies.shapes.digest import new_digest
from armwise.policies.shapes.regret_game import RegretGame, regret_game

MOST_ARMS = 1000  # a plan weighs each rival over every arm
_STRUCTURES = ("unimodal", "lipschitz", "linear")
_TRUST = 8.0
_LARGEST = 1e75


@dataclass(frozen=True)
class Structured(EarningStrategy):
    """Explore only where the structure leaves doubt, by the game for regret (Degenne, Shao and Koolen 2020).

    The leader is the best arm in the best fit with the structure. Each other arm has a rival: the closest means with
    the structure under which it leads. If some arm's evidence / `exploration` + ln count falls short of the leader's
    ln count, an AdaHedge learner picks the arm that refutes that rival at the least regret. This departs from the
    paper's rule so as to do well in short runs, and has no proven bound.

    Args:
        structure: "unimodal", "lipschitz" or "linear". By default it is linear under `Linear`, Lipschitz if there is a
            `constant`, and otherwise unimodal.
        positions: Where the arms lie on a line: {arm: number}, or a list in the arms' order. By default arms that
            are numbers lie at those numbers, and others at 0, 1, 2 and so on.
        constant: The most that the mean reward changes for each unit of position.
        trust: The structure may multiply the evidence of an arm's own rewards by at most this, so that no arm
            goes untried. It is 8 by default, and 1 makes little use of the structure.
        exploration: Multiplies the evidence that is needed.
    """

    structure: str | None = None
    positions: Any = None
    constant: float | None = None
    trust: float | None = None
    exploration: float = 1.0

    name = "structured"

    def __post_init__(self) -> None:
        if self.structure is not None and not (isinstance(self.structure, str) and self.structure in _STRUCTURES):
            raise ArmwiseError(f'structure must be "unimodal", "lipschitz" or "linear", not {self.structure!r:.80}.')
        if self.structure == "lipschitz" and self.constant is None:
            raise ArmwiseError("A Lipschitz structure needs constant=, the most that a mean changes for each unit.")
        if self.structure == "unimodal" and self.constant is not None:
            raise ArmwiseError('A unimodal structure would ignore constant. Leave it out, or use "lipschitz".')
        if self.structure == "linear" and self._of_lines:
            raise ArmwiseError(f"A linear structure would ignore {self._of_lines}. Leave it out.")
        object.__setattr__(self, "positions", _checked(self.positions))
        object.__setattr__(self, "exploration", real_number("exploration", self.exploration, least=1e-6, below=1e6))
        if self.constant is not None:
            object.__setattr__(self, "constant", real_number("constant", self.constant, above=0, below=_LARGEST))
        if self.trust is not None:
            object.__setattr__(self, "trust", real_number("trust", self.trust, least=1, below=_LARGEST))

    @property
    def _of_lines(self) -> str | None:
        """The first setting given that only arms on a line can use."""
        return next((name for name in ("positions", "constant", "trust") if getattr(self, name) is not None), None)

    def refusal(self, setup: Setup) -> str | None:
        fixed = setup.scene.plain and not setup.scene.pooled
        return self.objection(setup) if fixed else "needs a fixed list of arms, without contexts"

    def objection(self, setup: Setup) -> str | None:
        if not setup.earns:
            return super().objection(setup)
        if setup.arms > MOST_ARMS:
            return f"takes at most {MOST_ARMS:,} arms"
        if isinstance(setup.model, Linear):
            if self.structure not in (None, "linear"):
                return f"needs independent arms for a {self.structure} structure"
            return f"would ignore {self._of_lines} under Linear" if self._of_lines else None
        if self.structure == "linear" or not setup.model.independent:
            return "needs independent arms or, for a linear structure, rows of features under the model Linear"
        places = self._places(setup)
        return places if isinstance(places, str) else None

    def build(self, setup: Setup) -> RegretGame:
        if isinstance(setup.model, Linear):
            plane = new_plane(setup.columns)
            return regret_game(plane, new_digest(setup, plane.known), setup, self.exploration, math.inf)
        places, unit = self._places(setup), abs(setup.model.scale(setup.goal.minimize).unit)
        assert not isinstance(places, str)
        line = new_unimodal(places) if self.constant is None else new_lipschitz(places, self.constant / unit)
        return regret_game(line, new_digest(setup), setup, self.exploration, self.trust or _TRUST)

    def _places(self, setup: Setup) -> Floats | str:
        """The position of each arm in play, or else an objection."""
        names, given = setup.names or range(setup.arms), self.positions
        if isinstance(given, tuple):
            if len(given) != len(names):
                return f"has {len(given):,} positions for {len(names):,} arms. Give positions={{arm: number}} for all"
            places: list[float | None] = list(given)
        elif given is not None:  # the keys of JSON are text
            places = [given.get(name, given.get(str(name))) for name in names]
        else:
            places = [_number(name) for name in names]
            places = places if any(place is not None for place in places) else list(range(len(names)))
        seen: dict[float, Hashable] = {}
        for name, place in zip(names, places, strict=True):
            if place is None:
                return f"has no position for the arm {name!r:.80}. Give positions={{arm: number}} for all"
            if place in seen:
                return (
                    f"has the arms {seen[place]!r:.80} and {name!r:.80} both at {place:g}. Give each its own position"
                )
            seen[place] = name
        return np.array(places, float)


def _number(name: Hashable) -> float | None:
    """The number that an arm's name is, or spells."""
    try:
        value = float(name) if isinstance(name, numbers.Number | str) else math.nan  # type: ignore[arg-type]
    except (TypeError, ValueError, OverflowError):
        return None
    return value if abs(value) < _LARGEST else None


def _checked(positions: Any) -> Any:
    def place(value: Any) -> float:
        return real_number("Each position", value, above=-_LARGEST, below=_LARGEST)

    if hasattr(positions, "items"):
        return {name: place(value) for name, value in positions.items()}
    listed = positions.tolist() if isinstance(positions, np.ndarray) else positions
    if isinstance(listed, Sequence) and not isinstance(listed, str | bytes):
        return tuple(map(place, listed))
    if positions is not None:
        raise ArmwiseError(f"positions must be a list of numbers or {{arm: number}}, not {positions!r:.80}.")
    return None
