"""The HTTP service: its request rate, kill -9 at random moments, and schemathesis.

Run `python benchmarks/service.py [rate] [kills] [fuzz]`. It needs Linux and wrk. Each server is a fork of this process,
on a free loopback port, with a temporary SQLite file.
"""

import gc
import http.client
import json
import multiprocessing
import re
import subprocess
import sys
import tempfile
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np
import uvicorn
from fastapi import FastAPI
from report import SEED, mean, ratio, show

import armwise as aw
from armwise.server.app import create_app
from armwise.server.listening import listen, run, url_of

ARMS = [f"arm {k}" for k in range(10)]
CONNECTIONS, SECONDS, TURNS = 64, 3, 5
KILLS, CLIENTS = 200, 8
FORK = multiprocessing.get_context("fork")

# Each decision that comes back is told, so half of the requests are asks and half are tells.
WRK = """
local ids, count, headers = {}, 0, {["Content-Type"] = "application/json"}
function request()
  local id = table.remove(ids)
  count = count + 1
  headers["Idempotency-Key"] = KEYED and not id and "PREFIX" .. count or nil
  local body = id and '{"id":' .. id .. ',"reward":' .. (math.random() < 0.1 and 1 or 0) .. '}' or "{}"
  return wrk.format("POST", "/experiments/default/" .. (id and "tell" or "ask"), headers, body)
end
function response(status, _, body) ids[#ids + 1] = body:match('"id":(%d+)') end
"""


def new_experiment(path: Path, name: str = "default") -> None:
    """Also load all that resuming one needs, so that a fork starts at once."""
    settings = {"goal": aw.Earn(), "model": aw.Bernoulli(), "policy": "thompson", "seed": SEED}
    for _ in range(2):
        with aw.Experiment(ARMS, **settings, storage=path.with_suffix(".warm")) as warm:
            warm.tell(warm.ask().id, 1)
    uvicorn.Config(empty_app(), ws="none").load()
    gc.freeze()
    aw.Experiment(ARMS, **settings, storage=path, name=name).close()


def empty_app() -> FastAPI:
    app = FastAPI()

    @app.post("/experiments/default/ask")
    async def nothing():
        return {}

    return app


@contextmanager
def serving(make_app, listener):
    process = FORK.Process(target=lambda: run(make_app(), listener))
    process.start()
    try:
        yield url_of(listener)
    finally:
        process.kill()
        process.join()


def post(listener, verb: str, body: dict, key: str = "") -> dict:
    with closing(http.client.HTTPConnection(*listener.getsockname(), timeout=60)) as connection:
        headers = {"Content-Type": "application/json"} | ({"Idempotency-Key": key} if key else {})
        connection.request("POST", f"/experiments/default/{verb}", json.dumps(body), headers)
        response = connection.getresponse()
        answer = json.loads(response.read())
        assert response.status == 200, answer
        return answer


def processor_seconds() -> float:
    """Of the one server that is running."""
    (server,) = FORK.active_children()
    return sum(int(path.read_text().split()[0]) for path in Path(f"/proc/{server.pid}/task").glob("*/schedstat")) / 1e9


def wrk(make_app, script: Path, keyed: bool) -> tuple[float, float]:
    """Requests a second, and the server's CPU seconds for each."""
    script.write_text(WRK.replace("KEYED", str(keyed).lower()).replace("PREFIX", uuid.uuid4().hex))
    with listen("127.0.0.1", 0, None) as listener, serving(make_app, listener) as url:
        for _ in range(20):
            post(listener, "ask", {})
        command = ["wrk", "-t1", f"-c{CONNECTIONS}", f"-d{SECONDS}", "--timeout", "10", "-s", script, url]
        start = processor_seconds()
        text = subprocess.run(command, capture_output=True, text=True, check=True).stdout
        spent = processor_seconds() - start
    assert not re.search("Non-2xx|Socket errors", text), text
    return float(re.search(r"Requests/sec:\s*(\S+)", text)[1]), spent / int(re.search(r"(\d+) requests in", text)[1])


