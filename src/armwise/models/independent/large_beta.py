"""The tail of a Beta law with much data, by three terms of Temme's uniform expansion.

The incomplete beta function slows down as the counts grow, and an index policy spends most of its time there.
"""

import math

from armwise.numerics.parts import kernel
from armwise.numerics.special import ndtr

_LEAST_COUNT = 100.0  # from here the tail's relative error is below 1e-6, and it falls as the count squared
_MOST = 1e9  # and past this many in all, rounding spoils it
_NEAREST, _FARTHEST = 0.3, 4.5  # in standard deviations. The terms cancel nearer the mean


@kernel
def large_excess(a: float, b: float, x: float) -> tuple[float, float]:
    """E[(θ − x)⁺] and P(θ > x), or NaN where the expansion does not serve.

    u is x's distance from the mean in standard deviations, and w that of a normal law whose density has fallen as far.
    """
    n = a + b
    p, q = a / n, b / n
    gap, sd = x - p, math.sqrt(p * q / n)
    if min(a, b) < _LEAST_COUNT or not _NEAREST * sd < abs(gap) < _FARTHEST * sd or n > _MOST:
        return math.nan, math.nan
    fall = -a * math.log1p(gap / p) - b * math.log1p(-gap / q)
    u, w = gap / sd, math.copysign(math.sqrt(2 * fall), gap)
    stirling = (1 / a + 1 / b - 1 / n) / 12
    density = math.exp(-fall - stirling) / math.sqrt(2 * math.pi)
    second = (1 / (w * w) - x * (1 - x) / (p * q) * w / (u * u * u) - stirling) / w
    tail = ndtr(-w) + density * (1 / u - 1 / w + second)
    return density * sd - gap * tail, tail
