"""A true law of rewards, as sorted values with their chances."""

from typing import Any, NamedTuple

import numpy as np
import scipy

from armwise.errors import ArmwiseError
from armwise.models.model import LARGEST_REWARD, Scale
from armwise.numerics.state import Floats

_ATOMS, _REACH = 1 << 16, 18.0  # a SciPy law is cut into so many cells, evenly in the log odds of its CDF
_MOST_LAWS = 256  # each takes a few megabytes
_FORMS = "a SciPy distribution, such as scipy.stats.lognorm(0.5), or a list of sample rewards"


class Atoms(NamedTuple):
    values: Floats
    chances: Floats

    def mean(self) -> float:
        return float(self.values @ self.chances)

    def quantile(self, level: float) -> float:
        """The least value with at least `level` of the law at or below it."""
        return float(self.values[np.searchsorted(self.chances.cumsum()[:-1], level * (1 - 1e-12))])

    def tail_mean(self, mass: float, upper: bool) -> float:
        values, chances = (self.values[::-1], self.chances[::-1]) if upper else self
        return float(values[0] + (values - values[0]) @ np.diff(np.minimum(chances.cumsum(), mass), prepend=0) / mass)

    def scored(self, scale: Scale, sign: float = 1.0) -> "Atoms":
        """The law of sign · score."""
        step = 1 if scale.unit * sign > 0 else -1
        return Atoms(sign * scale.score(self.values[::step]), self.chances[::step])

    def coarsened(self, cells: int) -> "Atoms":
        """With neighbours joined at their mean, if there are more than `cells`. The tails stay finest."""
        if len(self.values) <= cells:
            return self
        middles = np.clip(self.chances.cumsum() - self.chances / 2, 1e-9, 1 - 1e-9)
        place = np.arcsinh(scipy.special.logit(middles) / 3)
        cell = np.unique((cells * (place - place[0]) / np.ptp(place)).astype(int), return_inverse=True)[1]
        chances = np.bincount(cell, self.chances).astype(float)
        return Atoms(np.maximum.accumulate(np.bincount(cell, self.chances * self.values) / chances), chances)


def atoms(values: Floats, weights: Floats) -> Atoms:
    distinct, which = np.unique(values[weights > 0], return_inverse=True)
    return Atoms(distinct, np.bincount(which, weights[weights > 0]) / weights.sum())


def read_laws(laws: Any) -> list[Atoms]:
    """A user's law for each arm."""
    if isinstance(laws, str | bytes | dict) or not hasattr(laws, "__len__") or getattr(laws, "ndim", 1) == 0:
        raise ArmwiseError(f"Give a list with an entry for each arm: {_FORMS}. That is not {laws!r:.60}.")
    if len(laws) > _MOST_LAWS:
        raise ArmwiseError(f"There are {len(laws):,} distributions, past the limit of {_MOST_LAWS}. Leave some out.")
    return [_read_law(number, law) for number, law in enumerate(laws)]


def _read_law(number: int, law: Any) -> Atoms:
    if isinstance(law, Atoms):
        return law
    inverse = getattr(law, "ppf", None) or getattr(law, "icdf", None)
    weights: Floats
    try:
        if inverse is None:
            values = np.array(law, float)
            weights = np.ones(values.shape)
        else:
            odds = np.linspace(-_REACH, _REACH, 2 * _ATOMS + 1)
            values = np.array(inverse(scipy.special.expit(odds[1::2])), float)
            weights = np.diff(np.r_[0, scipy.special.expit(odds[2:-1:2]), 1])
            if hasattr(law, "pmf"):  # its chances are then exact
                values = np.unique(values)
                weights = np.diff(np.r_[0, law.cdf(values[:-1]), 1])
    except (TypeError, ValueError, OverflowError):
        values = weights = np.zeros(0)
    if values.ndim != 1 or not values.size or not (np.abs(values) <= LARGEST_REWARD).all():
        raise ArmwiseError(
            f"Arm {number} is given as {law!r:.60}, which does not fix its tails. Give {_FORMS}, all finite."
        )
    return atoms(values, weights)
