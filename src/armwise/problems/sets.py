"""Problems whose actions are reached through an optimiser."""

import math
from typing import Any, NamedTuple

import numpy as np

from armwise.arms.action_set import ActionSet, ItemSet, Optimiser
from armwise.arms.features import MOST_FEATURES
from armwise.arms.paths import Paths
from armwise.arms.polytope import Polytope, require_surveyable
from armwise.arms.subsets import Subsets
from armwise.errors import ArmwiseError, real_number, whole_number
from armwise.models.features.logit import sigmoid
from armwise.models.linear import Linear, Logistic
from armwise.numerics.factor import dot
from armwise.numerics.parts import part
from armwise.numerics.state import Floats
from armwise.problems.noise import bell_or_coin, normal
from armwise.problems.problem import Problem, Streams, fixed, numbers
from armwise.scenes.optimised import optimised


@part
class Terrain(NamedTuple):
    """Regret is measured from the best of `means`, so those are the highest x·θ and the lowest."""

    optimiser: Optimiser
    theta: Floats
    theta_sd: float  # 0 if θ is fixed
    noise_sd: float  # NaN under the logistic link
    itemised: bool
    lognormal: bool  # θ and the noise are factors with a mean of 1, and those two are the sd of their logarithms
    gains: Floats
    action: Floats
    paid: Floats  # the reward of the decision in hand

    def begin(self, means: Floats, streams: Streams) -> None:
        for j in range(len(self.theta) if self.theta_sd > 0 else 0):
            self.theta[j] = self.about(1.0 if self.lognormal else 0.0, self.theta_sd, streams)
        for side in range(2):
            for j in range(len(self.theta)):
                self.gains[j] = (1 - 2 * side) * self.theta[j]
            self.optimiser.best(self.gains, self.action)
            means[side] = self.worth(self.action)

    def worth(self, action: Floats) -> float:
        return sigmoid(dot(self.theta, action)) if math.isnan(self.noise_sd) else dot(self.theta, action)

    def about(self, mean: float, sd: float, streams: Streams) -> float:
        noise = normal(0.0, sd, streams, 0)
        return mean * math.exp(noise - sd * sd / 2) if self.lognormal else mean + noise

    def stage(self, means: Floats, detail: Floats, streams: Streams) -> bool:
        return False

    def outcome(self, arm: int, mean: float, detail: Floats, items: Floats, streams: Streams) -> float:
        mean, summed = self.worth(detail), self.itemised or self.lognormal
        self.paid[0] = 0.0 if summed else bell_or_coin(self.noise_sd, 0, mean, streams)
        for j in range(len(items) if summed else 0):
            value = self.about(self.theta[j], self.noise_sd, streams) if detail[j] else 0.0
            items[j] = value if self.itemised and detail[j] else math.nan
            self.paid[0] += value
        return mean

    def mean_now(self, arm: int, mean: float) -> float:
        return mean

    def pay(self, arm: int, mean: float, step: int, lap: int, streams: Streams) -> float:
        return float(self.paid[0])


def action_set(
    actions: ActionSet,
    *,
    theta: Any = None,
    prior_variance: float = 1.0,
    noise_sd: float | None = 1.0,
    feedback: str = "total",
) -> Problem:
    """A reward is x·θ plus Gaussian noise.

    Args:
        actions: A `Polytope`, `Subsets`, `Paths` or `Argmax`.
        theta: The coefficients. By default each run draws them from the prior.
        prior_variance: Of each coefficient, in the problem's own model.
        noise_sd: Of each number that the learner is told. With None, a total is 0 or 1, with the log odds x·θ.
        feedback: "total", or "items" for a value for each item or edge.
    """
    if not isinstance(actions, ActionSet):
        raise ArmwiseError(f"actions must be an aw.Polytope, Subsets, Paths or Argmax, not {actions!r:.80}.")
    theta = None if theta is None else numbers("theta", theta, 1)
    if theta is not None and len(theta) != actions.dimension:
        raise ArmwiseError(f"theta has {len(theta):,} numbers, and an action {actions.dimension:,}. Make them agree.")
    if isinstance(actions, Paths) and actions.cyclic and (theta is None or theta.min() < 0):
        raise ArmwiseError("The graph has cycles, so no edge may cost less than 0. Give such costs as theta.")
    variance = real_number("prior_variance", prior_variance, above=0)
    sd = math.nan if noise_sd is None else real_number("noise_sd", noise_sd, above=0)
    model = Logistic(prior_variance=variance) if noise_sd is None else Linear(sd, variance)
    return _problem(actions, model, theta, math.sqrt(variance), sd, feedback, False)


def subsets(items: Any, size: int, **settings: Any) -> Problem:
    """Choose `size` of the items. The settings are those of `action_set`."""
    return action_set(Subsets(items, size), **settings)


def polytope(variables: int, constraints: int, *, seed: int = 0, **settings: Any) -> Problem:
    """Constraints that touch the unit ball at random points, which `seed` fixes. The settings are `action_set`'s."""
    variables = whole_number("variables", variables, most=MOST_FEATURES)
    constraints = whole_number("constraints", constraints, least=variables + 1, most=20 * MOST_FEATURES)
    require_surveyable(variables, variables * constraints)
    rows = np.random.default_rng(whole_number("seed", seed, least=0)).standard_normal((constraints, variables))
    rows -= rows.mean(axis=0)  # rows that sum to 0 leave no direction open
    return action_set(Polytope(rows / np.linalg.norm(rows, axis=1)[:, None], np.ones(constraints)), **settings)


def bridge(stages: int = 20, *, feedback: str = "items") -> Problem:
    """The binomial bridge of Russo et al.'s tutorial on Thompson sampling. Use it with `Earn(minimize=True)`.

    A path crosses a square grid in `stages` steps; 20 give 184,756 paths. An edge's mean time θ has ln θ ~ N(−1/2, 1),
    and a crossing takes y with ln y ~ N(ln θ − 1/2, 1). Its own model is `Linear()`, which knows neither law.
    """
    side, odd = divmod(whole_number("stages", stages, least=2, most=98), 2)
    if odd:
        raise ArmwiseError(f"A bridge widens and narrows again, so stages must be even, not {stages}.")
    nodes = [(i, j) for i in range(side + 1) for j in range(side + 1)]
    edges = [((i, j), head) for i, j in nodes for head in ((i + 1, j), (i, j + 1)) if max(head) <= side]
    return _problem(Paths(edges, nodes[0], nodes[-1]), Linear(), None, 1.0, 1.0, feedback, True)


def _problem(
    actions: ActionSet,
    model: Linear | Logistic,
    theta: Any,
    theta_sd: float,
    noise_sd: float,
    feedback: str,
    lognormal: bool,
) -> Problem:
    forms = ("total", "items") if isinstance(actions, ItemSet) and not model.binary else ("total",)
    if feedback not in forms:
        raise ArmwiseError(f"feedback must be {' or '.join(map(repr, forms))} for these actions, not {feedback!r}.")

    def world() -> Terrain:
        start, gains, action = np.zeros((3, actions.dimension))
        start[:] = 0.0 if theta is None else theta
        settings = theta_sd if theta is None else 0.0, noise_sd, feedback == "items", lognormal
        return Terrain(actions.optimiser(), start, *settings, gains, action, np.zeros(1))

    rewards = np.array([0.0, 1.0]) if model.binary else None
    return Problem(2, model, fixed(np.zeros(2)), world, rewards, awkward=-0.5, scene=optimised(actions))
