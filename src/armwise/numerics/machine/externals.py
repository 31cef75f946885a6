"""Compiled code calls SciPy's special functions by symbol, since an address would not survive in the cache."""

import ctypes
import functools
from collections.abc import Callable
from typing import Any

import llvmlite.binding
from numba import types
from numba.extending import get_cython_function_address, overload
from scipy.special import cython_special

from armwise.numerics.parts import OPTIONS
from armwise.numerics.special import EXTERNAL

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


def _overload(name: str, arguments: int, plain: Callable[..., float]) -> None:
    external = _external(name, arguments)
    forms = lambda x: external(x, 0), lambda a, x: external(a, x, 0), lambda a, b, x: external(a, b, x, 0)
    form: Any = forms[arguments - 1]
    form.__qualname__ = name  # Numba names machine code after it, and code from two caches must not share a name
    typer = functools.wraps(form)(lambda *_: form)
    overload(plain, jit_options=OPTIONS, strict=False)(typer)


for entry in EXTERNAL:
    _overload(*entry)
