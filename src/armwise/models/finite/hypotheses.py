"""A finite list of hypotheses, one of which is true."""

import functools
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np

from armwise.errors import ArmwiseError
from armwise.models.finite.coded import CodedModel, Layout, frozen, some
from armwise.models.finite.information import Informer, informer
from armwise.models.finite.tabulation import Likelihood, pairs, read_actions, read_rewards, read_weight, tabulate
from armwise.models.finite.weights import Weights, new_weights
from armwise.numerics.state import Floats, Ints


@dataclass(frozen=True, repr=False)
class Hypotheses(CodedModel):
    """One of a list of hypotheses is true, and each gives the chances of every action's outcomes.

    Outcomes are independent given the hypothesis. Names are text, numbers or tuples of them. Each dict is kept as a
    tuple of pairs, and may be given that way.

    Args:
        chances: {hypothesis: {action: {outcome: chance}}}.
        rewards: {outcome: reward}, or {action: {outcome: reward}}. By default each outcome is its own reward.
        prior: {hypothesis: weight}, on any scale. By default all are equally likely.
    """

    chances: Any
    rewards: Any = None
    prior: Any = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "chances", pairs("chances", self.chances, read_actions))
        if self.rewards is not None:
            object.__setattr__(self, "rewards", pairs("rewards", self.rewards, read_rewards))
        if self.prior is not None:
            object.__setattr__(self, "prior", pairs("prior", self.prior, read_weight))
            if dict(self.prior).keys() != set(self.names) or not any(weight for _, weight in self.prior):
                raise ArmwiseError(
                    f"prior must give a weight to each of {some(self.names)} and to nothing else, and not all zero. "
                    f"It has {some(self.prior)}."
                )
        if len(self.actions) < 2:
            raise ArmwiseError(f"The only action is {self.actions[0]!r}. Give at least two to choose between.")

    def __repr__(self) -> str:
        return f"Hypotheses({some(self.names)})"

    @property
    def names(self) -> tuple[Hashable, ...]:
        return tuple(name for name, _ in self.chances)

    @functools.cached_property
    def _tables(self) -> tuple[Layout, Likelihood]:
        return tabulate(self.chances, self.rewards)

    @property
    def layout(self) -> Layout:
        return self._tables[0]

    @property
    def likelihood(self) -> Likelihood:
        return self._tables[1]

    @property
    def prior_chances(self) -> Floats:
        given = dict(self.prior or ())
        weights = np.array([given.get(name, 1.0) for name in self.names])
        return np.asarray(weights / weights.sum(), float)

    def posterior(self, arms: int, minimize: bool = False, half_life: float | None = None) -> Weights:
        scale = self.scale(minimize)
        scores = frozen(scale.score(self.layout.payoff)), frozen(scale.score(self.likelihood.means))
        return new_weights(self.likelihood, *scores, self.prior_chances, self.belief(arms, minimize), half_life)

    def appraiser(self, arms: int, minimize: bool, variance: bool) -> Informer:
        return informer(len(self.chances), arms, len(self.layout.outcomes), variance)

    def describe(self, posterior: Weights) -> dict[Any, float]:
        return dict(zip(self.names, posterior.weight.tolist(), strict=True))

    @functools.cached_property
    def _unanimous(self) -> list[list[bool]]:
        """By action and outcome, whether every hypothesis gives it a chance."""
        table, counts = self.likelihood, np.zeros(self.layout.payoff.shape, int)
        arms = np.repeat(np.arange(len(counts)), table.start[:, -1] - table.start[:, 0])
        np.add.at(counts, (arms, table.outcome), 1)
        return list((counts == len(self.chances)).tolist())

    def always_possible(self, arm: int, entry: float) -> bool:
        return self._unanimous[arm][int(entry)]

    def check_possible(self, posterior: Weights, arms: Ints, entries: Floats) -> None:
        left, table = posterior.log_weight > -np.inf, self.likelihood
        for arm, code in dict.fromkeys(zip(arms.tolist(), entries.tolist(), strict=True)):
            start = table.start[arm]
            places = start[0] + np.flatnonzero(table.outcome[start[0] : start[-1]] == code)
            allowed = np.zeros(len(left), bool)
            allowed[start.searchsorted(places, "right") - 1] = True
            if not (left & allowed).any():
                names = some([name for name, alive in zip(self.names, left, strict=True) if alive])
                raise ArmwiseError(
                    f"The outcome {self.show(code)} of {self.actions[arm]!r} has no chance under any hypothesis that "
                    f"remains ({names}). Check the outcome, or give it a small chance in the model."
                )
            if posterior.renewal == 0:
                left &= allowed
