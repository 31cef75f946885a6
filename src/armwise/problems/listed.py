"""Problems whose truth is one of a list of hypotheses, and the examples of Russo and Van Roy (2014, section 8)."""

from typing import NamedTuple

import numpy as np

from armwise.arms.names import MOST_ARMS
from armwise.errors import ArmwiseError, real_number, whole_number
from armwise.models.finite.coded import frozen
from armwise.models.finite.hypotheses import Hypotheses
from armwise.models.finite.search import HIT, LARGER_HIT, MISS, Search, narrowed
from armwise.models.finite.tabulation import Likelihood
from armwise.models.model import Model
from armwise.numerics.draws import locate
from armwise.numerics.parts import part
from armwise.numerics.state import Floats, Ints, scalars
from armwise.problems.problem import Problem, Streams, fixed, uniform


class Secret:
    index: int  # of the true hypothesis; in a search, among the candidates that remain
    left: int


@part
class Drawn(NamedTuple):
    table: Likelihood
    cumulative: Floats  # of the prior
    entries: Floats  # what is paid for each action and outcome: its code, or its reward
    secret: Secret

    def begin(self, means: Floats, streams: Streams) -> None:
        self.secret.index = locate(self.cumulative, uniform(streams, len(means)))
        for arm in range(len(means)):
            means[arm] = self.table.means[self.secret.index, arm]

    def mean_now(self, arm: int, mean: float) -> float:
        return mean

    def pay(self, arm: int, mean: float, step: int, lap: int, streams: Streams) -> float:
        table, h, luck = self.table, self.secret.index, uniform(streams, arm)
        k = table.start[arm, h]
        while k + 1 < table.start[arm, h + 1] and luck >= table.chance[k]:
            luck -= table.chance[k]
            k += 1
        return float(self.entries[arm, table.outcome[k]])


@part
class Hidden(NamedTuple):
    candidates: int
    payoff: Floats
    larger: Ints
    names_it: bool
    secret: Secret

    def begin(self, means: Floats, streams: Streams) -> None:
        self.secret.index, self.secret.left = int(uniform(streams, len(means)) * self.candidates), self.candidates

    def outcome(self, arm: int) -> int:
        return MISS if self.secret.index > arm else LARGER_HIT if self.secret.index < self.larger[arm] else HIT

    def mean_now(self, arm: int, mean: float) -> float:
        return float(self.payoff[arm, self.outcome(arm)])

    def pay(self, arm: int, mean: float, step: int, lap: int, streams: Streams) -> float:
        secret, outcome = self.secret, self.outcome(arm)
        secret.left = narrowed(secret.left, arm, outcome, self.names_it)
        secret.index = secret.index - arm - 1 if outcome == MISS else 0 if self.names_it else secret.index
        return float(outcome)


def hypotheses(model: Hypotheses) -> Problem:
    """Each run draws the truth from the model's prior. A model of independent arms sees the rewards alone."""
    if not isinstance(model, Hypotheses):
        raise ArmwiseError(f"model must be an aw.Hypotheses, not {model!r}.")
    payoff, cumulative = model.layout.payoff, frozen(model.prior_chances.cumsum())
    arms, means = len(payoff), fixed(model.prior_chances @ model.likelihood.means)  # until `begin` draws the truth

    def world(entries: Floats) -> Drawn:
        return Drawn(model.likelihood, cumulative, entries, scalars(Secret))

    def recast(other: Model) -> Problem:
        if other.coded:
            raise ArmwiseError(f"This problem pays the outcomes of {model}, not of another list. Leave model out.")
        return Problem(arms, other, means, lambda: world(payoff), np.unique(payoff[~np.isnan(payoff)]))

    codes = frozen(np.indices(payoff.shape)[1])
    information = arms / 2 * float(np.nanmax(payoff) - np.nanmin(payoff)) ** 2 * np.log(min(arms, len(cumulative)))
    return Problem(arms, model, means, lambda: world(codes), None, recast=recast, information=information)


def revealing_action(arms: int) -> Problem:
    """θ is uniform on 1 to `arms`. Action θ pays 1 and the others 0, but an extra action 0 pays 1/(2θ)."""
    numbers = range(1, whole_number("arms", arms, least=2, most=500) + 1)
    chances = {theta: {0: {0.5 / theta: 1}} | {arm: {int(arm == theta): 1} for arm in numbers} for theta in numbers}
    return hypotheses(Hypotheses(chances))


def one_sparse(dimension: int) -> Problem:
    """One of `dimension` coordinates is 1 and the rest are 0. An action is any set of them, and pays their average.

    Arm j − 1 stands for every set of j coordinates that may still be the one.
    """
    return _search(Search(whole_number("dimension", dimension, least=2, most=MOST_ARMS)))


def assortment(types: int, size: int, *, beta: float = 30.0) -> Problem:
    """A customer of one of so many `types` takes the best of `size` products, each of which is made for one type.

    A product's utility is Gumbel noise, plus `beta` for the customer's own type, and the reward is the chosen one's
    utility over `beta`. That is at least 25, so that the choice and its utility mislead about a match less than once in
    a million; they are taken never to, and the reward is paid at its mean. Arm j − 1 stands for every assortment that
    is shared evenly among j types that may still be the customer's.
    """
    types = whole_number("types", types, least=2, most=MOST_ARMS)
    size = whole_number("size", size, least=2, most=1000)
    return _search(Search(types, size, real_number("beta", beta, least=25, below=500)))


def _search(model: Search) -> Problem:
    payoff = model.layout.payoff

    def world() -> Hidden:
        return Hidden(model.candidates, payoff, model.larger, model.slots is not None, scalars(Secret))

    def recast(other: Model) -> Problem:
        raise ArmwiseError(f"This problem's arms stand for sets that {other} cannot follow. Leave model out.")

    return Problem(len(payoff), model, fixed(payoff[:, LARGER_HIT]), world, None, recast=recast, prompt=True)
