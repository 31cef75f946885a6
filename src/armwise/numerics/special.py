"""SciPy's special functions, for plain and compiled code alike.

Compiled code calls them by symbol, since an address would not survive in the cache.
"""

import ctypes
import math
from collections.abc import Callable
from typing import Any

import llvmlite.binding
from numba import types
from numba.extending import get_cython_function_address, overload
from scipy.special import cython_special

from armwise.numerics.parts import OPTIONS, kernel

_capsule_name = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(("PyCapsule_GetName", ctypes.pythonapi))


def _external(name: str, arguments: int) -> Any:
    """The variant for doubles. Its last argument is Cython's own."""
    wanted = f"double ({'double, ' * arguments}int __pyx_skip_dispatch)".encode()
    capsules = cython_special.__pyx_capi__.items()
    (exported,) = (
        key
        for key, capsule in capsules
        if key.split("fuse_")[-1].lstrip("0123456789_") == name and _capsule_name(capsule) == wanted
    )
    llvmlite.binding.add_symbol(f"armwise_{name}", get_cython_function_address(cython_special.__name__, exported))
    return types.ExternalFunction(f"armwise_{name}", types.float64(*[types.float64] * arguments, types.intc))


def _of_one(name: str) -> Callable[[float], float]:
    plain, external = getattr(cython_special, name), _external(name, 1)

    def function(x: float) -> float:
        return float(plain(float(x)))

    overload(function, jit_options=OPTIONS, strict=False)(lambda x: _named(name, lambda x: external(x, 0)))
    return function


def _of_two(name: str) -> Callable[[float, float], float]:
    plain, external = getattr(cython_special, name), _external(name, 2)

    def function(a: float, x: float) -> float:
        return float(plain(float(a), float(x)))

    overload(function, jit_options=OPTIONS, strict=False)(lambda a, x: _named(name, lambda a, x: external(a, x, 0)))
    return function


def _of_three(name: str) -> Callable[[float, float, float], float]:
    plain, external = getattr(cython_special, name), _external(name, 3)

    def function(a: float, b: float, x: float) -> float:
        return float(plain(float(a), float(b), float(x)))

    overload(function, jit_options=OPTIONS, strict=False)(
        lambda a, b, x: _named(name, lambda a, b, x: external(a, b, x, 0))
    )
    return function


def _named(name: str, function: Any) -> Any:
    """Numba names machine code after the function, and code from two caches must not share a name."""
    function.__qualname__ = name
    return function


ndtri = _of_one("ndtri")
gammainc, gammaincc = _of_two("gammainc"), _of_two("gammaincc")
gammaincinv, gammainccinv = _of_two("gammaincinv"), _of_two("gammainccinv")
betainc, betaincinv = _of_three("betainc"), _of_three("betaincinv")


@kernel
def ndtr(z: float) -> float:
    return math.erfc(-z / math.sqrt(2)) / 2
