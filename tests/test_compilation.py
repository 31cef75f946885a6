"""Compiled code: the same answers as plain Python, compiled once, and loaded late."""

import math
import os
import pickle
import subprocess
import sys
import time

import numba
import numpy as np
import pandas as pd
import pytest

import armwise as aw
from armwise.experiment.opening import briefly
from armwise.numerics import compilation, patience
from armwise.numerics.parts import kernel
from armwise.numerics.state import scalars

COUNT_COMPILES = """
from numba.core.event import install_recorder
with install_recorder("numba:compile") as compiles:
    {}
print(len(compiles.buffer))
"""
ONE_KERNEL = """import armwise as aw, numpy as np; from armwise.models.intervals import intervals
    from armwise.numerics.patience import hurry; hurry()
    assert intervals(aw.Bernoulli().belief(2, False), np.arange(2), 0.1).tolist() == [[0, 1], [0, 1]]"""


def python(code, **environment):
    variables = os.environ | {"NUMBA_DISABLE_JIT": "0"} | {name: str(value) for name, value in environment.items()}
    done = subprocess.run([sys.executable, "-c", code], env=variables, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def live(policy, model):
    experiment, rng = aw.Experiment(range(3), model=model, policy=policy, seed=0), np.random.default_rng(0)
    for step in range(60):
        batch = experiment.ask_many(20)  # the ledger grows on the way
        experiment.cancel(batch[0].id)
        experiment.tell_many(batch.ids[:0:-1], rng.random(19) < 0.4 + 0.04 * batch.arms[:0:-1])
        if step == 5 and policy == "betting":
            split = experiment.allocate()
            experiment.tell_totals(split.id, {arm: (round(90 * share), 5) for arm, share in split.weights.items()})
    return experiment.result()


@pytest.mark.parametrize(("policy", "model"), [("betting", aw.Bernoulli()), ("rounds", aw.Bounded())], ids=str)
def test_a_compiled_experiment_equals_plain_python(monkeypatch, policy, model):
    fast = live(policy, model)
    table = fast.table()
    monkeypatch.setattr(numba.config, "DISABLE_JIT", True)
    slow = live(policy, model)
    pd.testing.assert_frame_equal(fast.history(), slow.history())
    pd.testing.assert_frame_equal(table, slow.table())
    assert (fast.guarantee, fast.notes) == (slow.guarantee, slow.notes)


@pytest.mark.parametrize("seconds", [0.001, 0.01, 0.04])
def test_turning_to_machine_code_midway_changes_nothing(monkeypatch, seconds):
    eager = live("betting", aw.Bernoulli())
    monkeypatch.setattr(patience, "_seconds", seconds)
    with briefly():
        late = live("betting", aw.Bernoulli())
    assert not patience.patient()
    pd.testing.assert_frame_equal(eager.history(), late.history())
    pd.testing.assert_frame_equal(eager.table(), late.table())


def test_one_long_call_turns_to_machine_code_on_the_way(monkeypatch):
    eager = aw.Experiment(range(3), model=aw.Bernoulli(), seed=0).ask_many(1000)
    monkeypatch.setattr(patience, "_seconds", 0.005)
    with briefly():
        late = aw.Experiment(range(3), model=aw.Bernoulli(), seed=0).ask_many(1000)
    assert late.arms.tolist() == eager.arms.tolist()
    assert not patience.patient()


def overflowing(counts, rng):
    counts[0] += rng.random()
    return math.exp(1000 * counts[1])


def test_a_sum_that_python_refuses_is_undone_and_left_to_machine_code(monkeypatch):
    monkeypatch.setattr(patience, "_seconds", 9.0)
    counts = np.array([0.0, 1.0])
    assert compilation.call(overflowing, counts, np.random.default_rng(0)) == math.inf
    assert counts[0] == np.random.default_rng(0).random()


@kernel
def count(counts):
    counts[0] += 1


def counting(counts, steps):
    for _ in range(steps):
        count(counts)
    return counts[0]


def test_a_plain_call_that_outlasts_patience_is_undone_and_left_to_machine_code(monkeypatch):
    compilation.call(counting, np.zeros(1), 1)
    monkeypatch.setattr(patience, "_seconds", 0.01)
    start, tracer = time.thread_time(), sys.gettrace()
    assert compilation.call(counting, np.zeros(1), 20_000_000) == 20_000_000
    assert time.thread_time() - start < 1  # as plain Python it takes over 5 s
    assert sys.gettrace() is tracer


def test_a_plain_call_returns_what_machine_code_would(monkeypatch):
    monkeypatch.setattr(patience, "_seconds", 9.0)
    assert type(compilation.call(counting, np.zeros(1), 1)) is float


def test_a_complex_root_is_left_to_machine_code(monkeypatch):
    monkeypatch.setattr(patience, "_seconds", 9.0)
    assert compilation.call(lambda x: x**0.5 > 0, -1.0) is False


def test_ctrl_c_leaves_no_plain_call_half_done(monkeypatch):
    def interrupted(counts, rng):
        counts[0] = rng.random()
        raise KeyboardInterrupt

    monkeypatch.setattr(patience, "_seconds", 9.0)
    counts, rng = np.zeros(1), np.random.default_rng(0)
    with pytest.raises(KeyboardInterrupt):
        compilation.call(interrupted, counts, rng)
    assert (counts[0], rng.random()) == (0, np.random.default_rng(0).random())


def test_an_import_in_a_plain_call_costs_no_patience(monkeypatch):
    def importing(counts):
        patience.uncounted(counting, counts, 200_000)
        count(counts)

    monkeypatch.setattr(patience, "_seconds", 0.01)
    compilation.call(importing, np.zeros(1))
    assert patience.patient()


def test_a_record_has_its_fields_as_attributes():
    class Lap:
        laps: int

    record = scalars(Lap, laps=2)
    record.laps += 1
    assert pickle.loads(pickle.dumps(record)).laps == record["laps"] == 3
    assert not hasattr(record, "lapse")


def test_a_command_that_only_reads_spares_the_next_its_replay(plain, storage, sql):
    with aw.Experiment(["a", "b"], model=aw.Bernoulli(), storage=storage) as experiment:
        experiment.tell_many(experiment.ask_many(100).ids, [0, 1] * 50)
    assert sql("SELECT count(*) FROM armwise_snapshots") == [(0,)]
    with briefly():
        aw.Experiment.open(storage).close()
    assert sql("SELECT count(*) FROM armwise_snapshots") == [(1,)]


def test_short_jobs_never_load_numba(tmp_path):
    code = """
import sys, armwise as aw
from armwise.cli import app
assert aw.find([0, 1], float, budget=200).table().state.tolist() == ["winner", "ruled out"]
for command in ("create a b --goal earn", "ask", "tell 0 1", "report"):
    app(command.split(), standalone_mode=False)
print("numba" in sys.modules)
aw.Experiment(range(3), model=aw.Bernoulli())
print("numba" in sys.modules)
"""
    assert python(code, ARMWISE_STORAGE=tmp_path / "runs.db").split()[-2:] == ["False", "True"]


@pytest.mark.parametrize(
    ("problem", "settings"),
    [
        (aw.problems.bernoulli(arms=3, drift=aw.problems.Drift([0, 0.1], 99)), {"batch": 3, "delay": (1, 7)}),
        (aw.problems.gaussian(arms=3), {"policies": "top-two", "model": aw.Gaussian()}),
    ],
)
def test_a_compiled_simulation_equals_plain_python(monkeypatch, problem, settings):
    (fast,) = aw.simulate(problem, runs=6, budget=500, seed=0, **settings).values()
    monkeypatch.setattr(numba.config, "DISABLE_JIT", True)
    (slow,) = aw.simulate(problem, runs=6, budget=500, seed=0, **settings).values()
    assert (fast.samples.tolist(), fast.answer.tolist()) == (slow.samples.tolist(), slow.answer.tolist())
    assert fast.decided.any()


def test_a_second_process_compiles_nothing():
    code = COUNT_COMPILES.format(
        "import armwise as aw; e = aw.Experiment([1, 2]); e.tell(e.ask().id, 1); repr(e.result()); "
        "aw.simulate(aw.problems.bernoulli([0, 1]), runs=2)"
    )
    python(code)
    assert python(code) == "0"


def test_a_cache_that_cannot_be_written_costs_only_time(tmp_path):
    (tmp_path / "file").touch()  # no folder can be made under a file, even by root
    (tmp_path / "folder").mkdir(mode=0o555)
    for cache in ("file", "folder"):
        assert int(python(COUNT_COMPILES.format(ONE_KERNEL), ARMWISE_CACHE_DIR=tmp_path / cache)) > 0


def test_importing_loads_neither_numba_nor_pandas():
    assert python("import sys, armwise; print({'numba', 'pandas'} & sys.modules.keys())") == "set()"


def test_a_cache_that_is_read_only_is_still_read(tmp_path):
    code = "import os; os.access = lambda *_: False; " + ONE_KERNEL  # permissions do not bind root
    python(COUNT_COMPILES.format(ONE_KERNEL), ARMWISE_CACHE_DIR=tmp_path)
    assert python(COUNT_COMPILES.format(code), ARMWISE_CACHE_DIR=tmp_path) == "0"


def test_after_a_warmup_a_stored_experiment_compiles_nothing(tmp_path):
    experiment = aw.Experiment(["a", "b"], storage=tmp_path / "runs.db")
    python("from armwise.cli import main; main(['warmup'])", ARMWISE_STORAGE=tmp_path / "runs.db")
    assert len(experiment.history()) == 0
    code = (
        f"import armwise as aw; e = aw.Experiment.open({str(tmp_path / 'runs.db')!r}); e.tell(e.ask().id, 1); "
        "e.tell_totals(e.allocate().id, {'a': (9, 1), 'b': (9, 2)}); e.result().to_html(); e.history()"
    )
    assert python(COUNT_COMPILES.format(code)) == "0"
