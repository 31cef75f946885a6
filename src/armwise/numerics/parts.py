"""Write an algorithm once, as Python that also compiles.

A `kernel` is a function and a `part` is a `NamedTuple` of arrays with methods. Called from Python they are plain
Python. Called from compiled code they are compiled into the caller. Neither may allocate an array: they are built
without reference counting, which would otherwise cost more than the arithmetic.
"""

import functools
import inspect
from collections.abc import Callable
from typing import Any, TypeVar

from numba import types
from numba.extending import overload_method, register_jitable

F = TypeVar("F", bound=Callable[..., Any])
C = TypeVar("C", bound=type)

OPTIONS = {"_nrt": False, "error_model": "numpy", "forceinline": False, "no_cfunc_wrapper": True}

_parameters: dict[str, list[str]] = {}
_fields: set[str] = set()


def kernel(function: F) -> F:
    """Let compiled code call `function`."""
    register_jitable(**OPTIONS)(function)
    return function


def part(cls: C) -> C:
    """Let compiled code call the methods of a `NamedTuple`. A method name has one signature across all parts."""
    # Numba tells tuple classes apart by name alone, and would run the methods of a namesake.
    cls.__name__ = f"{cls.__module__}.{cls.__qualname__}".replace(".", "_")
    _fields.update(cls._fields)  # type: ignore[attr-defined]
    for name, method in vars(cls).items():
        if inspect.isfunction(method) and method.__module__ == cls.__module__:
            _register(name, method)
    if clashes := _fields & _parameters.keys():
        raise TypeError(f"{cls.__qualname__}: {sorted(clashes)} would name both a field and a method of parts.")
    return cls


def _register(name: str, method: Callable[..., Any]) -> None:
    parameters = list(inspect.signature(method).parameters)
    if name in _parameters:
        if _parameters[name] != parameters:
            raise TypeError(f"{method.__qualname__} must take {_parameters[name]}, as every part's {name} does.")
        return
    _parameters[name] = parameters

    @functools.wraps(method)
    def select(self: Any, *args: Any) -> Any:
        return getattr(self.instance_class, name, None)

    overload_method(types.BaseNamedTuple, name, strict=False, jit_options=OPTIONS | {"forceinline": True})(select)
