"""Threads, processes, forks, errors and Ctrl-C lose nothing and double nothing."""

import contextlib
import multiprocessing
import os
import signal
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import armwise as aw

pytestmark = [pytest.mark.usefixtures("plain"), pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")]


def start(storage, **settings):
    return aw.Experiment(["a", "b"], goal=aw.Best(1e-9), storage=storage, **settings)


def work(experiment, rounds=15):
    ids = []
    for _ in range(rounds):
        ids.append(experiment.ask().id)
        experiment.tell(ids[-1], ids[-1] % 2)
    return ids


def fork(function):
    process = multiprocessing.get_context("fork").Process(target=function, daemon=True)
    process.start()
    return process


def succeeded(process):
    process.join(60)
    return process.exitcode == 0


def rewards(storage):
    return aw.Experiment.open(storage).history().reward.tolist()


def test_threads_share_one_object_or_race_to_create_their_own(storage):
    with ThreadPoolExecutor(6) as pool:
        workers = list(pool.map(start, [storage] * 3))
        ids = [id for some in pool.map(work, workers * 2) for id in some]
    assert sorted(ids) == list(range(90))
    assert rewards(storage) == [0, 1] * 45


def test_forked_workers_share_an_experiment_and_a_reader_sees_whole_states(storage):
    experiment = start(storage)
    children = [fork(lambda: work(experiment)) for _ in range(3)]
    while any(child.is_alive() for child in children):
        result = experiment.result()
        assert result.samples == result.table()["samples"].sum() <= experiment.history().reward.count()
        time.sleep(0.02)
    assert all(map(succeeded, children))
    assert rewards(storage) == [id % 2 for id in range(45)]


def test_a_child_keeps_its_rewards_when_its_parent_closes(storage):
    experiment, meeting = start(storage), multiprocessing.get_context("fork").Barrier(2, timeout=60)
    work(experiment, 2)

    def child():
        work(experiment, 2)
        meeting.wait()
        meeting.wait()
        work(experiment, 2)

    process = fork(child)
    meeting.wait()
    experiment.close()  # the last connection to a SQLite file deletes its write-ahead log
    meeting.wait()
    assert succeeded(process)
    assert rewards(storage) == [0, 1] * 3


def test_a_fork_while_another_thread_writes(storage):
    experiment, inside = start(storage), threading.Event()

    def hold():
        with experiment.transaction():
            work(experiment, 2)
            inside.set()
            time.sleep(0.2)

    (thread := threading.Thread(target=hold)).start()
    inside.wait(60)
    assert succeeded(fork(lambda: work(experiment, 2)))
    thread.join()
    assert rewards(storage) == [0, 1] * 2


def test_a_fork_inside_a_transaction_cannot_use_the_file(tmp_path, monkeypatch):
    monkeypatch.setattr("armwise.storage.files._FORK_WAIT", 0)
    experiment = start(tmp_path / "runs.db")

    def child():
        with pytest.raises(aw.StorageError, match="forked during a transaction"):
            experiment.ask()

    with experiment.transaction():
        work(experiment, 2)
        assert succeeded(fork(child))
    assert rewards(tmp_path / "runs.db") == [0, 1]


def test_a_killed_writer_leaves_no_trace_and_no_lock(storage):
    experiment = start(storage)

    def child():
        work(experiment, 2)
        with experiment.transaction():
            work(experiment, 2)
            experiment.history()  # writes the rows, without a commit
            os.kill(os.getpid(), signal.SIGKILL)

    assert not succeeded(fork(child))
    assert work(experiment, 1) == [2]


@pytest.mark.parametrize(("error", "kept"), [(ValueError, 0), (KeyboardInterrupt, 0), (aw.ConflictError, 3)])
def test_an_error_stores_none_of_a_transaction_unless_it_is_a_refusal(storage, error, kept):
    experiment = start(storage, seed=0)
    with contextlib.suppress(error), contextlib.ExitStack() as stack:
        stack.enter_context(experiment.transaction())
        work(experiment, 3)
        experiment.add_arm("c")
        raise error
    assert len(experiment.history()) == len(rewards(storage)) == kept
    assert len(experiment.arms) == 2 + bool(kept)


def test_an_inner_failure_that_is_caught_still_fails_the_outer_block(storage):
    experiment = start(storage)
    with pytest.raises(aw.StorageError, match="none of it was stored"), experiment.transaction():  # noqa: PT012
        experiment.ask()
        with contextlib.suppress(ValueError), experiment.transaction():
            raise ValueError
        experiment.ask()
    assert experiment.ask().id == 0


def test_a_database_failure_inside_a_transaction_is_a_storage_error(storage, sql):
    experiment = start(storage)
    sql("DROP TABLE armwise_keys")
    with pytest.raises(aw.StorageError, match="none of it"), experiment.transaction():  # noqa: SIM117
        with pytest.raises(aw.StorageError, match="armwise_keys"):
            experiment.ask(unit=1)


def test_a_thread_never_waits_for_itself(storage):
    one, other = start(storage), start(storage)
    with one.transaction():
        one.ask()
        with pytest.raises(aw.StorageError, match="wait for itself"):
            other.ask()
    assert other.ask().id == 1


def test_ctrl_c_at_the_start_of_any_call_leaves_no_transaction_open(storage, sql):
    """Python looks for signals as a function starts. The errors are kept, as a notebook keeps its last."""
    experiment, errors = start(storage), []

    def interrupt(frame, event, _):
        ours = "armwise" in frame.f_globals["__name__"] or frame.f_code.co_name in ("__enter__", "__exit__")
        if ours and not frame.f_code.co_flags & 0x20 and next(calls) == place:  # generators resume unchecked
            raise KeyboardInterrupt

    for place in range(1000):  # noqa: B007
        calls, tracer = iter(range(10**6)), sys.gettrace()
        sys.settrace(interrupt)
        try:
            experiment.ask_many(1)
            break
        except KeyboardInterrupt as error:
            errors.append(error)
        finally:
            sys.settrace(tracer)
        (id,) = work(experiment, 1)
        assert sql("SELECT max(id) FROM armwise_tells") == [(id,)]
    assert len(errors) > 20


def test_ctrl_c_ends_a_wait_for_the_lock(storage):
    one, other, inside, release = start(storage), start(storage), threading.Event(), threading.Event()

    def hold():
        with one.transaction():
            inside.set()
            release.wait(20)

    (thread := threading.Thread(target=hold)).start()
    inside.wait(60)
    handler = signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        signal.setitimer(signal.ITIMER_REAL, 0.3)
        with pytest.raises(KeyboardInterrupt):
            other.ask()
        assert thread.is_alive()
    finally:
        signal.signal(signal.SIGALRM, handler)
        release.set()
    assert other.ask().id == 0


def test_a_lost_connection_gives_a_clear_error_and_then_recovery(postgres):
    import sqlalchemy as sa

    experiment = start(postgres)
    id = experiment.ask().id
    with sa.create_engine(postgres, poolclass=sa.NullPool).connect() as connection:
        connection.exec_driver_sql(
            "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity "
            "WHERE application_name = current_setting('application_name') AND pid != pg_backend_pid()"
        )
    with pytest.raises(aw.StorageError, match="safe to repeat") as caught:
        experiment.tell(id, 1)
    assert (sa.make_url(postgres).password or "\0") not in str(caught.value)
    experiment.tell(id, 1)
    assert rewards(postgres) == [1]
