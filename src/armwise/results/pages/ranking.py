"""The arms of a result, best first, with their estimates and intervals."""

from dataclasses import dataclass, field
from typing import Any, ClassVar, TypeVar

import numpy as np
from numpy.typing import NDArray

from armwise.board import Setup
from armwise.models.belief import Belief
from armwise.models.intervals import intervals
from armwise.numerics.state import Flags, Floats, Ints
from armwise.results.wording import Labels, counted

Kind = TypeVar("Kind", bound="Ranking")


@dataclass(frozen=True, eq=False)
class Ranking:
    setup: Setup
    names: NDArray[Any]
    order: Ints
    out: Flags
    chosen: Flags  # the answer or the best guess
    open: Flags  # for an answer of several arms, those not yet proven in or out
    decided: bool
    samples: Ints
    estimate: Floats  # in scores; NaN without data
    belief: Belief
    labels: Labels = field(default_factory=Labels, kw_only=True)

    heading: ClassVar[str] = "arm"  # what a row of the table is

    def recast(self, kind: type[Kind], **changes: Any) -> Kind:
        """As another kind of ranking, with its further fields and any that differ."""
        return kind(**vars(self) | changes)

    @property
    def named(self) -> list[Any]:
        """The rows that make the answer or the best guess."""
        return list(self.names[self.order[:1] if self.setup.goal.single else self.order[self.chosen[self.order]]])

    @property
    def has_data(self) -> bool:
        return not np.isnan(self.estimate).all()

    @property
    def measure(self) -> str:
        """What the estimates are of, in plain words."""
        return "average" if self.setup.earns or self.setup.question.of_means else self.setup.question.measure

    def contenders(self) -> list[Any]:
        return list(self.names[self.order[~self.out[self.order]]])

    def answer(self) -> Any:
        return self.setup.question.answer(list(self.names[self.order[self.chosen[self.order]]]))

    def in_words(self) -> str:
        words = self.labels
        return words.listed(self.named) if self.setup.earns else self.setup.question.spelled(self.named, words)

    @property
    def doubted(self) -> Flags:
        """The arms whose place is not proven. A control has no place to prove."""
        control = getattr(self.setup.goal, "control", self)
        return (
            self.open & np.array([name != control for name in self.names], bool) if control is not self else self.open
        )

    def progress(self) -> str:
        """What holds before the verdict, for an answer of several arms."""
        doubted = counted(int(self.doubted.sum()), self.heading)
        return f"every {self.heading} is rightly marked, but for the {doubted} still in doubt"

    def shortfall(self, bound: float) -> float:
        """The most that the best guess can lose, given the evidence's bound on one reward."""
        return bound

    def columns(self, rows: int | None = None) -> dict[str, NDArray[Any]]:
        """The table's columns for the first so many arms. Intervals are computed here, as few results need them."""
        arms, setup = self.order[:rows].copy(), self.setup
        scale, pulls = setup.model.scale(setup.goal.minimize), self.belief.pulls[arms]
        estimate = scale.reward(self.estimate[arms])
        ends = np.sort(scale.reward(self.intervals(arms)), axis=1)
        if setup.exact:
            ends[pulls == setup.examples] = estimate[pulls == setup.examples, None]
        columns = {"samples": self.samples[arms], "estimate": estimate, "low": ends[:, 0], "high": ends[:, 1]}
        return {"arm": self.names[arms], **columns, "state": self._states(arms)}

    def levels(self, names: NDArray[Any]) -> dict[str, list[Any]]:
        """The columns that name these rows, if it takes several."""
        return {}

    def intervals(self, arms: Ints) -> Floats:
        """The two ends for each of these arms, in scores."""
        return intervals(self.belief, arms, self.setup.goal.delta)

    def _states(self, arms: Ints) -> NDArray[Any]:
        if not self.setup.goal.single:
            chosen, doubted = self.chosen[arms], self.open[arms]
            words = np.array(self.setup.question.states, object)[np.where(chosen, doubted, 3 - doubted)]
            words[(self.belief.pulls[arms] == 0) & doubted] = "no data"
            control = getattr(self.setup.goal, "control", self)
            return np.where([name == control for name in self.names[arms]], "control", words)
        states = np.where(self.out[arms], "ruled out", "contender").astype(object)
        if self.decided or self.has_data:
            states[0] = "winner" if self.decided else "leader"
        return states
