"""Means that are linear in the arms' features."""

from typing import NamedTuple

import numpy as np

from armwise.models.shapes.structure import FAINT, Points
from armwise.numerics.factor import Factor, new_factor, project
from armwise.numerics.parts import kernel, part
from armwise.numerics.state import Floats


@part
class Plane(NamedTuple):
    """The cost of θ includes that under `known`, a Gaussian for what was believed before the points."""

    columns: Floats
    known: Factor
    factor: Factor
    work: Floats
    direction: Floats

    def fit(self, points: Points, out: Floats) -> None:
        self.factor.assign(self.known.root, 1.0)
        for arm in range(len(out)):
            if points.weight[arm] > FAINT:
                self.factor.add(self.columns[:, arm], points.average[arm], points.weight[arm] ** 0.5)
        self.factor.solve(self.work)
        project(self.columns, self.work, out)

    def rival(self, points: Points, fit: Floats, leader: int, arm: int, out: Floats) -> float:
        """Here `arm` need only draw level with the leader. The least evidence of all arms is the same either way."""
        return _rival(self, fit, leader, arm, out)

    def weight(self, points: Points, arm: int) -> float:
        return 1 / max(self.factor.whiten(self.columns[:, arm], self.work), 1e-300)

    def lend(self, arm: int, out: Floats) -> None:
        variance = max(self.factor.whiten(self.columns[:, arm], self.direction), 1e-300)
        self.factor.colour(self.direction)
        project(self.columns, self.direction, out)
        for other in range(len(out)):
            out[other] = (out[other] / variance) ** 2


@kernel
def _rival(self: Plane, fit: Floats, leader: int, arm: int, out: Floats) -> float:
    for j in range(len(self.work)):
        self.work[j] = self.columns[j, arm] - self.columns[j, leader]
    variance, gap = self.factor.whiten(self.work, self.direction), max(fit[leader] - fit[arm], 0.0)
    stride = gap / variance if variance > 0 else 0.0
    self.factor.colour(self.direction)
    project(self.columns, self.direction, out)
    for other in range(len(out)):
        out[other] = fit[other] + stride * out[other]
    return float(gap * stride / 2)


def new_plane(columns: Floats) -> Plane:
    dimension = len(columns)
    return Plane(columns, new_factor(dimension), new_factor(dimension), *np.zeros((2, dimension)))
