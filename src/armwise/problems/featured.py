"""Problems whose arms have features."""

import math
from typing import Any, NamedTuple

import numpy as np

from armwise.arms.features import MOST_FEATURES, feature_rows
from armwise.arms.names import MOST_ARMS
from armwise.errors import ArmwiseError, real_number, require_room, whole_number
from armwise.models.features.logit import sigmoid
from armwise.models.linear import FeatureModel, Linear, Logistic, feature_sizes
from armwise.numerics.factor import dot, project
from armwise.numerics.parts import part
from armwise.numerics.state import Floats
from armwise.problems.noise import bell_or_coin, normal
from armwise.problems.problem import Problem, Streams, fixed, numbers, uniform
from armwise.scenes.offers import Offers


@part
class Slopes(NamedTuple):
    columns: Floats
    theta: Floats
    reach: float  # of each feature that is drawn; 0 if the rows are fixed
    theta_sd: float  # 0 if θ is fixed
    noise_sd: float  # NaN under the logistic link
    changing: bool  # the rows are drawn for each ask

    def begin(self, means: Floats, streams: Streams) -> None:
        self.draw(means, streams, self.theta_sd > 0)

    def stage(self, means: Floats, detail: Floats, streams: Streams) -> bool:
        if self.changing:
            self.draw(means, streams, False)
        return self.changing

    def outcome(self, arm: int, mean: float, detail: Floats, items: Floats, streams: Streams) -> float:
        if not self.changing:
            return mean
        value = dot(self.theta, self.columns[:, int(detail[0])])
        return sigmoid(value) if math.isnan(self.noise_sd) else value

    def draw(self, means: Floats, streams: Streams, with_theta: bool) -> None:
        own = len(means)
        for j in range(len(self.theta)):
            if with_theta:
                self.theta[j] = normal(0.0, self.theta_sd, streams, own)
            for arm in range(len(means) if self.reach > 0 else 0):
                self.columns[j, arm] = self.reach * (2 * uniform(streams, own) - 1)
        project(self.columns, self.theta, means)
        for arm in range(len(means) if math.isnan(self.noise_sd) else 0):
            means[arm] = sigmoid(means[arm])

    def mean_now(self, arm: int, mean: float) -> float:
        return mean

    def pay(self, arm: int, mean: float, step: int, lap: int, streams: Streams) -> float:
        return bell_or_coin(self.noise_sd, arm, mean, streams)


def shown(world: Any) -> Floats:
    """The world's features for a model to read. They follow the world as it draws each run's rows."""
    columns: Floats = world.columns.view()
    columns.flags.writeable = False
    return columns


def linear(
    arms: Any,
    dimension: int | None = None,
    *,
    theta: Any = None,
    prior_variance: float = 1.0,
    noise_sd: float = 1.0,
    changing: bool = False,
) -> Problem:
    """A reward is x·θ plus Gaussian noise.

    Args:
        arms: A matrix of features, or how many rows to draw for each run, with entries uniform on ±1/√`dimension`.
        dimension: How many features are drawn. By default as many as `theta` has.
        theta: The coefficients. By default each run draws them from the prior.
        prior_variance: Of each coefficient, in the problem's own model.
        noise_sd: Of a reward about its mean.
        changing: Draw new rows for every ask. Regret is then measured from the best row on offer.
    """
    noise_sd = real_number("noise_sd", noise_sd, above=0)
    model = Linear(noise_sd, real_number("prior_variance", prior_variance, above=0))
    return _problem(model, arms, dimension, theta, noise_sd, changing)


def logistic(
    arms: Any, dimension: int | None = None, *, theta: Any = None, prior_variance: float = 1.0, changing: bool = False
) -> Problem:
    """A reward is 0 or 1, with log odds x·θ. The arguments are those of `linear`."""
    model = Logistic(real_number("prior_variance", prior_variance, above=0))
    return _problem(model, arms, dimension, theta, math.nan, changing)


def _problem(
    model: FeatureModel, arms: Any, dimension: int | None, theta: Any, noise_sd: float, changing: bool
) -> Problem:
    if changing not in (True, False) or (changing and not np.isscalar(arms)):
        raise ArmwiseError(
            f"changing is {changing!r}. It must be False, or True with arms as a number of rows to draw."
        )
    theta = None if theta is None else numbers("theta", theta, 1)
    if np.isscalar(arms):
        d = whole_number("dimension", dimension if theta is None or dimension else len(theta), most=MOST_FEATURES)
        reach, shape = d**-0.5, (d, whole_number("arms", arms, least=2, most=MOST_ARMS))
        require_room("The features", shape[::-1], "Lower arms or dimension.")
        columns = reach * np.resize([1.0, -1.0], shape[1]) * np.full(shape, 3**-0.5)  # sizes a default prior
    else:
        columns, reach = feature_rows(arms).columns, 0.0
    for name, size in (("dimension", dimension), ("The length of theta", None if theta is None else len(theta))):
        if size not in (None, len(columns)):
            raise ArmwiseError(f"{name} is {size!r}, and the arms have {len(columns):,} features. Make them agree.")
    theta_sd = math.sqrt(model.prior_variance) if theta is None else 0.0

    def world() -> Slopes:
        start = np.zeros(len(columns)) if theta is None else theta.copy()
        return Slopes(columns.copy(), start, reach, theta_sd, noise_sd, bool(changing))

    rewards = np.array([0.0, 1.0]) if model.logistic else None
    count = columns.shape[1]
    scene = Offers(sizes=tuple(feature_sizes(columns)), rows=count, simulated=True) if changing else None
    return Problem(count, model, fixed(np.zeros(count)), world, rewards, awkward=-0.5, featured=True, scene=scene)
