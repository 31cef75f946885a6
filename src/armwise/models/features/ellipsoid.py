"""The confidence ellipsoid of Abbasi-Yadkori, Pál and Szepesvári (2011), for any Gaussian prior."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy

from armwise.errors import ArmwiseError
from armwise.models.features.regression import Regression
from armwise.numerics.state import Floats


def radius_terms(prior: Floats, delta: float, norm: float | None) -> tuple[float, float]:
    """The radius is √(log volume + price) + bias, in the norm of the posterior's precision. Return those two.

    The bias bounds θ's distance from the prior mean in the norm of the prior's precision, whose root is `prior`.
    Without a `norm`, half of δ pays for taking that bound from the prior itself.
    """
    if norm is None:
        return -2 * math.log(delta / 2), math.sqrt(scipy.special.chdtri(len(prior), delta / 2))
    return -2 * math.log(delta), norm * float(np.linalg.norm(prior, 2))


@dataclass(frozen=True, eq=False)
class Ellipsoid:
    """The θ with |root · (θ − centre)| ≤ radius. rootᵀroot is the posterior's precision."""

    centre: Floats
    root: Floats
    radius: float

    def contains(self, theta: Any) -> bool:
        return bool((np.linalg.norm((self._vectors(theta) - self.centre) @ self.root.T, axis=-1) <= self.radius).all())

    def bounds(self, features: Any) -> tuple[Floats, Floats]:
        """The least and greatest x·θ over the ellipsoid, for a vector x or for each row of a matrix."""
        x = self._vectors(features)
        reach = self.radius * np.linalg.norm(scipy.linalg.solve_triangular(self.root, x.T, trans="T"), axis=0)
        return x @ self.centre - reach, x @ self.centre + reach

    def _vectors(self, given: Any) -> Floats:
        try:
            array = np.array(given, float)
        except (TypeError, ValueError):
            array = np.zeros(0)
        if array.ndim not in (1, 2) or array.shape[-1] != len(self.centre) or not np.isfinite(array).all():
            raise ArmwiseError(f"Give {len(self.centre):,} finite numbers, or rows of them, not {given!r:.80}.")
        return array


def ellipsoid_of(regression: Regression, sign: float, delta: float, norm: float | None) -> Ellipsoid:
    price, bias = radius_terms(regression.prior[:, :-1], delta, norm)
    bias /= 1.0 if norm is None else math.sqrt(regression.fit.spread)
    radius = math.sqrt(regression.log_volume() + price) + bias
    return Ellipsoid(sign * regression.theta, regression.factor.root[:, :-1].copy(), radius)
