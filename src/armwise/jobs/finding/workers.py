"""Where evaluations run: in the calling thread, in a pool of threads, in the user's executor, or on an event loop."""

import asyncio
import functools
import inspect
import os
import queue
import threading
import time
from concurrent.futures import CancelledError, Executor, Future, ThreadPoolExecutor
from typing import Any, NamedTuple

from armwise.experiment.decisions import Decision
from armwise.jobs.executors import submit
from armwise.jobs.finding.evaluation import Scorer
from armwise.jobs.finding.interrupt import Interrupt

_LOOP_THREAD = "armwise-loop"
_POLL_SECONDS = 0.05
_CLEAN_UP_SECONDS = 1.0


class Outcome(NamedTuple):
    """How one call ended: with a value, or with an error."""

    decision: Decision
    value: Any = None
    error: BaseException | None = None


class Workers:
    """Starts calls, and hands back their outcomes in the order that they end.

    A call that returns an awaitable goes on to the event loop, so a lambda around an async function is async too.
    """

    def __init__(self, scorer: Scorer, n_jobs: int, interrupt: Interrupt, lent: Executor | None) -> None:
        self.n_jobs = n_jobs
        self.running = 0
        self._scorer = scorer
        self._interrupt = interrupt
        self._ended: queue.SimpleQueue[Outcome] = queue.SimpleQueue()
        self._awaited: dict[int, Future[None]] = {}
        self._closed = False
        self._submitted: dict[int, Future[Any]] = {}
        self._lent = lent
        threaded = lent is None and n_jobs > 1 and not inspect.iscoroutinefunction(scorer.function)
        self._executor: Executor | None = ThreadPoolExecutor(n_jobs, "armwise") if threaded else lent

    def start(self, decision: Decision) -> None:
        self.running += 1
        try:
            arguments = self._scorer.arguments(decision)
            if self._executor is None:
                self._ended.put(Outcome(decision, self._interrupt.allow(self._scorer.function, arguments)))
            else:
                future = self._submitted[decision.id] = submit(self._executor, self._scorer.function, *arguments)
                future.add_done_callback(functools.partial(self._on_done, decision))
        except BaseException as error:
            self._ended.put(Outcome(decision, error=error))

    def wait(self) -> Outcome | None:
        """The next outcome, or None after a moment without one, so that the caller can notice Ctrl-C."""
        try:
            outcome = self._ended.get(timeout=_POLL_SECONDS)
        except queue.Empty:
            return None
        if hasattr(outcome.value, "__await__"):
            self._hand_to_loop(outcome)
            return None
        self._awaited.pop(outcome.decision.id, None)
        self._submitted.pop(outcome.decision.id, None)
        self.running -= 1
        return outcome

    def close(self) -> list[Outcome]:
        """Stop, and return the outcomes not yet taken.

        Async calls are cancelled and get a moment to clean up. A thread cannot be stopped, so it finishes unheard.
        """
        self._closed = True
        if self._executor is not None and self._lent is None:
            self._executor.shutdown(wait=False)
        for future in (*self._submitted.values(), *self._awaited.values()):
            future.cancel()
        deadline = time.monotonic() + _CLEAN_UP_SECONDS
        outcomes = []
        while not self._ended.empty() or (self._awaited and time.monotonic() < deadline):
            if outcome := self.wait():
                outcomes.append(outcome)
        return outcomes

    def _on_done(self, decision: Decision, future: Future[Any]) -> None:
        if future.cancelled() and self._closed:
            return
        error = CancelledError() if future.cancelled() else future.exception()
        self._ended.put(Outcome(decision, future.result() if error is None else None, error))

    def _hand_to_loop(self, returned: Outcome) -> None:
        if not self._closed:
            self._awaited[returned.decision.id] = asyncio.run_coroutine_threadsafe(self._await(returned), _event_loop())
        elif inspect.iscoroutine(returned.value):
            returned.value.close()

    async def _await(self, returned: Outcome) -> None:
        try:
            self._ended.put(Outcome(returned.decision, await returned.value))
        except BaseException as error:  # left to escape, KeyboardInterrupt and SystemExit would stop the loop
            self._ended.put(Outcome(returned.decision, error=error))


def _event_loop() -> asyncio.AbstractEventLoop:
    """A loop in a thread of its own, since the caller's may be running already, as in a notebook.

    It outlives the search, because clients and semaphores bind to the first loop that uses them. A forked process
    needs its own, and so does a search started by an async scorer, which blocks the loop that it is on.
    """
    thread = threading.current_thread()
    return _start_loop(os.getpid(), thread if thread.name == _LOOP_THREAD else None)


@functools.cache
def _start_loop(process: int, blocked: threading.Thread | None) -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name=_LOOP_THREAD, daemon=True).start()
    return loop
