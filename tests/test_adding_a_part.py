"""A new question and a new policy each take one file and one line, as docs/architecture.md says.

They are added to a copy of the package, which this file then uses as a script.
"""

import contextlib
import io
import json
import math
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import armwise as aw
from armwise.cli import main

SCORES = {"a": 0, "b": 1, "c": 1, "d": 0}
ADDED = [
    ("heats.py", "goals", "__init__.pyi", "from .goals.heats import Heats as Heats"),
    ("backwards.py", "policies", "policies/__init__.pyi", "from .backwards import Backwards as Backwards"),
]


def test_one_file_and_one_line_reach_every_door(tmp_path):
    package = shutil.copytree(Path(aw.__file__).parent, tmp_path / "armwise")
    for file, folder, stub, line in ADDED:
        shutil.copy(Path(__file__).parent / "fixtures/parts" / file, package / folder)
        (package / stub).write_text(f"{(package / stub).read_text()}{line}\n")
    settings = os.environ | {"PYTHONPATH": str(tmp_path), "NUMBA_DISABLE_JIT": "1"}
    done = subprocess.run([sys.executable, __file__], cwd=tmp_path, env=settings, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def command(line):
    with contextlib.redirect_stdout(out := io.StringIO()), pytest.raises(SystemExit, match="0"):
        main([*line.split(), "--json"])
    return json.loads(out.getvalue())


def live_and_stored(settings):
    live = aw.Experiment(list(SCORES), **settings)
    stored = aw.Experiment(list(SCORES), **settings, storage="runs.db", name=settings["policy"])
    while not live.done:
        if live.result().samples == 6:
            stored = aw.Experiment.open("runs.db", settings["policy"])  # which is told of neither part
        ours, theirs = live.ask(), stored.ask()
        assert ours.arm == theirs.arm
        live.tell(ours.id, SCORES[ours.arm])
        stored.tell(theirs.id, SCORES[ours.arm])
    assert "the heats go to 'b' and 'c'" in str(stored.result())
    return live.history().arm.tolist()


def in_python(policy):
    settings = {"goal": aw.Heats(2), "model": aw.Bernoulli(), "seed": 0}
    asked = live_and_stored(settings | {"policy": policy})
    assert (asked[:8] == list("dcbadcba")) == (policy == "backwards")

    found = aw.find(list(SCORES), SCORES.get, **settings, policy=policy, budget=500)
    assert (found.decided, found.answer, found.samples) == (True, ["b", "c"], len(asked))

    (runs,) = aw.simulate(aw.problems.bernoulli([0.1, 0.9, 0.9, 0.1]), **settings, policies=policy, runs=2).values()
    assert (runs.decided & runs.correct).all()
    assert runs.answer.tolist() == [[False, True, True, False]] * 2

    # A heat of two Gaussian arms has T* = 8σ²/gap², and the heats add.
    plan = aw.plan([0, 4, 2, 0], goal=aw.Heats(2), model=aw.Gaussian(1), policy=policy, seconds=0.2)
    assert plan.characteristic_time == pytest.approx(8 / 16 + 8 / 4, rel=1e-4)
    assert plan.lower_bound < plan.samples.median < math.inf


def on_the_command_line():
    both = "--goal heats:2 --policy backwards"
    (row,) = command(f"simulate bernoulli --means 0,1,1,0 --runs 1 {both}")["summary"]
    assert (row["policy"], row["undecided"], row["wrong"]) == ("backwards", 0, 0)
    plan = command(f"plan 0 4 2 0 --model gaussian --noise-sd 1 --seconds 0.05 {both}")
    assert plan["weights"] == pytest.approx([0.1, 0.1, 0.4, 0.4], abs=1e-2)
    Path("scores.csv").write_text("arm,score\n" + "".join(f"{arm},{score}\n" for arm, score in SCORES.items()) * 50)
    assert aw.analyze("scores.csv", arm="arm", reward="score", goal=aw.Heats(2)).answer == ["b", "c"]
    command(f"create a b c d --storage runs.db {both}")
    assert command("ask --storage runs.db")["arm"] == "d"


if __name__ == "__main__":
    in_python("auto")
    in_python("backwards")
    on_the_command_line()
