"""`with` blocks that Ctrl-C cannot leave open.

Ctrl-C can land at the start of an `__exit__` that is written in Python, which then never runs. A transaction would stay
open, and later calls would join it and never commit. A `with` statement holds the only reference to the `__exit__`
that it looked up, so the block is closed when that reference goes.
"""

import functools
import weakref
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any, ParamSpec, TypeVar, cast

P = ParamSpec("P")
T = TypeVar("T")


def block(function: Callable[P, Iterator[T]]) -> Callable[P, AbstractContextManager[T]]:
    """Like `contextmanager`."""
    manager = contextmanager(function)

    @functools.wraps(function)
    def start(*arguments: P.args, **settings: P.kwargs) -> AbstractContextManager[T]:
        return cast(AbstractContextManager[T], _Block(manager(*arguments, **settings)))

    return start


class _Exit:
    def __get__(self, opened: "_Block | None", owner: type) -> Callable[..., Any]:
        if opened is None:  # `ExitStack` looks on the class
            return lambda opened, *error: opened.manager.__exit__(*error)
        leave, generator = functools.partial(opened.manager.__exit__), opened.manager.gen
        weakref.finalize(leave, generator.close).atexit = False
        return leave


class _Block:
    def __init__(self, manager: Any) -> None:
        self.manager = manager

    def __enter__(self) -> Any:
        return self.manager.__enter__()

    __exit__ = _Exit()
