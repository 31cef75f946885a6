"""Searches among equally likely candidates, reduced by their symmetry.

An action offers some of the candidates that remain, and its outcome says for certain whether the truth is among them.
So the posterior stays uniform, and only the number offered matters: arm j − 1 offers j. Offering one that is ruled
out earns less and teaches nothing, so it is done only when fewer than j remain.
"""

import functools
import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from armwise.errors import ArmwiseError
from armwise.models.appraisal import Appraisal
from armwise.models.belief import Belief
from armwise.models.finite.coded import CodedModel, Layout, frozen
from armwise.numerics.parts import inlined, part
from armwise.numerics.state import Flags, Floats, Ints, scalars

MISS, HIT, LARGER_HIT = range(3)  # the last is a hit on a candidate that has one more slot than some others


class Left:
    count: int


@inlined
def narrowed(left: int, arm: int, outcome: int, names_it: bool) -> int:
    """How many candidates remain after an outcome."""
    offered = min(arm + 1, left)
    return left - offered if outcome == MISS else 1 if names_it else offered


@part
class Candidates(NamedTuple):
    """A `FinitePosterior`. Whichever candidate is true, it is best to offer it alone."""

    scores: Floats  # by arm and outcome
    larger: Ints  # how many of each arm's candidates have an extra slot; they come first
    names_it: bool  # a hit says which candidate it was
    left: Left
    moments: Belief

    def hear(self, arm: int, entry: float) -> bool:
        self.moments.learn(arm, self.scores[arm, int(entry)])
        self.left.count = narrowed(self.left.count, arm, int(entry), self.names_it)
        return True

    def split(self, arm: int) -> tuple[float, float, float]:
        """The chance of each outcome."""
        left = self.left.count
        offered, larger = min(arm + 1, left), min(self.larger[arm], left)
        return (left - offered) / left, (offered - larger) / left, larger / left

    def mean(self, arm: int) -> float:
        miss, hit, larger = self.split(arm)
        return float(
            miss * self.scores[arm, MISS] + hit * self.scores[arm, HIT] + larger * self.scores[arm, LARGER_HIT]
        )

    def favourite(self, guess: int, out: Flags, estimate: Floats) -> int:
        for arm in range(len(estimate)):
            estimate[arm] = self.mean(arm)
        return 0

    def chances(self, eligible: Flags, out: Floats) -> None:
        found = False
        for arm in range(len(out)):
            out[arm] = 1.0 if eligible[arm] and not found else 0.0
            found = found or eligible[arm]

    def hopes(self, cutoff: float, eligible: Flags, out: Floats) -> None:
        self.chances(eligible, out)


@part
class Counter(NamedTuple):
    """An `Appraiser`. The outcome follows from the truth, so what it teaches is its own entropy."""

    variance: bool

    def appraise(self, posterior: Candidates, pending: Ints, eligible: Flags, out: Appraisal) -> None:
        posterior.chances(eligible, out.chance)
        left, scores = posterior.left.count, posterior.scores
        for arm in range(len(eligible)):
            chances, mean, gain = posterior.split(arm), posterior.mean(arm), 0.0
            if self.variance:
                for outcome in range(3):
                    gain += chances[outcome] * (scores[arm, outcome] - mean) ** 2
            else:
                for outcome in range(3):
                    if chances[outcome] > 0:
                        gain += chances[outcome] * math.log(left / narrowed(left, arm, outcome, posterior.names_it))
            out.regret[arm], out.gain[arm] = max(scores[0, HIT] - mean, 0.0), gain


@dataclass(frozen=True)
class Search(CodedModel):
    """The model of `aw.problems.one_sparse` or, with `slots`, of `aw.problems.assortment`.

    An assortment shares its slots as evenly as it can: that teaches as much as any other way, and its mean reward
    (ln Σ exp(utility) + Euler's constant) / β is concave in the slots that the true type has.
    """

    candidates: int
    slots: int | None = None
    beta: float = 30.0

    @functools.cached_property
    def layout(self) -> Layout:
        sizes = np.arange(1, min(self.slots or self.candidates, self.candidates) + 1)
        if self.slots is None:
            payoff = np.outer(1 / sizes, [0, 1, 1])
        else:
            own = np.column_stack([0 * sizes, self.slots // sizes, -(-self.slots // sizes)])
            payoff = (np.log(own * math.expm1(self.beta) + self.slots) + np.euler_gamma) / self.beta
        return Layout(tuple(sizes.tolist()), ("miss", "hit", "larger hit"), frozen(payoff))

    @property
    def larger(self) -> Ints:
        return frozen((self.slots or 0) % np.array(self.actions), np.int64)  # type: ignore[no-any-return]

    def posterior(self, arms: int, minimize: bool = False, half_life: float | None = None) -> Candidates:
        if minimize or half_life is not None:
            raise ArmwiseError("This search is for the highest reward of a fixed truth. Drop minimize and half_life.")
        scores, left = frozen(self.scale(False).score(self.layout.payoff)), scalars(Left, count=self.candidates)
        return Candidates(scores, self.larger, self.slots is not None, left, self.belief(arms, False))

    def appraiser(self, arms: int, minimize: bool, variance: bool) -> Counter:
        return Counter(variance)

    def describe(self, posterior: Candidates) -> dict[Any, float]:
        """The candidates that remain, by their place in the order in which they are offered."""
        left = int(posterior.left.count)
        return dict.fromkeys(range(left), 1 / left)

    def check_possible(self, posterior: Candidates, arms: Ints, entries: Floats) -> None:
        if len(arms) > 1:
            raise ArmwiseError("Each action of this search builds on the last outcome. Ask and tell one at a time.")
        for arm, entry in zip(arms, entries, strict=True):
            if posterior.split(arm)[int(entry)] == 0:
                raise ArmwiseError(
                    f"The outcome {self.show(entry)} has no chance when {arm + 1:,} are offered and "
                    f"{posterior.left.count:,} remain. Check the outcome."
                )
