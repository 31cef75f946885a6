"""What models with a finite list of outcomes share. The ledger holds an outcome's position in that list."""

import functools
import math
from abc import abstractmethod
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from armwise.errors import ArmwiseError
from armwise.models.bounded import BetaPrior, Bounded, UnitInterval
from armwise.models.model import Model, Scale
from armwise.numerics.parts import part
from armwise.numerics.state import Flags, Floats, Ints

_LISTED = 6  # names in a message


class FinitePosterior(Protocol):
    """What policies read. A hypothesis's best action is the first eligible one with its highest mean score."""

    def chances(self, eligible: Flags, out: Floats) -> None:
        """Write each action's chance of being best."""

    def hopes(self, cutoff: float, eligible: Flags, out: Floats) -> None:
        """The same, among the most rewarding hypotheses that are at least `cutoff` times as likely as any other."""


@part
class Codes(NamedTuple):
    payoff: Floats  # by action and outcome

    def reward(self, arm: int, entry: float) -> float:
        return float(self.payoff[arm, int(entry)])

    def news(self, entry: float, score: float) -> float:
        return entry


class Layout(NamedTuple):
    actions: tuple[Hashable, ...]
    outcomes: tuple[Hashable, ...]
    payoff: Floats  # read-only, by action and outcome; NaN where the action never has that outcome


class CodedModel(Model):
    """Intervals and contenders treat its rewards as `Bounded`, so they hold even if every hypothesis is wrong."""

    bounded = True
    independent = False
    coded = True
    vague = False
    appraises = True

    @property
    @abstractmethod
    def layout(self) -> Layout: ...

    @property
    def actions(self) -> tuple[Hashable, ...]:
        """The arms of an experiment under this model."""
        return self.layout.actions

    @functools.cached_property
    def rewards_alone(self) -> Bounded:
        """The model that knows the range of the rewards and nothing else."""
        return Bounded(float(np.nanmin(self.layout.payoff)), float(np.nanmax(self.layout.payoff)))

    @functools.cached_property
    def _codes(self) -> dict[Hashable, float]:
        return {outcome: float(code) for code, outcome in enumerate(self.layout.outcomes)}

    @property
    def limits(self) -> tuple[float, float]:
        return self.rewards_alone.limits

    @property
    def wanted(self) -> str:
        return f"one of {some(self.layout.outcomes)}"

    @property
    def assumption(self) -> str:
        return self.rewards_alone.assumption

    def family(self, minimize: bool) -> UnitInterval:
        return self.rewards_alone.family(minimize)

    def prior_on_scores(self, minimize: bool) -> BetaPrior:
        return self.rewards_alone.prior_on_scores(minimize)

    def scale(self, minimize: bool) -> Scale:
        return self.rewards_alone.scale(minimize)

    def reader(self) -> Codes:
        return Codes(self.layout.payoff)

    def check(self, reward: Any) -> float:
        outcome = reward if type(reward) in (int, str) else tupled(reward)
        try:
            return self._codes[outcome]
        except (KeyError, TypeError):
            raise ArmwiseError(f"Under {self} an outcome must be {self.wanted}, not {outcome!r}.") from None

    def check_many(self, rewards: Any) -> Floats:
        return np.array([self.check(outcome) for outcome in rewards], float)

    def check_arms(self, names: Sequence[Hashable]) -> None:
        if tuple(names) != self.actions:
            raise ArmwiseError(
                f"The arms are {some(names)}, and the model's actions are {some(self.actions)}, in that order. "
                "Pass model.actions as the arms."
            )

    def decode(self, arms: Ints, entries: Floats) -> dict[str, Any]:
        codes = np.nan_to_num(entries, nan=-1).astype(np.int64)
        names = np.fromiter((*self.layout.outcomes, None), object)
        return {"outcome": names[codes], "reward": np.where(codes < 0, math.nan, self.layout.payoff[arms, codes])}

    def show(self, entry: float) -> str:
        return repr(self.layout.outcomes[int(entry)])


def tupled(value: Any) -> Any:
    """Lists and arrays as tuples, so that a name is the same after a trip through JSON or NumPy."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    return tuple(map(tupled, value)) if isinstance(value, list | tuple) else value


def some(names: Sequence[Any]) -> str:
    rest = len(names) - _LISTED
    return ", ".join(map(repr, names[:_LISTED])) + (f" and {rest:,} more" if rest > 0 else "")


def frozen(values: Any, kind: type = float) -> Any:
    """A read-only array, which an engine shares instead of copying it with its state."""
    array: Any = np.array(values, kind, order="C")
    array.flags.writeable = False
    return array
