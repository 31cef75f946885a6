"""Every feature through every interface, and every whole job, small and large, beside a peer.

Run: python benchmarks/everything.py [cores] [jobs] [feature ...]

It needs the peers of docs/speed.md. Each cell is processor time once compiled: for a feature, that of one decision,
slate or split with its rewards. The features are in workloads.py and their peers in peers.py.
"""

import itertools
import json
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import whole_jobs
from fastapi.testclient import TestClient
from peers import door_seconds, peer_seconds
from report import SEED, command_seconds, pace, ratio, rounded, settle, show
from workloads import FEATURES, SLATE, totals

import armwise as aw
from armwise.server.app import create_app

SMALL, BATCH, RUN = 10, 999, 3000  # arms, decisions in a batch, and samples in a simulated run
WAYS = ("live", "batch", "simulated", "stored", "HTTP", "command")


def warm_pace(step):
    step()
    return pace(step)


def batched(work):
    experiment = work.experiment()
    work.many(experiment, 2)()
    return pace(work.many(experiment, BATCH))


def simulated(work, guess):
    """`guess` is roughly a sample's seconds. There are enough runs to outweigh the setting up."""

    def study(runs, budget):
        settings = {"goal": work.goal, "model": work.model, "policies": work.policy, "seed": SEED}
        found = aw.simulate(work.problem, **settings, runs=runs, budget=budget)[work.policy]
        return runs * budget if isinstance(work.goal, aw.Earn) else int(found.samples.sum())

    study(1, 10)
    return pace(lambda: study(1 + int(0.1 / (RUN * guess)), RUN))


def served(work, path, body):
    rewards = itertools.cycle(work.rewards)

    def post(verb, **body):
        return client.post(f"/experiments/default/{verb}", json=body).raise_for_status().json()

    def decision():
        post("tell", id=post("ask", **body)["id"], reward=next(rewards))

    def slate():
        post("tell_many", ids=[one["id"] for one in post("rank", k=SLATE)["decisions"]], rewards=work.rewards[:SLATE])

    def split():
        handed = post("allocate")
        counts = totals({share["arm"]: share["weight"] for share in handed["weights"]}).items()
        post("tell_totals", id=handed["id"], totals=[{"arm": a, "count": n, "total": x} for a, (n, x) in counts])

    with TestClient(create_app(path), base_url="http://localhost") as client:
        return warm_pace({"ask": decision, "rank": slate, "allocate": split}[work.verb])


def commanded(work, path, body):
    """The asking half, as the peer's is. It is the second run, since the first catches up with the other columns."""
    words = {"ask": ["ask"], "rank": ["ask", "--rank", SLATE], "allocate": ["allocate"]}[work.verb]
    options = [word for name, value in body.items() for word in (f"--{name}", json.dumps(value))]
    if sum(map(len, options)) < 100_000:  # the system's limit on one argument
        return [command_seconds("-m", "armwise", *words, "--storage", path, *options) for _ in range(2)][1]
    return None


def ours(work, path):
    body = json.loads(json.dumps(work.ask, default=np.ndarray.tolist))
    found = {"live": warm_pace(work.one(work.experiment()))}
    if work.verb == "ask":
        found["batch"] = batched(work)
        found["simulated"] = simulated(work, found["batch"])
    found["stored"] = warm_pace(work.one(work.experiment(path)))
    return found | {"HTTP": served(work, path, body), "command": commanded(work, path, body)}


def cell(own, theirs):
    if own is None:
        return ""
    return f"{rounded(own) + ' s' if own > 0.095 else rounded(1e6 * own)} ({rounded(theirs / own)}×)"


def features(names, folder, doors):
    for number, name in enumerate(names):
        make, large = FEATURES[name]
        for n in (SMALL, large):
            work = make(n)
            settle()
            found, theirs = ours(work, folder / f"{number}-{n}.db"), peer_seconds(work.peer, n)
            cells = {way: cell(found.get(way), doors.get(way, theirs)) for way in WAYS}
            yield {"feature": name, "size": work.size, "peer": work.peer, **cells}


def cores():
    """Wall-clock time on one thread over that on two."""

    def seconds(goal, jobs):
        start = time.perf_counter()
        aw.simulate(aw.problems.bernoulli([0.5, 0.45, 0.43, 0.4]), goal=goal, runs=4000, seed=SEED, n_jobs=jobs)
        return time.perf_counter() - start

    for goal in (aw.Earn(1000), aw.Best(0.1)):
        one, two = np.transpose([[seconds(goal, jobs) for jobs in (1, 2)] for _ in range(4)][1:])
        yield {"goal": type(goal).__name__, "times faster": ratio(one, two)}


if __name__ == "__main__":
    wanted = sys.argv[1:] or ["cores", "jobs", *FEATURES]
    if unknown := set(wanted) - {"cores", "jobs", *FEATURES}:
        sys.exit(f"There is no {unknown.pop()!r}. Give cores, jobs, or any of: {'; '.join(FEATURES)}.")
    if "cores" in wanted:
        show("Simulating on two cores", cores())
    with tempfile.TemporaryDirectory() as scratch:
        if names := [name for name in wanted if name in FEATURES]:
            doors = door_seconds(scratch)
            show("The peers of the last three columns, µs", [{way: rounded(1e6 * doors[way]) for way in doors}])
            show("Microseconds, and times faster than the peer", features(names, Path(scratch), doors))
        if "jobs" in wanted:
            show("Whole jobs: seconds, and times faster than the baseline", whole_jobs.compared(Path(scratch)))
