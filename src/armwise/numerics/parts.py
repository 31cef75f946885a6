"""Write an algorithm once, as Python that also compiles.

A `kernel` is a function and a `part` is a `NamedTuple` of arrays with methods. Called from Python they are plain
Python. Called from compiled code they are compiled into the caller. Neither may allocate an array: they are built
without reference counting, which would otherwise cost more than the arithmetic.

These decorators only take note. Numba hears of them when it next compiles, which most processes never do.
"""

import inspect
from collections import deque
from collections.abc import Callable
from typing import Any, TypeVar

from armwise.errors import ArmwiseError

F = TypeVar("F", bound=Callable[..., Any])
C = TypeVar("C", bound=type)

OPTIONS = {"_nrt": False, "error_model": "numpy", "forceinline": False, "no_cfunc_wrapper": True}

kernels: deque[tuple[Callable[..., Any], dict[str, Any]]] = deque()
methods: deque[Callable[..., Any]] = deque()
extensions: deque[Callable[[], None]] = deque()
code_ids: set[int] = set()  # of every kernel and method


def kernel(function: F, **options: Any) -> F:
    """Let compiled code call `function`. A call copies every field of its parts, so hot ones should be `inlined`."""
    kernels.append((function, OPTIONS | options))
    code_ids.add(id(function.__code__))
    return function


def inlined(function: F, **options: Any) -> F:
    """A kernel that is compiled into each caller, as the methods of parts are."""
    return kernel(function, forceinline=True, **options)


def extension(register: Callable[[], None]) -> None:
    """Run a function that teaches Numba something, before anything more is compiled."""
    extensions.append(register)


def part(cls: C) -> C:
    """Let compiled code call the methods of a `NamedTuple`."""
    if not getattr(cls, "_fields", None):  # Numba types an empty tuple without its class, and so without its methods
        raise ArmwiseError(f"The part {cls.__name__} must be a NamedTuple with a field. Add one: `unused: int = 0`.")
    # Numba tells tuple classes apart by name alone, and would run the methods of a namesake.
    cls.__name__ = f"{cls.__module__}.{cls.__qualname__}".replace(".", "_")
    for member in vars(cls).values():
        if inspect.isfunction(member) and member.__module__ == cls.__module__:
            methods.append(member)
            code_ids.add(id(member.__code__))
    return cls
