"""What the benchmarks share: the seed, real data, and Markdown tables with standard errors."""

import math
import os
from collections.abc import Iterable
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


def data_file(name: str) -> Path | None:
    """A file under the folder that ARMWISE_DATA names, or None after saying why not."""
    folder = os.environ.get("ARMWISE_DATA")
    if folder and (path := Path(folder, name)).is_file():
        return path
    reason = f"{folder} has no {name}" if folder else f"set ARMWISE_DATA to a folder that holds {name}"
    print(f"Skipped: {reason}. See docs/benchmarks.md.")
    return None
