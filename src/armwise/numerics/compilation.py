"""Cross from Python into kernels, as machine code where that pays.

Loading machine code takes half a second, and compiling it ten. So a process begins by running small calls as plain
Python, which gives the same results. Once those have used up its patience, or it calls `hurry`, all is machine code.
"""

import functools
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numpy as np

from armwise.numerics.boxes import Unboxed
from armwise.numerics.checkpoint import Checkpoint
from armwise.numerics.patience import Overdue, hurry, patient, watched

F = TypeVar("F", bound=Callable[..., Any])
T = TypeVar("T")

_LARGEST_BOX, _LARGEST_REST = 2_000_000, 200_000  # bytes of arrays in a plain call
# Where machine code gives infinity or NaN, Python raises, or takes a complex root that nothing accepts.
_REFUSALS = ArithmeticError, ValueError, TypeError


def machine_code() -> bool:
    """Hurry, and say whether calls now run as machine code."""
    hurry()
    return not _machine().disabled()


def compiled(function: F, *example: Any, nogil: bool = False) -> F:
    """Return `function` for arguments of exactly the types of `example`.

    Machine code checks no array's type, so callers must keep to them. With `NUMBA_DISABLE_JIT=1` it is `function`.
    """
    if example and type(example[0]) is Unboxed:
        return function
    if patient() or (example and isinstance(example[0], _Later)):
        return cast(F, _Patient(function, example, nogil))
    return cast(F, _machine().function_for(function, example, nogil))


def call(function: Callable[..., T], *arguments: Any) -> T:
    """Run `function` compiled. Typing the arguments takes tens of microseconds, so hot paths keep `compiled`."""
    return compiled(function, *arguments)(*arguments)


def boxed(parts: T, compiles: bool = True, like: Any = None) -> T:
    """Lay a tree of parts out in memory, so that it crosses as one pointer. The receiver calls `opened`.

    A function whose first argument was boxed with `compiles=False` runs as plain Python. A box that the parts are
    `like`, with the very same types, saves a millisecond of typing them, and suits the same functions.
    """
    if not compiles or type(like) is Unboxed:
        return cast(T, Unboxed(parts))
    if patient() or isinstance(like, _Later):
        return cast(T, _Later(parts))
    return cast(T, _machine().box_for(parts, like))


def _machine() -> Any:
    from armwise.numerics.machine import code

    return code


class _Later:
    """Parts that are boxed only if it comes to machine code."""

    def __init__(self, parts: Any) -> None:
        self.parts = parts

    @functools.cached_property
    def box(self) -> Any:
        return _machine().box_for(self.parts)

    @functools.cached_property
    def checkpoint(self) -> Checkpoint:
        return Checkpoint(self.parts)


class _Patient:
    """A function that is plain Python as long as the process is patient. Like machine code, it never half acts."""

    def __init__(self, function: Callable[..., Any], example: tuple[Any, ...], nogil: bool) -> None:
        self._function, self._example, self._nogil = function, example, nogil

    def __call__(self, *arguments: Any) -> Any:
        later = arguments[0] if isinstance(arguments[0], _Later) else None
        if patient():
            box, rest = later.checkpoint if later else Checkpoint(()), Checkpoint(arguments)
            if box.size <= _LARGEST_BOX and rest.size <= _LARGEST_REST:
                with suppress(Overdue, *_REFUSALS), box.undone_on_error(), rest.undone_on_error():
                    result = watched(self._function, arguments)
                    return result.item() if isinstance(result, np.generic) else result
            hurry()
        return self._code(later.box, *arguments[1:]) if later else self._code(*arguments)

    @functools.cached_property
    def _code(self) -> Any:
        example = tuple(value.box if isinstance(value, _Later) else value for value in self._example)
        return _machine().function_for(self._function, example, self._nogil)
