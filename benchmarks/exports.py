"""Time and memory of `aw.analyze` on a long CSV file, beside pandas.

    python benchmarks/exports.py            # 10 million rows; needs 1 GB of disk
    python benchmarks/exports.py --huge     # 100 million rows in 2 GB of memory; needs 10 GB of disk

Each case is a fresh process, with its imports counted. The files are deleted afterwards. Linux only.
"""

import argparse
import os
import resource
import subprocess
import sys
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from report import show

CAP = 2_000_000_000
WRITE = """import duckdb, sys
duckdb.execute("SET enable_progress_bar = false")
duckdb.execute(f'''COPY (
    SELECT 'u' || (10000000000 + user * 7919 % 1000000007) AS user_id,
        if(hash(user, 1) % 2 = 0, 'control', 'treatment') AS variant,
        TIMESTAMP '2026-01-01' + to_seconds(i * 14 * 86400 // {rows}) AS "timestamp",
        (hash(i, 2) % 1000 < 50)::INT AS converted,
        converted * (hash(i, 3) % 20000) / 100 AS revenue
    FROM (SELECT i, i % {users} AS user FROM range({rows}) _(i))
) TO '{{sys.argv[1]}}' ''')
"""
ANALYZE = """import sys, armwise as aw
result = aw.analyze(sys.argv[1], arm="variant", {options})
assert result.samples == {users}, result.samples
"""
PANDAS = {
    "pandas.read_csv": "import sys, pandas; pandas.read_csv(sys.argv[1])",
    "pandas, grouping by user": """import sys, pandas as pd
rows = pd.read_csv(sys.argv[1], usecols=["user_id", "variant", "timestamp", "revenue"], dtype=dict(variant="category"))
rows["variant"], rows["timestamp"] = rows.variant.cat.codes, pd.to_datetime(rows.timestamp)
users = rows.groupby("user_id", sort=False).agg(
    arm=("variant", "min"), other=("variant", "max"), time=("timestamp", "min"), reward=("revenue", "mean")
)
users = users[users.arm == users.other]
users.groupby(["arm", users.time.dt.floor("h")]).reward.agg(["count", "mean", "var"])
""",
}
CASES = [
    'reward="converted"',
    'reward="revenue", time="timestamp"',
    'reward="revenue", time="timestamp", unit="user_id"',
]


def run(code: str, path: Path, cap: int | None = None) -> tuple[float, float, float]:
    """Wall seconds, processor seconds and peak resident megabytes. The `cap` is on all of its writable memory."""
    limit = None if cap is None else lambda: resource.setrlimit(resource.RLIMIT_DATA, (cap, cap))
    start = time.perf_counter()
    process = subprocess.Popen([sys.executable, "-c", code, path], preexec_fn=limit)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"This failed:\n{code}")
    return time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6


def measure(path: Path, rows: int, users: int, cases: list[str], runs: int, cap: int | None):
    run(WRITE.format(rows=20_000, users=20_000), path)
    for options in cases:  # fills the cache of compiled code, if any is needed
        run(ANALYZE.format(options=options, users=20_000), path)
    run(WRITE.format(rows=rows, users=users), path)
    codes = {} if cap else PANDAS
    for name, code in (codes | {options: ANALYZE.format(options=options, users=users) for options in cases}).items():
        wall, processor, peak = map(median, zip(*(run(code, path, cap) for _ in range(runs)), strict=True))
        yield {"case": f"`{name}`", "wall s": f"{wall:.1f}", "processor s": f"{processor:.1f}", "peak MB": round(peak)}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--huge", action="store_true")
    parser.add_argument("--runs", type=int, default=1)
    parser.add_argument("--visits", type=int, default=1, help="rows for each user; above 1, only unit= is run")
    given = parser.parse_args()
    rows = 100_000_000 if given.huge else 10_000_000
    cases = CASES[-1:] if given.visits > 1 or given.huge else CASES
    with TemporaryDirectory() as folder:
        found = measure(
            Path(folder, "export.csv"), rows, rows // given.visits, cases, given.runs, given.huge * CAP or None
        )
        show(f"{rows:,} rows, {given.visits} for each user", found)
