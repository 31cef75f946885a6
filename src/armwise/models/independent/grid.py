"""Where to put the nodes for integrals over the highest of independent means.

The grid starts where the highest mean almost surely lies above, and each panel is as wide as the narrowest posterior
with mass in it allows. It depends on the posteriors alone, not on their past, and is rounded so that it seldom moves.
"""

import math
from typing import NamedTuple

import numpy as np

from armwise.models.independent.laws import Law
from armwise.numerics.panels import NODES, ORDER, WEIGHTS, Axis
from armwise.numerics.parts import inlined, kernel, part
from armwise.numerics.state import Floats, Ints, integers, scalars

MOST_PANELS = 48
MEAN, SD, CENTRE, SCALE, LOW, HIGH = range(6)  # an arm's outline; all but the first two are along the axis
FINEST = 1e-11  # a posterior narrower than this share of its position is widened to it
_BELOW, _ABOVE = 13.0, 18.0  # a posterior ends where its log density has fallen this far; above, plus ln(arms)
_SPAN = 5.0  # the widest panel, in standard deviations
_STRETCHED_SPAN = 2.0  # and along a stretched axis, where densities have poles nearby


class Extent:
    contenders: int
    panels: int
    version: int  # rises whenever the nodes move


@part
class Grid(NamedTuple):
    extent: Extent
    outline: Floats
    contenders: Ints  # the arms that could be best
    edges: Floats
    position: Floats  # of each node, along the axis
    value: Floats
    weight: Floats  # for a density in x

    def trace(self, arm: int, law: Law, axis: Axis) -> None:
        """Bring the arm's outline up to date."""
        outline, mean, sd = self.outline[arm], law.mean(), law.sd()
        if outline[MEAN] != mean or outline[SD] != sd:
            outline[MEAN], outline[SD] = mean, sd
            _trace(law, axis, _ABOVE + math.log(len(self.outline)), outline)


@kernel
def _trace(law: Law, axis: Axis, depth: float, outline: Floats) -> None:
    centre = _within(axis.position(law.mean()), axis)
    scale = max(law.sd() / axis.slope(axis.value(centre)), FINEST * abs(centre))
    outline[CENTRE], outline[SCALE] = centre, scale
    peak = _log_density(law, axis, centre)
    for end, fall in ((LOW, _BELOW), (HIGH, depth)):
        step = math.sqrt(2 * fall) * (min(scale, 1.0) if axis.stretches() else scale) * (1 if end == HIGH else -1)
        for attempt in range(2 if scale > FINEST * abs(centre) else 0):
            short = fall / max(peak - _log_density(law, axis, _within(centre + step, axis)), 1e-3)
            # First a guess, as if the law were normal. Then a chord, which log-concavity makes safe.
            step *= max(math.sqrt(short), 0.5) if attempt == 0 else max(short, 1.0)
        outline[end] = _within(centre + step, axis)


@inlined
def _within(u: float, axis: Axis) -> float:
    least, most = axis.limits()
    return min(max(u, least), most)


@inlined
def _log_density(law: Law, axis: Axis, u: float) -> float:
    x = axis.value(u)
    return law.log_shape(x) + math.log(axis.slope(x))


@kernel
def lay_out(grid: Grid, axis: Axis, count: int) -> None:
    """Keep the contenders among the first `count` arms listed, and cover them with panels."""
    outline, extent = grid.outline, grid.extent
    low, high, finest, kept = -math.inf, -math.inf, math.inf, 0
    for k in range(count):
        low = max(low, outline[grid.contenders[k], LOW])
    for k in range(count):
        arm = grid.contenders[k]
        if outline[arm, HIGH] >= low:
            grid.contenders[kept], kept = arm, kept + 1
            high, finest = max(high, outline[arm, HIGH]), min(finest, outline[arm, SCALE])
    extent.contenders = kept
    unit = _power_of_two(2 * (min(finest, 1.0) if axis.stretches() else finest))
    start, version, slack = _within(np.floor(low / unit) * unit, axis), extent.version, 1.0
    while not _cover(grid, axis, start, high, math.log(count), slack):
        slack *= 1.5
    for panel in range(extent.panels if extent.version != version else 0):
        width = grid.edges[panel + 1] - grid.edges[panel]
        for k in range(ORDER):
            node = panel * ORDER + k
            grid.position[node] = grid.edges[panel] + width * NODES[k]
            grid.value[node] = axis.value(grid.position[node])
            grid.weight[node] = width * WEIGHTS[k] * axis.slope(grid.value[node])


@inlined
def _cover(grid: Grid, axis: Axis, edge: float, high: float, crowd: float, slack: float) -> bool:
    """Write the edges, and say whether there was room. `crowd` is ln(arms): the highest of many is narrow and high."""
    outline, extent = grid.outline, grid.extent
    span, widest = _SPAN / math.sqrt(max(0.42 * (1 + crowd), 1.0)), _STRETCHED_SPAN if axis.stretches() else math.inf
    if axis.floored != axis.capped:  # on a half-line, a long tail inflates the standard deviation
        span *= 0.8
    lift = crowd / (_ABOVE + crowd)
    for panel in range(MOST_PANELS + 1):
        if grid.edges[panel] != edge:
            grid.edges[panel], extent.version = edge, extent.version + 1
        if edge >= high and panel > 0:
            extent.version += 1 if panel != extent.panels else 0
            extent.panels = panel
            return True
        width = math.inf
        for k in range(extent.contenders):
            arm = grid.contenders[k]
            centre, top = outline[arm, CENTRE], outline[arm, HIGH]
            if top >= edge:  # panels may grow with their distance from the bulk
                distance = max((centre - edge) / 2, edge - centre - lift * (top - centre))
                width = min(width, max(min(span * outline[arm, SCALE], widest), distance))
        edge = _within(edge + _power_of_two(slack * width), axis)
    return False


@inlined
def _power_of_two(x: float) -> float:
    return math.ldexp(0.5, math.frexp(x)[1])


def new_grid(arms: int) -> Grid:
    nodes = np.zeros((3, MOST_PANELS * ORDER))
    return Grid(scalars(Extent), np.zeros((arms, 6)), integers(arms), np.zeros(MOST_PANELS + 1), *nodes)
