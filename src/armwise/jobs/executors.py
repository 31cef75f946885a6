"""Hand work to a user's executor: any from `concurrent.futures`, or a Dask client."""

import uuid
from collections.abc import Callable
from concurrent.futures import Executor, Future
from typing import Any

import cloudpickle

from armwise.errors import ArmwiseError

MOST_JOBS = 10_000  # at once


def executor_of(given: Any) -> Executor | None:
    found = given.get_executor() if hasattr(given, "get_executor") else given
    if found is None or isinstance(found, Executor):
        return found
    raise ArmwiseError(f"executor must be a concurrent.futures.Executor or a Dask Client, not {given!r:.80}.")


def submit(executor: Executor, function: Callable[..., Any], *arguments: Any) -> Future[Any]:
    """Dask runs equal calls only once, which would count one reward many times. So no two calls are equal."""
    return executor.submit(_Call(function, arguments), uuid.uuid4().hex)


class _Call:
    """An object, since Dask would also look for its own keys and tasks among plain arguments."""

    def __init__(self, function: Callable[..., Any], arguments: tuple[Any, ...]) -> None:
        self._function, self._arguments = function, arguments

    def __call__(self, token: str) -> Any:
        return self._function(*self._arguments)

    def __reduce__(self) -> tuple[Any, ...]:
        """Problems and scorers hold closures, which a pool of processes could not send by itself."""
        return _restored, (cloudpickle.dumps((self._function, self._arguments)),)


def _restored(packed: bytes) -> _Call:
    return _Call(*cloudpickle.loads(packed))
