"""The exact posterior over a list of hypotheses."""

import math
from typing import NamedTuple

import numpy as np

from armwise.models.belief import Belief
from armwise.models.finite.coded import frozen
from armwise.models.finite.tabulation import Likelihood
from armwise.numerics.draws import first_highest, normalise
from armwise.numerics.factor import fill
from armwise.numerics.parts import kernel, part
from armwise.numerics.state import Flags, Floats, Ints


@part
class Weights(NamedTuple):
    """A `FinitePosterior`. Logarithms keep a hypothesis alive, however unlikely, until an outcome rules it out."""

    table: Likelihood
    scores: Floats  # by action and outcome
    means: Floats  # scores, by hypothesis and action
    best: Ints  # each hypothesis's action when all are eligible
    prior: Floats
    renewal: float  # the chance that the truth is drawn again from the prior after each outcome
    log_weight: Floats
    weight: Floats
    moments: Belief

    def hear(self, arm: int, entry: float) -> bool:
        self.moments.learn(arm, self.scores[arm, int(entry)])
        _update(self, arm, int(entry))
        return True

    def favourite(self, guess: int, out: Flags, estimate: Floats) -> int:
        for arm in range(len(estimate)):
            estimate[arm] = 0.0
            for h in range(len(self.weight)):
                estimate[arm] += self.weight[h] * self.means[h, arm]
        for arm in range(len(estimate)):
            if not out[arm] and estimate[arm] > estimate[guess]:
                guess = arm
        return guess

    def choice(self, h: int, eligible: Flags) -> int:
        """The best eligible action under a hypothesis."""
        return int(self.best[h]) if eligible[self.best[h]] else first_highest(self.means[h], eligible)

    def chances(self, eligible: Flags, out: Floats) -> None:
        fill(out, 0.0)
        for h in range(len(self.weight)):
            out[self.choice(h, eligible)] += self.weight[h]

    def hopes(self, cutoff: float, eligible: Flags, out: Floats) -> None:
        least, highest = 0.0, -math.inf
        for weight in self.weight:
            least = max(least, cutoff * weight)
        for h in range(len(self.weight)):
            if self.weight[h] >= least:
                highest = max(highest, self.means[h, self.choice(h, eligible)])
        fill(out, 0.0)
        for h in range(len(self.weight)):
            arm = self.choice(h, eligible)
            if self.weight[h] >= least and self.means[h, arm] == highest:
                out[arm] += self.weight[h]
        normalise(out)


@kernel
def _update(self: Weights, arm: int, outcome: int) -> None:
    table, highest = self.table, -math.inf
    for h in range(len(self.weight)):
        step = -math.inf
        for k in range(table.start[arm, h], table.start[arm, h + 1]):
            if table.outcome[k] == outcome:
                step = math.log(table.chance[k])
        self.log_weight[h] += step
        highest = max(highest, self.log_weight[h])
    for h in range(len(self.weight)):
        self.log_weight[h] -= highest
        self.weight[h] = math.exp(self.log_weight[h])
    normalise(self.weight)
    for h in range(len(self.weight) if self.renewal > 0 else 0):
        self.weight[h] += self.renewal * (self.prior[h] - self.weight[h])
        self.log_weight[h] = math.log(self.weight[h]) if self.weight[h] > 0 else -math.inf


def new_weights(
    table: Likelihood, scores: Floats, means: Floats, prior: Floats, moments: Belief, half_life: float | None
) -> Weights:
    renewal = -math.expm1(-math.log(2) / half_life) if half_life else 0.0
    with np.errstate(divide="ignore"):
        log_weight = np.log(prior)
    best = frozen(means.argmax(axis=1), np.int64)
    return Weights(table, scores, means, best, frozen(prior), renewal, log_weight, prior.copy(), moments)
