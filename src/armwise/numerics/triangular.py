"""The inner loops of `Factor`, for an upper triangular R with a row for each of d unknowns.

Each works on four sums at once, since one alone keeps the processor waiting for its last term. The order of every sum
is fixed, so compiled and plain code agree to the last bit.
"""

import math

from armwise.numerics.parts import inlined, kernel
from armwise.numerics.state import Floats


@kernel
def forward(root: Floats, x: Floats, out: Floats) -> float:
    """Write R⁻ᵀx, and return its squared length."""
    d, total = len(root), 0.0
    for j in range(d):
        out[j] = x[j]
    for block in range(d // 4):
        i = 4 * block
        p, q, r, s = root[i], root[i + 1], root[i + 2], root[i + 3]
        a = out[i] * (1 / p[i])
        b = (out[i + 1] - a * p[i + 1]) * (1 / q[i + 1])
        c = (out[i + 2] - a * p[i + 2] - b * q[i + 2]) * (1 / r[i + 2])
        e = (out[i + 3] - a * p[i + 3] - b * q[i + 3] - c * r[i + 3]) * (1 / s[i + 3])
        out[i], out[i + 1], out[i + 2], out[i + 3] = a, b, c, e
        total += a * a + b * b + c * c + e * e
        for k in range(d - i - 4):
            j = k + i + 4
            out[j] = out[j] - a * p[j] - b * q[j] - c * r[j] - e * s[j]
    for i in range(d - d % 4, d):
        out[i] /= root[i, i]
        total += out[i] * out[i]
        for j in range(i + 1, d):
            out[j] -= out[i] * root[i, j]
    return total


@kernel
def backward(root: Floats, x: Floats) -> None:
    """Replace x by R⁻¹x. The calls of `max` tell the compiler that no index counts from the end."""
    d = len(root)
    for i in range(d - 1, d - d % 4 - 1, -1):
        for j in range(i + 1, d):
            x[i] -= root[i, j] * x[j]
        x[i] /= root[i, i]
    for block in range(d // 4):
        i = 4 * max(d // 4 - 1 - block, 0)
        p, q, r, s = root[i], root[i + 1], root[i + 2], root[i + 3]
        a, b, c, e = x[i], x[i + 1], x[i + 2], x[i + 3]
        for k in range(d - i - 4):
            j = max(d - 1 - k, 0)
            a, b, c, e = a - p[j] * x[j], b - q[j] * x[j], c - r[j] * x[j], e - s[j] * x[j]
        e *= 1 / s[i + 3]
        c = (c - e * r[i + 3]) * (1 / r[i + 2])
        b = (b - e * q[i + 3] - c * q[i + 2]) * (1 / q[i + 1])
        a = (a - e * p[i + 3] - c * p[i + 2] - b * p[i + 1]) * (1 / p[i])
        x[i], x[i + 1], x[i + 2], x[i + 3] = a, b, c, e


@kernel
def absorb(root: Floats, columns: Floats, count: int) -> None:
    """Add xxᵀ to RᵀR for each of the first `count` columns, by Householder reflections, which overwrite them."""
    for i in range(len(root)):
        pivot, a = columns[i, :count], root[i, i]
        length = _long_dot(pivot, pivot)
        if length > 0:
            root[i, i] = r = math.sqrt(a * a + length)
            for j in range(i + 1, len(root)):
                other, b = columns[j], root[i, j]
                root[i, j] = (a * b + _long_dot(pivot, other)) / r
                share = (b + root[i, j]) / (a + r)
                for k in range(len(pivot)):
                    other[k] -= share * pivot[k]


@inlined
def _long_dot(one: Floats, other: Floats) -> float:
    a = b = c = e = 0.0
    for block in range(len(one) // 4):
        k = 4 * block
        a, b = a + one[k] * other[k], b + one[k + 1] * other[k + 1]
        c, e = c + one[k + 2] * other[k + 2], e + one[k + 3] * other[k + 3]
    for k in range(len(one) - len(one) % 4, len(one)):
        a += one[k] * other[k]
    return (a + b) + (c + e)