def rate(folder: Path):
    new_experiment(path := folder / "rate.db")
    cases = {
        "an empty FastAPI route": (empty_app, False),
        "ask and tell": (lambda: create_app(path), False),
        "ask with an Idempotency-Key, and tell": (lambda: create_app(path), True),
    }
    turns = [[wrk(app, folder / "load.lua", keyed) for app, keyed in cases.values()] for _ in range(TURNS)]
    rates, seconds = np.transpose(turns)
    for k, case in enumerate(cases):
        yield {
            "requests": case,
            "a second": mean(rates[k]),
            "share of the empty route's rate": ratio(rates[k], rates[0]),
            "server CPU, µs each": mean(1e6 * seconds[k]),
        }


def clients(listener, stop, answers, sender) -> None:
    """Ask and tell until stopped. A request that gets no answer is repeated; one that was answered never is."""
    retries = []

    def until_answered(*request):
        while True:
            try:
                answer = post(listener, *request)
                answers.release()
                return answer
            except (OSError, http.client.HTTPException):
                retries.append(request[0])

    def client(number: int) -> list[tuple]:
        rng, told = np.random.default_rng([SEED, number]), []
        while not stop.is_set():
            decision, reward = until_answered("ask", {}, f"{number} {len(told)}"), int(rng.integers(2))
            until_answered("tell", {"id": decision["id"], "reward": reward})
            told.append((decision["id"], decision["arm"], reward))
        return told

    with ThreadPoolExecutor(CLIENTS) as pool:
        sender.send(([row for told in pool.map(client, range(CLIENTS)) for row in told], len(retries)))


def kills(folder: Path):
    new_experiment(path := folder / "kills.db")
    rng, stop, answers = np.random.default_rng(SEED), FORK.Event(), FORK.Semaphore(0)
    receiver, sender = FORK.Pipe(duplex=False)
    with listen("127.0.0.1", 0, None) as listener:
        FORK.Process(target=clients, args=(listener, stop, answers, sender), daemon=True).start()
        for _ in range(KILLS):
            with serving(lambda: create_app(path), listener):
                while answers.acquire(block=False):
                    pass
                assert all(answers.acquire(timeout=60) for _ in range(CLIENTS + 1))  # this server is at work
                time.sleep(rng.uniform(0, 0.05))
        with serving(lambda: create_app(path), listener):
            stop.set()
            assert receiver.poll(60)
            told, retries = receiver.recv()
    experiment = aw.Experiment.open(path)
    history = experiment.history().reset_index()
    stored = set(zip(history["id"], history["arm"], history["reward"], strict=True))
    yield {
        "kills": KILLS,
        "requests cut off and repeated": retries,
        "rewards acknowledged": len(told),
        "lost or changed": len(set(told) - stored),
        "counted by the result": experiment.result().samples,
        "decisions stored": len(history),
        "ids given twice": len(told) - len({id for id, *_ in told}),
    }


def fuzz(folder: Path):
    new_experiment(path := folder / "fuzz.db", "checkout")
    with listen("127.0.0.1", 0, None) as listener, serving(lambda: create_app(path), listener) as url:
        checks = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
        options = ["--checks", checks, "--seed", str(SEED), "--max-examples", "30", "--no-color"]
        options += ["--request-timeout", "300"]  # a new kind of experiment compiles
        command = [sys.executable, "-m", "schemathesis.cli", "run", f"{url}/openapi.json", *options]
        finished = subprocess.run(command, cwd=folder, stdout=sys.stderr, check=False)
        with closing(http.client.HTTPConnection(*listener.getsockname())) as connection:
            connection.request("GET", "/metrics")
            counts = re.findall(r'seconds_count.*status="(\d)..\"} (\S+)', connection.getresponse().read().decode())
    by_class = {f"{digit}xx": sum(int(float(n)) for first, n in counts if first == digit) for digit in "245"}
    yield by_class | {"schemathesis": "failed" if finished.returncode else "passed"}


if __name__ == "__main__":
    for measure in (rate, kills, fuzz):
        if measure.__name__ in sys.argv[1:] or not sys.argv[1:]:
            with tempfile.TemporaryDirectory() as folder:
                show(measure.__name__, measure(Path(folder)))
