"""The first run of each command after installing, and the second. Run: python benchmarks/startup.py [command ...]"""

import contextlib
import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from report import SEED, command_seconds, ratio, show

ARMWISE = "-m", "armwise"
SERVE = """from fastapi.testclient import TestClient; from armwise.server.app import create_app
client = TestClient(create_app("earn.db"), base_url="http://localhost")
client.post("/experiments/default/ask", json={}).raise_for_status()"""
# Each has an empty cache of its own. {n} is the number of the run, from 0.
COMMANDS = {
    "find --replay": "find --replay scores.csv --seed {n}",
    "analyze": "analyze export.csv --arm variant --reward converted",
    "backtest": "backtest log.csv --policy uniform",
    "backtest, a learner": "backtest log.csv --policy thompson",
    "plan": "plan 0.5 0.45 0.43 0.4 --model bernoulli",
    "simulate": "simulate bernoulli --arms 10 --horizon 1000 --runs 100",
    "create": "create a b c --name new{n} --storage best.db",
    "ask": "ask --storage best.db",
    "ask, to earn": "ask --storage earn.db",
    "tell": "tell {n} 1 --storage best.db",
    "cancel": "cancel 1{n} --storage best.db",
    "allocate": "allocate --storage best.db",
    "totals": "totals {n} a=100,10 b=100,12 c=100,9 --storage splits.db",
    "report": "report --storage best.db report{n}.html",
    "export": "export --storage best.db log{n}.csv",
    "list": "list --storage best.db",
    "warmup": "warmup --storage best.db",
    "serve, to its first answer": ("-c", SERVE),
    "Python: an `Experiment` and a round": (
        "-c",
        "import armwise; e = armwise.Experiment([1, 2]); e.tell(e.ask().id, 1)",
    ),
}


def run(line):
    subprocess.run([sys.executable, *ARMWISE, *line.split()], check=True, capture_output=True)


def write_inputs():
    rng = np.random.default_rng(SEED)
    scores = rng.random((500, 3)) < [0.8, 0.5, 0.3]
    np.savetxt("scores.csv", scores, "%d", ",", header="a,b,c", comments="")
    arms, clicks = rng.choice(["a", "b"], 1000), (rng.random(1000) < 0.1).astype(int)
    np.savetxt("export.csv", np.c_[arms, clicks], "%s", ",", header="variant,converted", comments="")
    np.savetxt("log.csv", np.c_[arms, clicks, [0.5] * 1000], "%s", ",", header="arm,reward,probability", comments="")
    for name, goal in (("best", "best"), ("splits", "best"), ("earn", "earn")):
        run(f"create a b c --goal {goal} --model bernoulli --storage {name}.db")
    run("ask -n 20 --storage best.db")
    run("ask --storage earn.db")
    run("allocate --storage splits.db")
    run("allocate --storage splits.db")


def cold_and_warm(names):
    for number, name in enumerate(names):
        os.environ["ARMWISE_CACHE_DIR"], line = str(cache := Path(f"cache{number}").resolve()), COMMANDS[name]
        first, second = (
            command_seconds(*((*ARMWISE, *shlex.split(line.format(n=n))) if isinstance(line, str) else line))
            for n in range(2)
        )
        yield {"command": name, "first": f"{first:.1f}", "second": f"{second:.1f}", "compiles": "yes" * cache.exists()}


def help_beside_typer():
    """The two alternate, so that a change in the machine's load falls on both."""
    pairs = [(command_seconds(*ARMWISE, "--help"), command_seconds("-c", "import typer")) for _ in range(20)]
    ours, bare = np.transpose(pairs)
    yield {"armwise --help": f"{ours.mean():.3f}", "import typer": f"{bare.mean():.3f}", "ratio": ratio(ours, bare)}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        write_inputs()
        show("Processor seconds", cold_and_warm(sys.argv[1:] or COMMANDS))
        show("Help, in processor seconds", help_beside_typer())
