"""The chance that one row has the highest x·θ, which is the Gaussian mass of a cone.

In whitened coordinates each rival is a half-space. Along a line, the stretch that lies inside all of them has a normal
integral, so only the line's place is drawn (conditional Monte Carlo, with antithetic pairs). The lines run towards the
cone, which keeps the relative error low even for a row that rarely wins.
"""

import functools
import math
from typing import Any, NamedTuple

import numpy as np

from armwise.models.features.regression import Regression
from armwise.numerics.draws import count_true
from armwise.numerics.factor import STRIP, add_multiple, dot, fill, project
from armwise.numerics.parts import inlined, kernel, part
from armwise.numerics.state import Flags, Floats

_PAIRS = 64  # of lines in a block
_MOST_BLOCKS = 40  # 2,560 values in [0, 1] have a standard error under 0.01, whatever their spread
_ERROR = 0.009  # under 0.01, to leave room for the luck of stopping early and for the rivals left out
_RELATIVE, _RELATIVE_BLOCKS = 0.2, 4  # a small chance gets a few more blocks to reach this relative error
_NEGLECTED = 5e-4  # the most that the rivals left out can win between them
_FAR = 6.0  # standard deviations past which the normal's tail counts for nothing


@part
class Cone(NamedTuple):
    """The draws come from a fixed pool, at a place set by how many scores have been heard, so a replay repeats them."""

    pool: Any  # blocks of normals, each with a row for each feature
    walls: Any  # a row for each rival that matters: its unit normal, and then its distance
    strip: Floats  # some rivals' differences from the row
    measures: Floats  # of the strip: means, variances and room to work
    line: Floats
    lanes: Any  # of a block: offsets, then the room behind and ahead for each line of a pair

    def chance(self, regression: Regression, columns: Floats, eligible: Flags, arm: int) -> float:
        """With a standard error of at most 0.01, and never 0. Of rows that are identical, the first wins."""
        return _chance(self, regression, columns, eligible, arm)


@kernel
def _chance(self: Cone, regression: Regression, columns: Floats, eligible: Flags, arm: int) -> float:
    walls, least = _raise_walls(self, regression, columns, eligible, arm), 1 / (_PAIRS * _MOST_BLOCKS * len(eligible))
    if walls <= 0:
        return 1.0 if walls == 0 else least
    behind, total, squares, n = _aim(self, walls), 0.0, 0.0, 0
    for block in range(_MOST_BLOCKS):
        _cut(self, self.pool[(int(regression.fit.heard) * 7 + block) % len(self.pool)], walls, behind)
        for m in range(_PAIRS):
            value = (_mass(self.lanes[1, m], self.lanes[3, m]) + _mass(self.lanes[2, m], self.lanes[4, m])) / 2
            total, squares, n = total + value, squares + value * value, n + 1
        spread = squares - total * total / n
        # The quarter allows for one line that differs from all those seen.
        if spread + 0.25 <= (_ERROR * n) ** 2 and (spread < (_RELATIVE * total) ** 2 or block + 1 >= _RELATIVE_BLOCKS):
            break
    return max(total / n, least)


@kernel
def _raise_walls(self: Cone, regression: Regression, columns: Floats, eligible: Flags, arm: int) -> int:
    """Return how many rivals matter, or −1 if one always wins. The line is their normals, weighted by their danger."""
    d, walls, spare = len(columns), 0, _NEGLECTED
    fill(self.line, 0.0)
    for first in range(0, len(eligible), STRIP):
        count = min(STRIP, len(eligible) - first)
        if count_true(eligible[first : first + count]) == 0:
            continue
        lead, variance = self.measures[0, :count], self.measures[1, :count]
        for j in range(d):
            own, others, apart = columns[j, arm], columns[j, first:], self.strip[j]
            for k in range(count):
                apart[k] = own - others[k]
        project(self.strip, regression.theta, lead)
        regression.factor.whiten_strip(self.strip, variance, self.measures[2, :count])
        for k in range(count):
            if not eligible[first + k] or variance[k] == 0:
                if eligible[first + k] and first + k < arm:
                    return -1
                continue
            scale = 1 / math.sqrt(variance[k])
            distance = lead[k] * scale
            tail = math.exp(-distance * distance / 2) / max(2.0, 2.5 * distance) if distance > 0 else 0.5  # or more
            if tail * (len(eligible) - first - k) < spare:
                spare -= tail
                continue
            wall, danger = self.walls[walls], 1.6 * tail + max(-distance, 0.0)
            for j in range(d):
                wall[j] = scale * self.strip[j, k]
                self.line[j] += danger * scale * self.strip[j, k]
            wall[d], walls = max(distance, -1e6), walls + 1
    return walls


@kernel
def _aim(self: Cone, walls: int) -> int:
    """Measure each wall along the line. Put first those that a line meets behind it, and return how many they are."""
    line, behind = self.line, 0
    if dot(line, line) < 1e-24:  # the rivals balance, and any line will do
        fill(line, 1.0)
    add_multiple(line, 1 / math.sqrt(dot(line, line)) - 1, line)
    for k in range(walls):
        wall, slope = self.walls[k], dot(line, self.walls[k])
        scale = 1 / max(abs(slope), 1e-6)
        for j in range(len(line)):
            wall[j] = scale * (wall[j] - slope * line[j])
        wall[len(line)] = scale * wall[len(line)]
        if slope > 0:
            for j in range(len(wall) if k > behind else 0):
                wall[j], self.walls[behind, j] = self.walls[behind, j], wall[j]
            behind += 1
    return behind


@kernel
def _cut(self: Cone, normals: Any, walls: int, behind: int) -> None:
    d, offset = len(normals), self.lanes[0]
    for side in range(1, 5):
        fill(self.lanes[side], _FAR)
    for k in range(walls):
        project(normals, self.walls[k, :d], offset)
        side, distance = 1 if k < behind else 3, self.walls[k, d]
        one, other = self.lanes[side], self.lanes[side + 1]
        for m in range(len(offset)):
            one[m], other[m] = min(one[m], distance + offset[m]), min(other[m], distance - offset[m])


@inlined
def _mass(behind: float, ahead: float) -> float:
    """Of the standard normal, from −behind to ahead."""
    return max(1 - _tail(behind) - _tail(ahead), 0.0) if behind + ahead > 0 else 0.0


@inlined
def _tail(distance: float) -> float:
    return 0.0 if distance >= _FAR else math.erfc(np.float64(distance) * math.sqrt(0.5)) / 2


@functools.lru_cache(maxsize=8)
def _pool(dimension: int) -> Any:
    blocks = max(_MOST_BLOCKS, 4096 // dimension) // 7 * 7 + 8  # no multiple of the stride
    pool = np.random.default_rng(0).standard_normal((blocks, dimension, _PAIRS), np.float32)
    pool.flags.writeable = False
    return pool


def new_cone(dimension: int, rows: int) -> Cone:
    """Single precision is ample for whitened walls, and twice as fast."""
    walls, lanes = np.zeros((rows, dimension + 1), np.float32), np.zeros((5, _PAIRS), np.float32)
    strip, measures = np.zeros((dimension, min(rows, STRIP))), np.zeros((3, STRIP))
    return Cone(_pool(dimension), walls, strip, measures, np.zeros(dimension), lanes)
