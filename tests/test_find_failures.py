"""Failed calls, unusable rewards and Ctrl-C lose nothing and invent nothing."""

import asyncio
import contextlib
import itertools
import pickle
import signal
import sys
import threading

import pytest

import armwise as aw

ARMS = ["a", "b", "c"]
PATIENCE = 30  # seconds: only a broken run waits this long


def after(good_calls, then):
    """A scorer that gives a tie for some calls, and the value of `then()` from there on."""
    calls = itertools.count()
    return lambda *_: 0.5 if next(calls) < good_calls else then()


def fail():
    raise ConnectionError("the line is down")


def press_ctrl_c():
    signal.raise_signal(signal.SIGINT)


def test_a_retry_repeats_the_same_evaluation():
    calls = []

    def score(*pair):
        calls.append(pair)
        return fail() if calls.count(pair) < 3 else 0.5

    result = aw.find(ARMS, score, examples=range(4))
    assert (result.stopped, result.samples, result.failures, result.spent) == ("examples", 12, 24, 36)
    assert set(result.history()["reward"]) == {0.5}


def test_a_lasting_failure_stops_the_run_with_its_results():
    with pytest.raises(aw.EvaluationError, match=r"arm '.' failed after 3 attempts: .*the line is down") as caught:
        aw.find(ARMS, after(5, fail), budget=100)
    result = caught.value.result
    assert isinstance(caught.value.__cause__, ConnectionError)
    assert (result.stopped, result.samples, result.failures, result.spent) == ("failed", 5, 3, 8)
    assert list(result.history()["reward"].dropna()) == [0.5] * 5


@pytest.mark.parametrize("n_jobs", [1, 4])
def test_a_budget_spent_wholly_on_failures_is_an_error(n_jobs):
    with pytest.raises(aw.EvaluationError, match=r"Every call failed .*the line is down") as caught:
        aw.find(ARMS, after(0, fail), budget=4, retries=9, n_jobs=n_jobs)
    assert isinstance(caught.value.__cause__, ConnectionError)
    assert (caught.value.result.stopped, caught.value.result.spent) == ("failed", 4)


def test_the_error_crosses_processes_with_its_result():
    with pytest.raises(aw.EvaluationError) as caught:
        aw.find(ARMS, after(5, fail), budget=100)
    copy = pickle.loads(pickle.dumps(caught.value))
    assert (str(copy), copy.result.samples) == (str(caught.value), 5)


def test_calls_in_flight_at_a_failure_are_waited_for():
    calls, together = itertools.count(), asyncio.Barrier(4)

    async def score(arm):
        first = next(calls) == 0
        await together.wait()
        return fail() if first else await asyncio.sleep(0.01, 0.5)

    with pytest.raises(aw.EvaluationError) as caught:
        aw.find(ARMS, score, budget=100, n_jobs=4, retries=0)
    assert (caught.value.result.samples, caught.value.result.spent) == (3, 4)


@pytest.mark.parametrize(("minimize", "worst"), [(False, -1), (True, 5)])
def test_failures_can_be_scored_as_worst_and_the_result_says_so(minimize, worst):
    result = aw.find(
        ["broken", "sound"],
        lambda arm: fail() if arm == "broken" else 2,
        goal=aw.Best(minimize=minimize),
        model=aw.Bounded(-1, 5),
        budget=5000,
        retries=1,
        on_failure="worst",
        seed=0,
    )
    rewards = result.history().query("arm == 'broken'")["reward"]
    assert (result.answer, result.decided, set(rewards), result.failures) == ("sound", True, {worst}, 2 * len(rewards))
    assert any(f"{len(rewards)} evaluations got the worst score" in note for note in result.notes)


@pytest.mark.parametrize("on_failure", ["stop", "worst"])
@pytest.mark.parametrize("value", [float("nan"), 1.5, -1, None, "high"])
def test_an_unusable_reward_is_named_and_not_retried(value, on_failure):
    def score(arm, example):
        return value if (arm, example) == ("b", "why?") else 0.5

    with pytest.raises(aw.EvaluationError) as caught:
        aw.find(ARMS, score, examples=["who?", "why?", "how?"], on_failure=on_failure, seed=0)
    result = caught.value.result
    assert f"arm 'b' on example 1 ('why?') gave {value!r}" in str(caught.value)
    assert (result.stopped, result.failures, result.samples) == ("failed", 1, result.spent - 1)


