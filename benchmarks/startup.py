"""Start-up time: `armwise --help` beside a bare `import typer`, and a search before and after compiling.

Run `python benchmarks/startup.py`. It exits with status 1 if a target is missed.
"""

import argparse
import math
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

MOST_HELP_RATIO = 3
# The command line, with a count of Numba's compilations as the last line of its output.
COUNTING_MAIN = """
from numba.core import event
from armwise.cli import main
with event.install_recorder("numba:compile") as recorder:
    try:
        main()
    finally:
        print(sum(entry.is_start for _, entry in recorder.buffer))
"""


def timed(arguments: list[str], **environment: str) -> tuple[float, str]:
    """Run Python with these arguments, and return its wall-clock seconds and its output."""
    start = time.perf_counter()
    run = subprocess.run(
        [sys.executable, *arguments], env=os.environ | environment, stdout=subprocess.PIPE, text=True, check=True
    )
    return time.perf_counter() - start, run.stdout


def with_error(values: list[float]) -> str:
    return f"{statistics.mean(values):.3f} ± {statistics.stdev(values) / math.sqrt(len(values)):.3f}"


def measure_help(runs: int) -> bool:
    """Alternate the two commands, so that a change in the machine's load falls on both."""
    pairs = [(timed(["-c", "import typer"])[0], timed(["-m", "armwise", "--help"])[0]) for _ in range(runs + 1)][1:]
    ratios = [ours / bare for bare, ours in pairs]
    print(f"import typer     {with_error([bare for bare, _ in pairs])} s")
    print(f"armwise --help   {with_error([ours for _, ours in pairs])} s")
    print(f"ratio            {with_error(ratios)} (target: at most {MOST_HELP_RATIO})")
    return statistics.mean(ratios) <= MOST_HELP_RATIO


def measure_cache(runs: int, folder: Path) -> bool:
    """Replay a small table twice, starting each time from an empty compile cache."""
    generator = random.Random(0)
    rows = [",".join(str(int(generator.random() < rate)) for rate in (0.8, 0.5, 0.3)) for _ in range(500)]
    table = folder / "scores.csv"
    table.write_text("\n".join(["a,b,c", *rows]))
    arguments = ["-c", COUNTING_MAIN, "find", "--replay", str(table), "--seed", "0"]
    pairs = [
        [timed(arguments, ARMWISE_CACHE_DIR=str(folder / f"cache{run}"), NUMBA_DISABLE_JIT="0") for _ in range(2)]
        for run in range(runs)
    ]
    compiled = {}
    for name, results in zip(("first", "second"), zip(*pairs, strict=True), strict=True):
        compiled[name] = max(int(output.split()[-1]) for _, output in results)
        print(f"{name + ' find':17}{with_error([seconds for seconds, _ in results])} s, {compiled[name]} compilations")
    return compiled["first"] > 0 and compiled["second"] == 0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--help-runs", type=int, default=30)
    parser.add_argument("--find-runs", type=int, default=3)
    options = parser.parse_args()
    print("Mean ± standard error")
    with tempfile.TemporaryDirectory() as folder:
        met = [measure_help(options.help_runs), measure_cache(options.find_runs, Path(folder))]
    sys.exit(0 if all(met) else 1)


if __name__ == "__main__":
    main()
