"""A problem in which each round brings a context."""

import dataclasses
import math
from typing import NamedTuple

import numpy as np

from armwise.arms.names import MOST_ARMS
from armwise.errors import ArmwiseError, real_number, whole_number
from armwise.models.features.logit import sigmoid
from armwise.models.linear import Linear, Logistic
from armwise.models.model import Model
from armwise.models.sparse.model import SparseLinear
from armwise.numerics.factor import dot
from armwise.numerics.parts import part
from armwise.numerics.state import Floats
from armwise.problems.noise import bell_or_coin, normal
from armwise.problems.problem import Problem, Streams, fixed
from armwise.scenes.contexts import MOST_COLUMNS, Contexts
from armwise.scenes.sparse_contexts import contexts_for


@part
class Occasions(NamedTuple):
    weights: Floats  # a row for each arm, which ends with its intercept
    base: float
    shared_sd: float
    own_sd: float
    noise_sd: float  # NaN under the logistic link

    def begin(self, means: Floats, streams: Streams) -> None:
        fields = self.weights.shape[1] - 1
        for j in range(fields + 1):
            size = 1 / math.sqrt(fields + 1)
            shared = normal(self.base if j == fields else 0.0, size * self.shared_sd, streams, len(means))
            for arm in range(len(means)):
                self.weights[arm, j] = normal(shared, size * self.own_sd, streams, len(means))

    def stage(self, means: Floats, detail: Floats, streams: Streams) -> bool:
        for j in range(len(detail)):
            detail[j] = normal(0.0, 1.0, streams, len(means))
        for arm in range(len(means)):
            mean = dot(detail, self.weights[arm]) + self.weights[arm, len(detail)]
            means[arm] = sigmoid(mean) if math.isnan(self.noise_sd) else mean
        return True

    def outcome(self, arm: int, mean: float, detail: Floats, items: Floats, streams: Streams) -> float:
        return mean

    def mean_now(self, arm: int, mean: float) -> float:
        return mean

    def pay(self, arm: int, mean: float, step: int, lap: int, streams: Streams) -> float:
        return bell_or_coin(self.noise_sd, arm, mean, streams)


def contextual(
    arms: int,
    fields: int,
    *,
    base: float = 0.0,
    shared_sd: float = 1.0,
    own_sd: float = 1.0,
    noise_sd: float | None = 1.0,
) -> Problem:
    """Each round shows standard normal fields, and each arm's mean is linear in them. Each run draws the coefficients.

    Regret is measured from the best arm in each context. The problem's model is on its defaults.

    Args:
        arms: How many there are.
        fields: How many numbers a context has.
        base: The average mean.
        shared_sd: The standard deviation of the part of a mean that all arms share.
        own_sd: That of the part which is an arm's own.
        noise_sd: Of a reward about its mean. With None, rewards are 0 or 1 and the rest describes their log odds.
    """
    arms = whole_number("arms", arms, least=2, most=MOST_ARMS)
    fields = whole_number("fields", fields, most=MOST_COLUMNS)
    base, noise = (
        real_number("base", base),
        math.nan if noise_sd is None else real_number("noise_sd", noise_sd, above=0),
    )
    sds = real_number("shared_sd", shared_sd, least=0), real_number("own_sd", own_sd, least=0)
    model = Logistic() if noise_sd is None else Linear()

    def staged(under: Model) -> Contexts:
        scene = contexts_for(under, arms).after({"fields": [[j, "float"] for j in range(fields)]})
        scene.check(under)
        return scene

    def world() -> Occasions:
        return Occasions(np.zeros((arms, fields + 1)), base, *sds, noise)

    def recast(other: Model) -> Problem:
        if not isinstance(other, Linear | SparseLinear | type(model)):
            suitable = "Linear(), SparseLinear() or Logistic()" if model.logistic else "Linear() or SparseLinear()"
            raise ArmwiseError(f"{other} does not suit this problem's contexts and rewards. Use {suitable}.")
        return dataclasses.replace(problem, model=other, scene=staged(other))

    rewards = np.array([0.0, 1.0]) if model.logistic else None
    problem = Problem(arms, model, fixed(np.zeros(arms)), world, rewards, recast=recast, scene=staged(model))
    return problem
