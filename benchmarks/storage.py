"""Stored experiments under crashes, crowds and long logs.

    .ci/with-postgres .venv/bin/python benchmarks/storage.py [kills disk restart crowd speed scale]

PostgreSQL's rows need the variables that .ci/with-postgres sets. ARMWISE_PEERS names a Python that has Optuna.
"""

import itertools
import multiprocessing
import os
import resource
import signal
import subprocess
import sys
import tempfile
import time
import tracemalloc
import uuid
from contextlib import suppress
from pathlib import Path

import numpy as np
from report import SEED, show

import armwise as aw

ARMS = list("abcdefghij")
FORK = multiprocessing.get_context("fork")
OPTUNA = """
import sys, time, optuna
optuna.logging.set_verbosity(optuna.logging.ERROR)
study = optuna.create_study(storage="sqlite:///" + sys.argv[1], sampler=optuna.samplers.RandomSampler(0))
space = {"arm": optuna.distributions.CategoricalDistribution(list("abcdefghij"))}
for line in sys.stdin:
    wall, cpu = time.perf_counter(), time.process_time()
    for k in range(20):
        study.tell(study.ask(space), k % 2)
    print((time.perf_counter() - wall) / 20, (time.process_time() - cpu) / 20, flush=True)
"""


def databases(folder):
    yield "SQLite", folder / f"{uuid.uuid4()}.db"
    if server := os.environ.get("ARMWISE_TEST_POSTGRES"):
        yield "PostgreSQL", server


def start(storage):
    """Every arm has the same rewards and δ is tiny, so the question stays open. One round warms it up for forks."""
    experiment = aw.Experiment(
        ARMS, goal=aw.Best(1e-12), model=aw.Bernoulli(), storage=storage, name=str(uuid.uuid4()), seed=SEED
    )
    play(experiment)
    aw.Experiment.open(storage, experiment.name).result()
    return experiment


def play(experiment):
    id = experiment.ask().id
    experiment.tell(id, id % 2)
    return id


def play_many(experiment, count):
    ids = experiment.ask_many(count).ids
    experiment.tell_many(ids, ids % 2)


def write(experiment, receipts, rounds=None):
    """Note each reward that was acknowledged, in a file that outlives the process."""
    with receipts.open("ab", buffering=0) as file:
        for _ in itertools.islice(itertools.count(), rounds):
            file.write(b"%d\n" % play(experiment))


def fork(function, *arguments):
    (process := FORK.Process(target=function, args=arguments)).start()
    return process


def audit(storage, experiment, receipts):
    reopened, ids = aw.Experiment.open(storage, experiment.name), np.array(receipts.read_text().split(), int)
    stored = reopened.history().set_index("id").reward
    receipts.unlink()
    return {
        "acknowledged": len(ids),
        "lost": int((stored.reindex(ids) != ids % 2).sum()),
        "ids given twice": len(ids) - len(set(ids)),
        "counted twice": reopened.result().samples - int(stored.count()),
    }


def kills(folder):
    rng, receipts = np.random.default_rng(SEED), folder / "receipts"
    for label, storage in databases(folder):
        experiment, killed = start(storage), 0
        for _ in range(100):
            receipts.touch()
            size, writers = receipts.stat().st_size, [fork(write, experiment, receipts) for _ in range(2)]
            while receipts.stat().st_size == size and writers[0].is_alive():
                time.sleep(0.002)
            for writer in writers:
                time.sleep(rng.uniform(0, 0.02))
                writer.kill()
                writer.join()
                killed += writer.exitcode == -signal.SIGKILL
            assert not experiment.done  # the parent catches up, so that each writer starts by writing
        yield {"database": label, "kills": killed} | audit(storage, experiment, receipts)


def disk(folder):
    """A limit on the size of files makes writes fail partway, as a full disk does, and needs no privileges."""
    storage, receipts = folder / "full.db", folder / "receipts"
    experiment, limits, errors = start(storage), resource.getrlimit(resource.RLIMIT_FSIZE), []
    for room in range(100_000, 300_000, 10_000):
        experiment.close()
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
        try:
            write(experiment, receipts, 10_000)
        except aw.StorageError as error:
            errors.append(str(error).replace(f"{folder}/", ""))
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        write(experiment, receipts, 5)
    yield {"failures": len(errors)} | audit(storage, experiment, receipts) | {"message": errors[-1]}


