"""What the benchmarks share: the seed, real data, timing, and Markdown tables with standard errors."""

import compileall
import functools
import gc
import math
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np

SEED = 0


def show(title: str, rows: Iterable[dict]) -> None:
    """Print a Markdown table, each row as soon as it is measured."""
    print(f"\n### {title}\n", flush=True)
    for number, row in enumerate(rows):
        if number == 0:
            print("| " + " | ".join(row) + " |\n" + "|---" * len(row) + "|")
        cells = (f"{cell:,}" if isinstance(cell, int) else str(cell) for cell in row.values())
        print("| " + " | ".join(cells) + " |", flush=True)


def standard_error(values) -> float:
    return float(np.std(values, ddof=1) / math.sqrt(len(values)))


def mean(values, digits: int = 0) -> str:
    return f"{np.mean(values):,.{digits}f} ± {standard_error(values):,.{digits}f}"


def share(flags) -> str:
    """How often something happened. Never and always are given as counts, since their standard error would be 0."""
    count = int(np.sum(flags))
    if count in (0, len(flags)):
        return f"{count:,} of {len(flags):,}"
    return f"{count / len(flags):.2%} ± {standard_error(flags):.2%}"


def ratio(above, below, digits: int = 2) -> str:
    """The ratio of two means, from paired runs."""
    value = np.mean(above) / np.mean(below)
    error = standard_error(np.asarray(above) - value * np.asarray(below)) / np.mean(below)
    return f"{value:,.{digits}f} ± {error:,.{digits}f}"


def outcome(runs) -> dict:
    """The columns for one policy's runs on a question. An undecided run counts with the samples that it took."""
    return {
        "runs": len(runs.samples),
        "samples": mean(runs.samples),
        "undecided": share(~runs.decided),
        "wrong": share(runs.wrong),
    }


def rounded(value: float) -> str:
    """Two significant digits, with no exponent."""
    return f"{float(f'{value:.2g}'):,.10g}"


def settle() -> None:
    """Set aside the objects that exist, or one case in a few would pay for a walk through all of Numba's."""
    gc.collect()
    gc.freeze()


def pace(step: Callable[[], int | None], clock: Callable[[], float] = time.process_time) -> float:
    """Seconds for each of the things that `step` says it did, or for a call. Call it once first, if it may compile.

    It is the median of five short spells, or of fewer if a step is slow. The best of them would miss work that is done
    only now and then.
    """
    paces, first = [], clock()
    while len(paces) < 5 and (start := clock()) - first < 1:
        done = calls = 0
        while not done or clock() - start < 0.04:
            for _ in range(group := 1 + calls // 8):  # reading the clock costs as much as a quick step
                done += step() or 1
            calls += group
        paces.append((clock() - start) / done)
    return float(np.median(paces))


@functools.cache
def _write_bytecode() -> None:
    """As pip does when it installs, and has done for the peers."""
    import armwise

    compileall.compile_dir(Path(armwise.__file__).parent, quiet=1)


def command_seconds(*words: object) -> float:
    """Processor time of one run of Python with these arguments. Not on Windows."""
    from resource import RUSAGE_CHILDREN, getrusage

    _write_bytecode()
    before = getrusage(RUSAGE_CHILDREN)
    if (run := subprocess.run([sys.executable, *map(str, words)], capture_output=True, text=True)).returncode:
        raise SystemExit(f"This failed: python {' '.join(map(str, words)):.300}\n{run.stderr}")
    after = getrusage(RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def data_file(name: str) -> Path | None:
    """A file under the folder that ARMWISE_DATA names, or None after saying why not."""
    folder = os.environ.get("ARMWISE_DATA")
    if folder and (path := Path(folder, name)).is_file():
        return path
    reason = f"{folder} has no {name}" if folder else f"set ARMWISE_DATA to a folder that holds {name}"
    print(f"Skipped: {reason}. See docs/benchmarks.md.")
    return None