def test_an_example_that_cannot_be_read_is_a_failure():
    class Unreadable:
        def __len__(self):
            return 3

        def __getitem__(self, position):
            fail()

    with pytest.raises(aw.EvaluationError, match=r"on example \d failed .*the line is down"):
        aw.find(ARMS, lambda arm, example: 0.5, examples=Unreadable())


def test_an_async_call_that_is_cancelled_is_a_failure():
    async def score(arm):
        raise asyncio.CancelledError

    with pytest.raises(aw.EvaluationError, match="CancelledError"):
        aw.find(ARMS, score, budget=10)


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_a_request_to_exit_is_obeyed(n_jobs):
    with pytest.raises(SystemExit):
        aw.find(ARMS, after(2, sys.exit), budget=10, n_jobs=n_jobs, on_failure="worst")


def test_ctrl_c_breaks_into_a_call_and_keeps_the_rest():
    handler = signal.getsignal(signal.SIGINT)
    result = aw.find(ARMS, after(7, press_ctrl_c), budget=100, on_failure="worst")
    assert (result.stopped, result.samples, result.spent, result.failures) == ("interrupted", 7, 8, 0)
    assert signal.getsignal(signal.SIGINT) is handler


def test_ctrl_c_waits_for_a_reward_to_be_recorded(monkeypatch):
    tell = aw.Experiment.tell
    monkeypatch.setattr(aw.Experiment, "tell", lambda *arguments: press_ctrl_c() or tell(*arguments))
    result = aw.find(ARMS, lambda arm: 0.5, budget=100)
    assert (result.stopped, result.samples, result.spent) == ("interrupted", 1, 1)


def test_ctrl_c_is_not_lost_while_compiled_code_loads(monkeypatch):
    build = aw.Experiment.__init__

    def swallowing(*arguments, **options):
        with contextlib.suppress(KeyboardInterrupt):  # as LLVM's callbacks do
            press_ctrl_c()
        build(*arguments, **options)

    monkeypatch.setattr(aw.Experiment, "__init__", swallowing)
    result = aw.find(ARMS, lambda arm: 0.5, budget=100)
    assert (result.stopped, result.spent) == ("interrupted", 0)


def test_an_error_caused_by_ctrl_c_is_not_held_against_the_arm():
    def killed():
        try:
            press_ctrl_c()
        except KeyboardInterrupt:
            fail()

    result = aw.find(ARMS, after(2, killed), budget=100, retries=0, on_failure="worst")
    assert (result.stopped, result.samples, result.failures) == ("interrupted", 2, 0)


def test_ctrl_c_does_not_wait_for_threads():
    release, finished = threading.Event(), []

    def hang():
        press_ctrl_c()
        finished.append(release.wait(PATIENCE))

    result = aw.find(ARMS, after(6, hang), budget=7, n_jobs=2)
    assert (result.stopped, result.spent, finished) == ("interrupted", 7, [])
    release.set()


def test_ctrl_c_cancels_async_calls_and_lets_them_clean_up():
    calls, cleaned = itertools.count(), []

    async def score(arm):
        call = next(calls)
        if call < 5:
            return 0.5
        try:
            if call == 7:
                press_ctrl_c()
            await asyncio.sleep(PATIENCE)
        finally:
            cleaned.append(call)

    result = aw.find(ARMS, score, budget=100, n_jobs=3)
    assert (result.stopped, result.samples, result.spent, sorted(cleaned)) == ("interrupted", 5, 8, [5, 6, 7])


def test_an_error_says_which_of_several_like_prompts_failed(plain):
    prompts = [f"{'Be helpful. ' * 5}Use style {k}. {'Be brief. ' * 5}" for k in "ABC"]
    with pytest.raises(aw.EvaluationError, match=r"Scoring #2 '\.\.\.style B\..* gave None\..*make the call fail"):
        aw.find(prompts, lambda prompt: None if "style B" in prompt else 0.5, budget=100, seed=0)


def test_a_name_without_storage_is_refused():
    with pytest.raises(aw.ArmwiseError, match="would keep nothing"):
        aw.find(["a", "b"], len, budget=10, name="support-bot")
