"""Least squares, kept as a triangular factor that takes in a row in O(d²).

Givens rotations never form XᵀX or subtract from a covariance, so the factor stays accurate however many rows come.
Inner loops run over slices from 0, which is the form that the compiler vectorises.
"""

import math
from typing import NamedTuple

import numpy as np

from armwise.numerics.parts import inlined, kernel, part
from armwise.numerics.state import Floats
from armwise.numerics.triangular import absorb, backward, forward

STRIP = 128  # how many vectors to whiten at once, so that they stay in the processor's cache


@part
class Factor(NamedTuple):
    """[R | z] with R upper triangular. As a Gaussian, its precision is RᵀR and its mean solves Rθ = z."""

    root: Floats  # d by d + 1
    work: Floats  # d + 1

    def add(self, x: Floats, y: float, scale: float) -> float:
        """Take in the row `scale` · (x, y), and return the rise in the least sum of squares."""
        return _add(self.root, self.work, x, y, scale)

    def add_strip(self, columns: Floats, count: int) -> None:
        """`add` for so many columns at once, several times faster, while z and every y are 0. It overwrites them."""
        absorb(self.root, columns, count)

    def whiten(self, x: Floats, out: Floats) -> float:
        """Write R⁻ᵀx, and return its squared length, which is the variance of x·θ."""
        return forward(self.root, x, out)

    def whiten_strip(self, columns: Floats, variance: Floats, work: Floats) -> None:
        """Whiten in place as many columns as `variance` has room for. It is several times faster than one by one."""
        _whiten_strip(self.root, columns, variance, work)

    def colour(self, vector: Floats) -> None:
        """Replace the vector by R⁻¹ times it, which gives standard normals the covariance of θ."""
        backward(self.root, vector)

    def solve(self, out: Floats) -> None:
        for i in range(len(out)):
            out[i] = self.root[i, len(out)]
        backward(self.root, out)

    def assign(self, root: Floats, scale: float) -> None:
        for i in range(len(root)):
            for j in range(len(root) + 1):
                self.root[i, j] = scale * root[i, j]


@kernel
def _add(root: Floats, work: Floats, x: Floats, y: float, scale: float) -> float:
    d = len(root)
    for j in range(d):
        work[j] = scale * x[j]
    work[d] = scale * y
    for i in range(d):
        a, b = root[i, i], work[i]
        if b * b > 0:
            r = math.sqrt(a * a + b * b)
            root[i, i], c, s = r, a / r, b / r
            row, rest = root[i, i + 1 :], work[i + 1 :]
            for j in range(len(row)):
                row[j], rest[j] = c * row[j] + s * rest[j], c * rest[j] - s * row[j]
    return float(work[d] * work[d])


@kernel
def _whiten_strip(root: Floats, columns: Floats, variance: Floats, work: Floats) -> None:
    fill(variance, 0.0)
    for i in range(len(root)):
        project(columns, root[:i, i], work)
        row, scale = columns[i], 1 / root[i, i]
        for k in range(len(variance)):
            row[k] = (row[k] - work[k]) * scale
            variance[k] += row[k] * row[k]


@inlined
def dot(one: Floats, other: Floats) -> float:
    """It adds in order, unlike the panels' `dot`, so that a replay finds the same posterior to the last bit."""
    total = 0.0
    for j in range(len(one)):
        total += one[j] * other[j]
    return total


@inlined
def add_multiple(target: Floats, multiple: float, source: Floats) -> None:
    for j in range(len(target)):
        target[j] += multiple * source[j]


@inlined
def copy_into(source: Floats, target: Floats) -> None:
    for j in range(len(target)):
        target[j] = source[j]


@inlined
def fill(target: Floats, value: float) -> None:
    for j in range(len(target)):
        target[j] = value


@kernel
def project(columns: Floats, theta: Floats, out: Floats) -> None:
    """Write x·θ for each x, where `columns` has a row for each feature."""
    fill(out, 0.0)
    whole = len(theta) - len(theta) % 4
    for j in range(0, whole, 4):  # four at a time saves most of the reads and writes of `out`
        a, b, c, d = theta[j], theta[j + 1], theta[j + 2], theta[j + 3]
        p, q, r, s = columns[j], columns[j + 1], columns[j + 2], columns[j + 3]
        for k in range(len(out)):
            out[k] = out[k] + a * p[k] + b * q[k] + c * r[k] + d * s[k]
    for j in range(whole, len(theta)):
        add_multiple(out, theta[j], columns[j])


def new_factor(dimension: int) -> Factor:
    return Factor(np.zeros((dimension, dimension + 1)), np.zeros(dimension + 1))
