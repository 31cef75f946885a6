"""SciPy's special functions, for plain and compiled code alike."""

import functools
import importlib
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from armwise.numerics.parts import kernel
from armwise.numerics.patience import uncounted

EXTERNAL: list[tuple[str, int, Callable[..., float]]] = []  # the name, the number of arguments and the plain form


@functools.cache
def _scipy(name: str) -> Any:
    return getattr(uncounted(importlib.import_module, "scipy.special.cython_special"), name)


def _special(name: str, arguments: int) -> Callable[..., float]:
    def function(*values: float) -> float:
        return float(_scipy(name)(*map(float, values)))

    EXTERNAL.append((name, arguments, function))
    return function


ndtri = _special("ndtri", 1)
gammainc, gammaincc = _special("gammainc", 2), _special("gammaincc", 2)
gammaincinv, gammainccinv = _special("gammaincinv", 2), _special("gammainccinv", 2)
betainc, betaincinv = _special("betainc", 3), _special("betaincinv", 3)


@kernel
def ndtr(z: float) -> float:
    return math.erfc(-z / math.sqrt(2)) / 2


def chi_square_tail(freedom: int, x: float) -> float:
    """The chance of passing `x`, as a finite sum, since importing SciPy takes longer than analysing most files."""
    if x <= 0:
        return 1.0
    half, odd = x / 2, freedom % 2 / 2
    steps = np.log(half / (odd + np.arange(1, freedom // 2 + 1)))
    logs = odd * math.log(half) - half - math.lgamma(odd + 1) + np.cumsum(steps) - steps
    return float(np.exp(logs).sum()) + (math.erfc(math.sqrt(half)) if odd else 0.0)
