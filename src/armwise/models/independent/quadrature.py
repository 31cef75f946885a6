"""Each arm's chance of being the best: ∫ (f/F) H, where H is the product of every arm's distribution function F.

F comes from integrating the density down the grid, so no incomplete beta or gamma function is needed. An arm's row is
kept until its posterior or the grid changes. The absolute error is below 1e-4, unless several posteriors have mass
closer to an end of their range than floats can tell, as with Beta(1, 0.1).
"""

import math
from typing import NamedTuple

import numpy as np

from armwise.models.independent.grid import (
    CENTRE,
    FINEST,
    HIGH,
    LOW,
    MEAN,
    MOST_PANELS,
    SCALE,
    SD,
    Grid,
    lay_out,
    new_grid,
)
from armwise.models.independent.laws import Law
from armwise.models.independent.posterior import Posterior
from armwise.numerics.draws import normalise
from armwise.numerics.panels import ABOVE, ORDER, Axis, dot
from armwise.numerics.parts import inlined, kernel, part
from armwise.numerics.state import Flags, Floats, Ints, integers

LEAST_CHANCE = 1e-14  # an eligible arm gets at least this, since chances are divided by
_ROWS = 128  # with more arms than this they share rows, and equal posteriors share the work
_VERSION, _BEYOND = 2, 3  # a row's label holds MEAN, SD, the grid's version and the mass above the grid


@part
class Quadrature(NamedTuple):
    grid: Grid
    label: Floats
    reach: Ints  # of each row: past this many nodes f is 0 and F is 1, and the row is not written
    below: Floats  # F
    rate: Floats  # f / F, times the node's weight
    lag: Floats  # E[θ − E θ | θ < x]; it has no columns unless it was asked for
    joint: Floats  # H
    moment: Floats  # room to work in

    def chances(self, posterior: Posterior, eligible: Flags, out: Floats) -> None:
        """Write each eligible arm's chance of having the highest mean among them."""
        integrate(self, posterior, self.reach[:0], eligible, out)


@kernel
def integrate(self: Quadrature, posterior: Posterior, pending: Ints, eligible: Flags, out: Floats) -> None:
    """Write the chances, with posteriors narrowed by `pending` unless it is empty, and leave the rows up to date."""
    grid, joint, count = self.grid, self.joint, 0
    bottom, top = posterior.moments.family.support()
    axis = Axis(bottom > -math.inf, top < math.inf)
    for arm in range(len(out)):
        out[arm] = LEAST_CHANCE if eligible[arm] else 0.0
        if eligible[arm]:
            grid.trace(arm, posterior.of(arm, float(pending[arm]) if len(pending) else 0.0), axis)
            grid.contenders[count], count = arm, count + 1
    lay_out(grid, axis, count)
    for node in range(grid.extent.panels * ORDER):
        joint[node] = 1.0
    beyond, inside = 1e-300, 1.0
    for k in range(grid.extent.contenders):
        row = _row(self, grid.contenders[k], posterior, pending, axis)
        below = self.below[row]
        for node in range(self.reach[row]):
            product = joint[node] * below[node]
            joint[node] = product if abs(product) > 1e-200 else 0.0  # subnormal numbers are slow
        beyond, inside = beyond + self.label[row, _BEYOND], inside * (1 - self.label[row, _BEYOND])
    for k in range(grid.extent.contenders):
        row = _row(self, grid.contenders[k], posterior, pending, axis)
        chance = dot(self.rate[row], joint, self.reach[row]) + (1 - inside) * self.label[row, _BEYOND] / beyond
        out[grid.contenders[k]] = max(chance, LEAST_CHANCE)
    normalise(out)


@inlined
def _row(self: Quadrature, arm: int, posterior: Posterior, pending: Ints, axis: Axis) -> int:
    grid, rows = self.grid, len(self.reach)
    mean, sd = grid.outline[arm, MEAN], grid.outline[arm, SD]
    row = arm if len(grid.outline) <= rows else int(min(abs(mean) / sd, 1e12) * 104729) % rows
    label = self.label[row]
    if label[MEAN] != mean or label[SD] != sd or label[_VERSION] != grid.extent.version:
        label[MEAN], label[SD], label[_VERSION] = mean, sd, grid.extent.version
        _tabulate(self, row, posterior.of(arm, float(pending[arm]) if len(pending) else 0.0), grid.outline[arm], axis)
    return row


@kernel
def _tabulate(self: Quadrature, row: int, law: Law, outline: Floats, axis: Axis) -> None:
    grid, mass, below, lag = self.grid, self.rate[row], self.below[row], self.lag[row]
    panels = 1
    while panels < grid.extent.panels and grid.edges[panels] < outline[HIGH]:
        panels += 1
    reach, top = panels * ORDER, axis.value(grid.edges[panels])
    beyond = law.tail(top) if outline[HIGH] >= axis.limits()[1] else 0.0
    _weigh(grid, law, outline, axis, mass[:reach], 1 - beyond)
    _from_top(mass, beyond, panels, below)
    if len(lag):
        moment = self.moment
        for node in range(reach):
            moment[node] = mass[node] * (outline[MEAN] - grid.value[node])
        _from_top(moment, beyond * (outline[MEAN] - top), panels, lag)
    for node in range(reach):
        # Interpolation may leave F slightly negative. Such errors cancel across a panel, so they are not clipped.
        below[node] = 1 - below[node] if below[node] != 1 else 1e-17
        mass[node] /= below[node]
    for node in range(reach if len(lag) else 0):
        lag[node] /= below[node]
    self.reach[row], self.label[row, _BEYOND] = reach, beyond


@inlined
def _weigh(grid: Grid, law: Law, outline: Floats, axis: Axis, mass: Floats, whole: float) -> None:
    """Write the mass at each node."""
    widened, log_scale, total = outline[SCALE] <= FINEST * abs(outline[CENTRE]), law.log_scale(), 0.0
    for node in range(len(mass)):
        if widened:
            z = (grid.position[node] - outline[CENTRE]) / outline[SCALE]
            density = math.exp(-z * z / 2) / (math.sqrt(2 * math.pi) * outline[SCALE] * axis.slope(grid.value[node]))
        else:
            density = math.exp(law.log_shape(grid.value[node]) + log_scale)
        mass[node] = density * grid.weight[node]
        total += mass[node]
    # Where the grid holds the whole law, this removes the rounding in the scale, which grows with the data.
    if outline[LOW] >= grid.edges[0] and outline[LOW] > axis.limits()[0] and total > 0:
        for node in range(len(mass)):
            mass[node] *= whole / total


@inlined
def _from_top(mass: Floats, total: float, panels: int, out: Floats) -> None:
    """Write `total` plus the integral from each node upwards."""
    for panel in range(panels - 1, -1, -1):
        masses, sums = mass[panel * ORDER :], out[panel * ORDER :]
        for k in range(ORDER):
            sums[k] = total + dot(ABOVE[k], masses, ORDER)
        for k in range(ORDER):
            total += masses[k]


def new_quadrature(arms: int, lags: bool = False) -> Quadrature:
    """With `lags`, each arm has a row of its own."""
    rows, nodes = arms if lags else min(arms, _ROWS), MOST_PANELS * ORDER
    below, rate, lag = (np.zeros((rows, columns)) for columns in (nodes, nodes, nodes if lags else 0))
    return Quadrature(new_grid(arms), np.zeros((rows, 4)), integers(rows), below, rate, lag, *np.zeros((2, nodes)))
