"""The processor time that a process may spend on kernels as plain Python.

The work in a call cannot be told from its arguments, so a call is watched, and stopped when the time runs out.
"""

import math
import sys
import time
from collections.abc import Callable
from types import FrameType
from typing import Any, TypeVar

import numpy as np

from armwise.numerics.parts import code_ids

T = TypeVar("T")

_seconds = 0.5


class Overdue(BaseException):
    """Patience ran out in the middle of a call."""


def hurry() -> None:
    """Say that there is much to do, or that a wait later on would be unwelcome. There is no way back."""
    global _seconds
    _seconds = -math.inf


def patient() -> bool:
    return _seconds > 0


def watched(function: Callable[..., T], arguments: tuple[Any, ...]) -> T:
    """Make a plain call. It stops only on entering a kernel, and so never in an import or a signal handler."""
    start, tracer = time.thread_time(), sys.gettrace()
    quiet = time.monotonic() + _seconds  # the wall clock is far cheaper to read

    def watch(frame: FrameType, event: str, argument: Any) -> None:
        if time.monotonic() > quiet and id(frame.f_code) in code_ids and time.thread_time() - start > _seconds:
            raise Overdue

    with np.errstate(all="ignore"):
        try:
            sys.settrace(watch)
            return function(*arguments)
        finally:
            sys.settrace(tracer)
            _spend(time.thread_time() - start)


def uncounted(function: Callable[..., T], *arguments: Any) -> T:
    """Do what machine code would need too, such as an import, at no cost in patience."""
    start, tracer = time.thread_time(), sys.gettrace()
    try:
        sys.settrace(None)
        return function(*arguments)
    finally:
        _spend(start - time.thread_time())
        sys.settrace(tracer)


def _spend(seconds: float) -> None:
    global _seconds
    _seconds -= seconds
    if _seconds <= 0:
        hurry()
