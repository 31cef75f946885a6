"""What is believed of θ when actions come from an optimiser. It hears totals, or a value for each item."""

import math
from typing import NamedTuple

import numpy as np

from armwise.arms.action_set import Optimiser
from armwise.models.belief import Belief
from armwise.models.features.regression import Regression
from armwise.numerics.parts import part
from armwise.numerics.state import Flags, Floats


class Heard:
    itemised: bool  # some decision has had a value for each item
    coupled: bool  # by the prior, or by a total. Until then the factor is diagonal


@part
class Coefficients(NamedTuple):
    """θ is on the scale of scores, so the optimiser always maximises."""

    regression: Regression
    optimiser: Optimiser
    sign: float  # −1 when minimising
    origin: float  # the reward whose score is 0
    heard: Heard
    moments: Belief  # of all rewards together
    detail: Floats
    items: Floats
    unit: Floats  # zeros, but for the item in hand

    def hear(self, arm: int, score: float) -> bool:
        self.regression.fade(1.0)
        self.moments.learn(arm, score)
        last, given = -1, False
        for item in range(len(self.items)):
            if self.detail[item] != 0:
                last, given = item, not math.isnan(self.items[item])
        # Among items that succeed or fail, a reward of 0, such as a window's default, says that none succeeded.
        blank = self.regression.fit.logistic and self.heard.itemised and score == -self.sign * self.origin
        if not (given or blank):
            self.regression.learn(self.detail, score, 1.0, 0.0, False)
            self.heard.coupled = True
            return True
        self.heard.itemised = True
        for item in range(last + 1):
            if self.detail[item] != 0:
                self.unit[item] = 1.0
                value = self.sign * (self.items[item] - self.origin) if given else score
                self.regression.learn(self.unit, value, 1.0, 0.0, item < last)
                self.unit[item] = 0.0
        return True

    def draw(self, rng: np.random.Generator, out: Floats) -> None:
        if self.heard.coupled:
            self.regression.draw(rng, out)
            return
        for j in range(len(out)):
            out[j] = self.regression.theta[j] + rng.standard_normal() / self.regression.factor.root[j, j]

    def width_at(self, x: Floats) -> float:
        if self.heard.coupled:
            return self.regression.width_at(x)
        variance = 0.0
        for j in range(len(x)):
            variance += (x[j] / self.regression.factor.root[j, j]) ** 2 if x[j] else 0.0
        return math.sqrt(variance)

    def favourite(self, guess: int, out: Flags, estimate: Floats) -> int:
        return guess
