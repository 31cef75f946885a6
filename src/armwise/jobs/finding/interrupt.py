"""Ctrl-C as a request to stop, so that it never lands halfway through a change of state."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any


class Interrupt:
    """While `listening`, Ctrl-C sets `requested`, and raises only inside a function run through `allow`."""

    def __init__(self) -> None:
        self.requested = False
        self._allowed = False

    @contextmanager
    def listening(self) -> Iterator[None]:
        previous = signal.getsignal(signal.SIGINT)
        if threading.current_thread() is not threading.main_thread() or not callable(previous):
            yield  # no KeyboardInterrupt can reach this thread
            return
        signal.signal(signal.SIGINT, self._on_signal)
        try:
            yield
        finally:
            signal.signal(signal.SIGINT, previous)

    def allow(self, function: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
        try:
            self._allowed = True
            return function(*arguments)
        finally:
            self._allowed = False

    def _on_signal(self, *_: object) -> None:
        self.requested = True
        if self._allowed:
            raise KeyboardInterrupt
