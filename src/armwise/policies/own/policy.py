"""A user's own earning policy."""

import inspect
from dataclasses import dataclass
from typing import Any

import numpy as np

from armwise.board import Setup
from armwise.errors import ArmwiseError, whole_number
from armwise.numerics.compilation import machine_code
from armwise.numerics.state import Floats
from armwise.policies.own.host import Host, new_host
from armwise.policies.own.plain import PlainGuest, started
from armwise.policies.own.turn import Turn
from armwise.policies.policy import EarningStrategy

_ARGUMENTS = {"start": "arms", "choose": "turn, rng", "learn": "arm, score", "chances": "turn, out"}


class Policy:
    """Subclass this for your own earning policy. Only `choose` is needed, and arms are numbered from 0.

    Each run and each experiment works on its own deep copy, so attributes can hold both settings and state.

    Attributes:
        compiled: Run as machine code. The methods but `start` must then suit Numba and make no array.
        draws: Without `chances`, how many repeats of `choose` estimate a decision's probability. Its standard error
            is at most 1 / (2√draws).
    """

    compiled: bool = False
    draws: int = 1000

    def start(self, arms: int) -> None:
        """Set up the state for a run. This is always plain Python."""

    def choose(self, turn: Turn, rng: np.random.Generator) -> int:
        """Return an eligible arm. Take all randomness from `rng`."""
        raise NotImplementedError

    def learn(self, arm: int, score: float) -> None:
        """Hear one reward as a score. Totals reach the posterior only."""

    def chances(self, turn: Turn, out: Floats) -> None:
        """Write the chance that `choose` has of returning each arm. `out` starts at zero."""


@dataclass(frozen=True)
class Own(EarningStrategy):
    """A `Policy` as the engine takes it."""

    policy: Policy

    split = "shares"

    def __post_init__(self) -> None:
        if type(self.policy).choose is Policy.choose:
            raise ArmwiseError(f"The policy {self.name} has no choose(self, turn, rng). Define it to return an arm.")
        whole_number(f"{self.name}.draws", self.policy.draws, least=10, most=10**9)
        for method, arguments in _ARGUMENTS.items():
            try:
                inspect.signature(getattr(self.policy, method)).bind(*arguments.split(","))
            except TypeError:
                raise ArmwiseError(f"{self.name}.{method} must be a method {method}(self, {arguments}).") from None

    @property
    def name(self) -> str:  # type: ignore[override]
        return str(getattr(self.policy, "name", type(self.policy).__name__))

    @property
    def compiles(self) -> bool:
        return bool(self.policy.compiled)

    def variant(self, setup: Setup) -> None:
        return None

    def build(self, setup: Setup) -> Host:
        guest: Any = PlainGuest(self.policy)
        if self.compiles and machine_code():
            from armwise.policies.own.compiled import compiled_guest

            guest = compiled_guest(started(self.policy, setup.arms), setup)
        states_chances = type(self.policy).chances is not Policy.chances
        return new_host(guest, setup, 0 if states_chances else int(self.policy.draws))
