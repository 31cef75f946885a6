"""Least squares, kept as a triangular factor that takes in a row in O(d²).

Givens rotations never form XᵀX or subtract from a covariance, so the factor stays accurate however many rows come.
Inner loops run over slices from 0, which is the form that the compiler vectorises.
"""

import math
from typing import NamedTuple

import numpy as np

from armwise.numerics.parts import inlined, kernel, part
from armwise.numerics.state import Floats


@part
class Factor(NamedTuple):
    """[R | z] with R upper triangular. As a Gaussian, its precision is RᵀR and its mean solves Rθ = z."""

    root: Floats  # d by d + 1
    work: Floats  # d + 1

    def add(self, x: Floats, y: float, scale: float) -> float:
        """Take in the row `scale` · (x, y), and return the rise in the least sum of squares."""
        return _add(self.root, self.work, x, y, scale)

    def whiten(self, x: Floats, out: Floats) -> float:
        """Write R⁻ᵀx, and return its squared length, which is the variance of x·θ."""
        return _whiten(self.root, x, out)

    def colour(self, vector: Floats) -> None:
        """Replace the vector by R⁻¹ times it, which gives standard normals the covariance of θ."""
        _colour(self.root, vector)

    def solve(self, out: Floats) -> None:
        for i in range(len(out)):
            out[i] = self.root[i, len(out)]
        _colour(self.root, out)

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
def _whiten(root: Floats, x: Floats, out: Floats) -> float:
    d, total = len(root), 0.0
    for j in range(d):
        out[j] = x[j]
    for i in range(d):
        out[i] /= root[i, i]
        total += out[i] * out[i]
        add_multiple(out[i + 1 : d], -out[i], root[i, i + 1 : d])
    return total


@kernel
def _colour(root: Floats, vector: Floats) -> None:
    d = len(root)
    for i in range(d - 1, -1, -1):
        vector[i] = (vector[i] - dot(root[i, i + 1 : d], vector[i + 1 : d])) / root[i, i]


@inlined
def dot(one: Floats, other: Floats) -> float:
    total = 0.0
    for j in range(len(one)):
        total += one[j] * other[j]
    return total


@inlined
def add_multiple(target: Floats, multiple: float, source: Floats) -> None:
    for j in range(len(target)):
        target[j] += multiple * source[j]


@inlined
def fill(target: Floats, value: float) -> None:
    for j in range(len(target)):
        target[j] = value


@kernel
def project(columns: Floats, theta: Floats, out: Floats) -> None:
    """Write x·θ for each x, where `columns` has a row for each feature."""
    fill(out, 0.0)
    for j in range(len(theta)):
        add_multiple(out, theta[j], columns[j])


def new_factor(dimension: int) -> Factor:
    return Factor(np.zeros((dimension, dimension + 1)), np.zeros(dimension + 1))
