"""Group commits, and the service as a process."""

import asyncio
import os
import re
import signal
import sqlite3
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import httpx
import pytest
from fastapi.testclient import TestClient
from sqlalchemy import event

import armwise as aw
from armwise.server import registry
from armwise.server.app import create_app
from armwise.server.desk import Desk

TOKEN = "a-token-for-these-tests"


@pytest.fixture
def experiment(plain, tmp_path):
    return aw.Experiment(["a", "b"], goal=aw.Earn(), policy="uniform", storage=tmp_path / "runs.db")


def together(experiment, *calls):
    async def send():
        desk = Desk(experiment, sizes.append)
        return await asyncio.gather(*map(desk.write, calls), return_exceptions=True)

    sizes = []
    return asyncio.run(send()), sizes


def ask(experiment):
    return experiment.ask().id


@pytest.mark.parametrize(
    ("bad", "kind"), [(lambda it: it.tell(99, 1), aw.UnknownIdError), (lambda it: ask(it) / 0, ZeroDivisionError)]
)
def test_one_request_does_not_fail_its_group(experiment, tmp_path, bad, kind):
    (first, refusal, last), sizes = together(experiment, ask, bad, ask)
    assert (first, type(refusal), last, sizes) == (0, kind, 1, [3])
    assert aw.Experiment.open(tmp_path / "runs.db").ask().id == 2


def test_nothing_is_acknowledged_when_the_commit_fails(experiment):
    def full(connection):
        raise aw.StorageError("The disk is full.")

    event.listen(experiment._keeper.database.engine, "commit", full, once=True)
    assert [type(answer) for answer in together(experiment, ask, ask)[0]] == [aw.StorageError] * 2


def test_a_slow_creation_holds_up_neither_health_nor_other_experiments(experiment, tmp_path, monkeypatch):
    began, release, create = threading.Event(), threading.Event(), registry.Registry._create

    def slow(*arguments):
        began.set()
        assert release.wait(30)
        return create(*arguments)

    monkeypatch.setattr(registry.Registry, "_create", slow)
    with (
        TestClient(create_app(tmp_path / "runs.db"), base_url="http://localhost") as client,
        ThreadPoolExecutor() as pool,
    ):
        creation = pool.submit(client.post, "/experiments", json={"name": "new", "arms": [1, 2]})
        assert began.wait(30)
        assert client.get("/health").is_success
        assert client.post("/experiments/default/ask", json={}).is_success
        release.set()
        assert creation.result().status_code == 201


@pytest.fixture
def served(experiment, tmp_path):
    (tmp_path / "token").write_text(f"{TOKEN}\n")
    command = [sys.executable, "-m", "armwise", "serve", "--storage", "runs.db", "--port", "0", "--token-file", "token"]
    environment = os.environ | {"NUMBA_DISABLE_JIT": "1"}
    with subprocess.Popen(command, cwd=tmp_path, env=environment, stderr=subprocess.PIPE, text=True) as process:
        try:
            url = re.search(r"http://127.0.0.1:\d+", process.stderr.readline())[0]
            with httpx.Client(
                base_url=url, headers={"Authorization": f"Bearer {TOKEN}"}, timeout=60, trust_env=False
            ) as client:
                yield process, client
        finally:
            process.kill()


def test_a_signal_lets_waiting_requests_finish(served, experiment, tmp_path):
    process, client = served
    assert client.post("/experiments/default/ask", json={}).json()["id"] == 0
    with ThreadPoolExecutor() as pool, closing(sqlite3.connect(tmp_path / "runs.db")) as other_worker:
        other_worker.execute("BEGIN IMMEDIATE")
        told = pool.submit(client.post, "/experiments/default/tell", json={"id": 0, "reward": 1})
        time.sleep(1)
        process.send_signal(signal.SIGTERM)
        time.sleep(0.5)
        assert not told.done()
        other_worker.rollback()
        assert told.result().is_success
    assert (process.wait(30), process.stderr.read()) == (0, "Stopped.\n")
    assert experiment.result().samples == 1
