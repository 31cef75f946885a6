"""A file of evaluations, written as each one ends, so that no crash can lose a score that was paid for."""

import csv
import json
import math
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Literal, TextIO

from armwise.errors import ArmwiseError
from armwise.results.cells import as_text_cell

FIELDS = ("arm", "example", "score", "cost", "error")

Value = float | tuple[float, float]  # a score, with or without its cost
Score = Callable[..., Value]


class Journal:
    """Appends a row to `stream` for every call of `score`, from any thread."""

    def __init__(self, score: Score, stream: TextIO, *, as_csv: bool, fields: tuple[str, ...]) -> None:
        self._fields = fields
        self.rows = 0
        self.begun = stream.tell() > 0  # by an earlier run
        self.fault: OSError | None = None
        self.lock = threading.Lock()
        self._score = score
        self._stream = stream
        self._as_csv = as_csv

    def __call__(self, arm: str, example: str | None = None) -> Value:
        if self.fault is not None:  # pay for nothing that cannot be kept
            raise KeyboardInterrupt
        try:
            value = self._score(arm) if example is None else self._score(arm, example)
        except Exception as error:
            self._write(arm, example, None, None, str(error))
            raise
        score, cost = value if isinstance(value, tuple) else (value, None)
        self._write(arm, example, score, cost, None)
        return value

    def _write(self, *row: str | float | None) -> None:
        with self.lock:
            if self._stream.closed:
                return
            try:
                if self._as_csv:
                    header = [] if self.rows or self.begun else [self._fields]
                    csv.writer(self._stream).writerows([*header, map(as_text_cell, row)])
                else:
                    print(json.dumps(dict(zip(self._fields, map(_as_json_value, row), strict=True))), file=self._stream)
                self._stream.flush()
                self.rows += 1
            except OSError as error:
                self.fault = error


@contextmanager
def saving(score: Score, path: Path | None, second: str = "example", *, resuming: bool = False) -> Iterator[Score]:
    """Yield `score`, recording its calls in `path` if there is one. A file left empty is removed.

    The file must be new unless the search is `resuming`, which adds to the one that it began.
    """
    if path is None:
        yield score
        return
    suffix = path.suffix.lower()
    if suffix not in (".csv", ".jsonl"):
        raise ArmwiseError(f"--save {path} names no known format. End it with .csv or .jsonl.")
    fields, as_csv = (FIELDS[0], second, *FIELDS[2:]), suffix == ".csv"
    try:
        encoding = "utf-8-sig" if as_csv else "utf-8"  # Excel needs the byte-order mark to read UTF-8
        mode: Literal["a", "x"] = "a" if resuming and _is_journal(path, fields, as_csv) else "x"
        stream = path.open(mode, encoding=encoding, errors="backslashreplace", newline="")
    except OSError as error:
        foreign = ", and is not as --save left it" * (resuming and isinstance(error, FileExistsError))
        raise ArmwiseError(f"Cannot create --save {path}: {error.strerror}{foreign}. Choose another name.") from None
    journal = Journal(score, stream, as_csv=as_csv, fields=fields)
    try:
        yield journal
    finally:
        with journal.lock, suppress(OSError):  # a failed write is already the journal's fault
            stream.close()
        if not (journal.rows or journal.begun):
            path.unlink(missing_ok=True)
        if journal.fault is not None:
            raise ArmwiseError(
                f"Writing {path} failed after {journal.rows:,} rows ({journal.fault.strerror}), so the search ended. "
                "Make room, or save elsewhere."
            )


def _is_journal(path: Path, fields: tuple[str, ...], as_csv: bool) -> bool:
    """Whether the file has these fields and a whole last row, or is empty, as after an early crash."""
    if not path.is_file():
        return False
    if not (text := path.read_text("utf-8-sig", "replace")):
        return not path.stat().st_size  # a lone byte-order mark would get no header
    first = text.partition("\n")[0]
    with suppress(ValueError, TypeError):
        return text.endswith("\n") and tuple(first.split(",") if as_csv else json.loads(first)) == fields
    return False


def _as_json_value(value: str | float | None) -> str | float | None:
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value
