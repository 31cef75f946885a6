"""Reach an optimiser that is written in Python from compiled code."""

import ctypes
import itertools
import weakref
from collections.abc import Callable
from typing import Any, NamedTuple, Self

import numpy as np

from armwise.numerics.parts import extension, part
from armwise.numerics.state import Floats

Solver = Callable[[Floats], Floats]

_solvers: "weakref.WeakValueDictionary[int, Solver]" = weakref.WeakValueDictionary()
_numbers = itertools.count(1)


class Handle(int):
    """Compiled code holds the number. The solver lives as long as this object does."""

    solver: Solver

    def __new__(cls, solver: Solver) -> Self:
        handle = super().__new__(cls, next(_numbers))
        handle.solver = _solvers[int(handle)] = solver
        return handle


@part
class Hosted(NamedTuple):
    handle: int

    def best(self, gains: Floats, out: Floats) -> None:
        _solve(self.handle, gains.ctypes.data, out.ctypes.data, len(out))


def _solve(handle: int, gains: int, out: int, size: int) -> None:
    """Arrays cross as addresses, since compiled code counts no references to them. They must be contiguous."""
    vector: Any = ctypes.c_double * size
    x = _solvers[handle](np.frombuffer(vector.from_address(gains)).copy())
    np.frombuffer(vector.from_address(out))[:] = x


@extension
def _register() -> None:
    from numba import objmode
    from numba.extending import overload

    def cross(handle: int, gains: int, out: int, size: int) -> None:
        with objmode():
            _solve(handle, gains, out, size)

    overload(_solve, jit_options={"_nrt": True}, strict=False)(lambda handle, gains, out, size: cross)