def restart(folder):
    if not (command := os.environ.get("ARMWISE_RESTART_POSTGRES")):
        print("Skipped: run this under .ci/with-postgres.")
        return
    storage, receipts, errors = os.environ["ARMWISE_TEST_POSTGRES"], folder / "receipts", 0
    experiment = start(storage)
    for _ in range(3):
        restarting = subprocess.Popen(["bash", "-c", f"sleep 0.5; {command}"])
        while restarting.poll() is None:
            try:
                write(experiment, receipts, 1)
            except aw.StorageError:
                errors += 1
                time.sleep(0.05)
        with suppress(aw.StorageError):  # the first call may be the one that finds its connection gone
            write(experiment, receipts, 1)
        write(experiment, receipts, 50)
    yield {"restarts": 3, "StorageErrors": errors} | audit(storage, experiment, receipts)


def crowd(folder):
    for label, storage in databases(folder):
        experiment, receipts, began = start(storage), folder / "receipts", time.perf_counter()
        writers = [fork(write, experiment, receipts, 1000) for _ in range(8)]
        for writer in writers:
            writer.join()
        row = {"database": label, "seconds": round(time.perf_counter() - began)}
        yield row | {"failed": sum(writer.exitcode != 0 for writer in writers)} | audit(storage, experiment, receipts)


def timed(function, *arguments, repeats=1):
    wall, cpu = time.perf_counter(), time.process_time()
    for _ in range(repeats):
        function(*arguments)
    return np.array([time.perf_counter() - wall, time.process_time() - cpu]) / repeats


def speed(folder):
    """Turns alternate, so that all meet the same load. Optuna has its cheapest sampler."""
    experiment, turns = start(folder / "speed.db"), []
    command = [os.environ.get("ARMWISE_PEERS", sys.executable), "-c", OPTUNA, folder / "optuna.db"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as peer:
        for _ in range(9):
            print(file=peer.stdin, flush=True)
            if not (theirs := [float(word) for word in peer.stdout.readline().split()]):
                print("Skipped: set ARMWISE_PEERS to a Python that has Optuna.")
                return
            batches = timed(play_many, experiment, 1000, repeats=5) / 1000
            turns.append([theirs, timed(play, experiment, repeats=100), batches])
    medians = np.median(turns, axis=0) * 1e6
    for label, (wall, cpu) in zip(["Optuna", "armwise", "armwise, batches of 1,000"], medians, strict=True):
        faster = {"times faster": f"{medians[0, 0] / wall:,.1f}", "by CPU": f"{medians[0, 1] / cpu:,.1f}"}
        yield {"ask + tell": label, "µs": f"{wall:,.1f}", "CPU µs": f"{cpu:,.1f}"} | faster


def scale(folder):
    storage, size = folder / "scale.db", 0
    experiment = start(storage)

    def reopen():
        with aw.Experiment.open(storage, experiment.name) as reopened:
            play(reopened)

    for target in (10**4, 10**6, 10**7):
        while size < target:
            play_many(experiment, count := min(target - size, 50_000))
            size += count
        opening = np.median([timed(reopen) for _ in range(15)], axis=0)
        fresh = aw.Experiment.open(storage, experiment.name)
        one = np.median([timed(play, fresh, repeats=20) for _ in range(15)], axis=0)
        tracemalloc.start()
        reopen()
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        yield {
            "decisions": target,
            "reopen, CPU ms": f"{opening[1] * 1e3:.1f}",
            "round, CPU µs": round(one[1] * 1e6),
            "peak KB": peak // 1000,
            "file MB": storage.stat().st_size // 10**6,
        }


if __name__ == "__main__":
    cases = {case.__name__: case for case in (kills, disk, restart, crowd, speed, scale)}
    for name in sys.argv[1:] or cases:
        with tempfile.TemporaryDirectory() as folder:
            show(name, cases[name](Path(folder)))
