"""Regret bounds from the eluder dimension and the covering number (Russo and Van Roy 2013).

With d the eluder dimension at ε and β the squared radius, at most (4β/ε² + 1)d rounds have a set wider than ε at the
action taken. So if no width exceeds C, T of them sum to at most εT + Cd + 4√(dβT). Here ε is C/T.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from armwise.complexity.eluder import eluder_dimension
from armwise.errors import ArmwiseError, real_number, whole_number
from armwise.models.finite.hypotheses import Hypotheses
from armwise.models.finite.least_squares import squared_radius

_LONGEST = 10**15
_EXTREME = 1e30  # keeps every product of a linear class's settings finite


@dataclass(frozen=True)
class RegretBound:
    """Total regret in mean reward, when each reward arrives before the next ask and there is no minimum share."""

    ucb: float  # of least-squares UCB under any truth in the class, with chance at least 1 − delta
    thompson: float  # of Thompson sampling, in expectation over a truth drawn from its prior
    trivial: float  # of any policy. Neither of the others exceeds it, and one that equals it says nothing
    dimension: float  # the eluder dimension used, or an upper bound on it
    squared_radius: float  # of UCB's confidence set


@dataclass(frozen=True)
class LinearClass:
    """Closed-form upper bounds for the means g(θ·x), over any set of actions x.

    Args:
        dimension: Of θ.
        parameter_norm: The most that the Euclidean norm of θ can be.
        feature_norm: The same for x.
        noise_sd: The sub-Gaussian scale of a reward about its mean.
        slopes: The least and greatest slope of the increasing link g, over the values that θ·x can take.
    """

    dimension: int
    parameter_norm: float = 1.0
    feature_norm: float = 1.0
    noise_sd: float = 1.0
    slopes: tuple[float, float] = (1.0, 1.0)

    def __post_init__(self) -> None:
        object.__setattr__(self, "dimension", whole_number("dimension", self.dimension, most=_LONGEST))
        for name in ("parameter_norm", "feature_norm", "noise_sd"):
            least = 0 if name == "noise_sd" else 1 / _EXTREME
            object.__setattr__(self, name, real_number(name, getattr(self, name), least=least, most=_EXTREME))
        if not isinstance(self.slopes, tuple | list) or len(self.slopes) != 2:
            raise ArmwiseError(f"slopes must be a pair (least, greatest), not {self.slopes!r}.")
        low = real_number("The least slope", self.slopes[0], least=1 / _EXTREME, most=_EXTREME)
        high = real_number("The greatest slope", self.slopes[1], least=low, most=_EXTREME)
        object.__setattr__(self, "slopes", (low, high))

    @property
    def width(self) -> float:
        """C, the most by which two means can differ."""
        return 2 * self.parameter_norm * self.feature_norm * self.slopes[1]

    def eluder_bound(self, epsilon: float) -> float:
        """3dr² (e/(e − 1)) ln(3r² + 3r²(C/ε)²) + 1, where r is the ratio of the slopes."""
        factor = 3 * (self.slopes[1] / self.slopes[0]) ** 2
        logarithm = math.log(factor) + self._log_one_plus("epsilon", epsilon, power=2)
        return self.dimension * factor * math.e / (math.e - 1) * logarithm + 1

    def log_covering_bound(self, alpha: float) -> float:
        """d ln(1 + C/α), from comparing volumes in the ball of parameters."""
        return self.dimension * self._log_one_plus("alpha", alpha, power=1)

    def _log_one_plus(self, name: str, scale: float, power: int) -> float:
        """ln(1 + (C/scale)^power), without overflow."""
        return float(np.logaddexp(0, power * (math.log(self.width) - math.log(real_number(name, scale, above=0)))))


def regret_bound(
    functions: Hypotheses | LinearClass, horizon: int, *, delta: float = 0.05, effort: float = 1.0
) -> RegretBound:
    """What `horizon` decisions can lose. `effort` goes to `eluder_dimension`, whose upper bound is used."""
    horizon, delta = whole_number("horizon", horizon, most=_LONGEST), real_number("delta", delta, above=0, below=1)
    if isinstance(functions, LinearClass):
        width = functions.width
        dimension = functions.eluder_bound(width / horizon)
        return _bound(
            lambda chance: _linear_radius(functions, horizon, chance), dimension, width, width, horizon, delta
        )
    if not isinstance(functions, Hypotheses):
        raise ArmwiseError(f"Give an aw.Hypotheses or an aw.complexity.LinearClass, not {functions!r:.200}.")
    width, worst = (float(np.ptp(functions.likelihood.means, axis=axis).max()) for axis in (0, 1))
    dimension = eluder_dimension(functions, width / horizon, effort=effort).upper
    return _bound(lambda chance: squared_radius(functions, chance), dimension, width, worst, horizon, delta)


def _linear_radius(functions: LinearClass, horizon: int, delta: float) -> float:
    """β = 8η² ln(N(α)/δ′) + 2αT(8C + √(8η² ln(4T²/δ′))) at α = C/T². It fails with chance 2δ′, so δ′ is δ/2."""
    alpha, noise, surprise = functions.width / horizon**2, 8 * functions.noise_sd**2, math.log(2) - math.log(delta)
    largest_noise = math.sqrt(noise * (math.log(4 * horizon**2) + surprise))
    discretisation = 2 * alpha * horizon * (8 * functions.width + largest_noise)
    return noise * (functions.log_covering_bound(alpha) + surprise) + discretisation


def _bound(
    radius: Callable[[float], float], dimension: float, width: float, worst: float, horizon: int, delta: float
) -> RegretBound:
    def widths(beta: float) -> float:
        return width * (1 + dimension) + 4 * math.sqrt(dimension * beta * horizon)

    beta, trivial = radius(delta), worst * horizon
    # Thompson's regret is bounded through any set. This one fails with chance 1/T, and then costs 2C more a round.
    thompson = widths(radius(1 / horizon)) + 2 * width
    return RegretBound(min(widths(beta), trivial), min(thompson, trivial), trivial, dimension, beta)
