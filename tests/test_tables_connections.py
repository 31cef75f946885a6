"""One database serves table after table, and nothing of one reaches the next."""

import subprocess
import sys

import pandas as pd
import pytest

from armwise.tables import open_table

SETTINGS = "SELECT current_setting('memory_limit'), current_setting('threads'), current_setting('TimeZone')"


def test_a_table_leaves_nothing_behind_and_open_ones_do_not_meet():
    with open_table(pd.DataFrame({"x": [1]})) as first:
        usual = first.query(SETTINGS)
        first.limit_memory(64)
        with open_table(pd.DataFrame({"x": [2]})) as second:
            assert second.query(SETTINGS) == usual != first.query(SETTINGS)
            assert (first.query("FROM cells"), second.query("FROM cells")) == ([(1,)], [(2,)])
    with open_table(pd.DataFrame({"x": [3]})) as third:
        assert third.query(SETTINGS) == usual
        assert third.query("SELECT table_name FROM duckdb_tables()") == [("first_cells",)]


def test_tables_spill_one_after_another():
    for _ in range(2):
        with open_table(pd.DataFrame({"x": [1]})) as table:
            table.limit_memory(16)
            table.query("CREATE TEMP TABLE large AS SELECT hash(range) FROM range(3000000)")
            ((path,),) = table.query("SELECT min(path) FROM duckdb_temporary_files()")
            assert "armwise-" in path


@pytest.mark.skipif(sys.platform == "win32", reason="needs fork")
def test_short_jobs_load_no_solver_and_survive_a_fork(tmp_path):
    (tmp_path / "log.csv").write_text("arm,probability,reward\n" + "a,0.5,1\nb,0.5,0\na,0.5,0\nb,0.5,0\n" * 50)
    script = """import os, sys, armwise as aw
assert aw.backtest("log.csv", "a").estimate.value == 0.5
assert not {"scipy.special", "scipy.optimize", "scipy.sparse", "sklearn", "numba"} & set(sys.modules)
if child := os.fork():
    assert os.waitpid(child, 0)[1] == 0
assert aw.analyze("log.csv").answer == "a"
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True, timeout=60)
