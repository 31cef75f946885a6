"""Threads, async scorers and slow calls."""

import asyncio
import functools
import itertools
import threading

import pytest

import armwise as aw

ARMS = [0.1, 0.9, 0.3]
PATIENCE = 30  # seconds: only a broken run waits this long


async def echo(arm, scale=1):
    return await asyncio.sleep(0, arm * scale)


class Echo:
    async def __call__(self, arm):
        return await echo(arm)


@pytest.mark.parametrize("n_jobs", [1, 4])
@pytest.mark.parametrize(
    "score",
    [float, echo, Echo(), functools.partial(echo, scale=0.5), functools.partial(Echo()), lambda arm: echo(arm)],
    ids=["plain", "async", "object", "partial", "partial of object", "lambda"],
)
def test_every_kind_of_callable_decides_and_keeps_every_paid_result(score, n_jobs):
    result = aw.find(ARMS, score, budget=2000, n_jobs=n_jobs, seed=0)
    assert (result.answer, result.stopped, result.samples) == (0.9, "decided", result.spent)


def test_it_works_inside_a_running_loop():
    async def notebook_cell():
        return aw.find(ARMS, echo, budget=2000, n_jobs=4, seed=0)

    assert asyncio.run(notebook_cell()).answer == 0.9


def test_an_async_scorer_can_run_a_search_of_its_own():
    async def score(arm):
        return aw.find(ARMS, echo, budget=5).samples / 10

    assert list(aw.find(ARMS, score, budget=2).history()["reward"]) == [0.5, 0.5]


def test_threads_run_n_jobs_calls_at_once():
    together, threads = threading.Barrier(4, timeout=PATIENCE), set()

    def score(arm):
        together.wait()
        threads.add(threading.current_thread())
        return 0.5

    assert aw.find(ARMS, score, budget=12, n_jobs=4, retries=0).samples == 12
    assert len(threads) == 4


def test_async_calls_share_one_loop_across_searches():
    together, loops, running, peak = asyncio.Barrier(50), set(), [], []

    async def score(arm):
        loops.add(asyncio.get_running_loop())
        running.append(arm)
        peak.append(len(running))
        await asyncio.wait_for(together.wait(), PATIENCE)
        running.pop()
        return 0.5

    samples = [aw.find(ARMS, score, budget=100, n_jobs=50, retries=0).samples for _ in range(2)]
    assert (samples, len(loops), max(peak)) == ([100, 100], 1, 50)


def test_asks_stop_running_ahead_of_a_slow_call():
    calls, window_full, started_meanwhile = itertools.count(1), asyncio.Event(), []

    async def score(arm):
        call = next(calls)
        if call == 12:
            window_full.set()
        if call == 1:
            await asyncio.wait_for(window_full.wait(), PATIENCE)
            await asyncio.sleep(0.1)
            started_meanwhile.append(next(calls) - 1)
        return 0.5

    result = aw.find(ARMS, score, budget=200, n_jobs=3)
    assert (started_meanwhile, result.samples) == ([12], 200)
