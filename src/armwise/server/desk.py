"""Group commits: all the requests that arrive during one commit share the next."""

import asyncio
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

from starlette.exceptions import HTTPException

from armwise.errors import ArmwiseError, StorageError
from armwise.experiment.experiment import Experiment
from armwise.server import limits

T = TypeVar("T")
Call = Callable[[Experiment], Any]

_LARGEST_GROUP = 256  # bounds how long other workers wait for the lock


class Outcome(NamedTuple):
    value: Any = None
    error: Exception | None = None


class Desk:
    """One experiment's queue of writes. It belongs to the event loop, and the calls run in a thread."""

    def __init__(self, experiment: Experiment, on_group: Callable[[int], None]) -> None:
        self.experiment, self._on_group = experiment, on_group
        self._waiting: list[tuple[Call, asyncio.Future[Outcome]]] = []
        self._task: asyncio.Task[None] | None = None

    async def write(self, call: Callable[[Experiment], T]) -> T:
        """Return what the call returns, once it is committed."""
        if len(self._waiting) >= limits.WAITING:
            raise HTTPException(429, f"{limits.WAITING:,} requests are waiting for this experiment. Repeat it later.")
        future: asyncio.Future[Outcome] = asyncio.get_running_loop().create_future()
        self._waiting.append((call, future))
        if self._task is None:
            self._task = asyncio.create_task(self._drain())
        value: T
        value, error = await future
        if error is not None:
            raise error
        return value

    async def close(self) -> None:
        if self._task is not None:
            await self._task
        self.experiment.close()

    async def _drain(self) -> None:
        try:
            while self._waiting:
                group, self._waiting = self._waiting[:_LARGEST_GROUP], self._waiting[_LARGEST_GROUP:]
                outcomes = await asyncio.to_thread(commit, self.experiment, [call for call, _ in group])
                self._on_group(len(group))
                for (_, future), outcome in zip(group, outcomes, strict=True):
                    if not future.cancelled():
                        future.set_result(outcome)
        finally:
            self._task = None


def commit(experiment: Experiment, calls: list[Call]) -> list[Outcome]:
    """Run calls in one transaction. Only a failure of the database is shared among them."""
    try:
        with experiment.transaction():
            return [_attempt(experiment, call) for call in calls]
    except StorageError as error:  # the commit may have gone through, so repeating is left to clients and their keys
        return [Outcome(error=StorageError(str(error))) for _ in calls]
    except Exception as error:  # nothing was stored, so each call can run again alone
        if len(calls) == 1:
            return [Outcome(error=error)]
        return [commit(experiment, [call])[0] for call in calls]


def _attempt(experiment: Experiment, call: Call) -> Outcome:
    try:
        return Outcome(call(experiment))
    except StorageError:
        raise
    except ArmwiseError as refusal:
        return Outcome(error=refusal)
