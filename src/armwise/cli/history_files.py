"""Write an experiment's history as CSV, JSON Lines or Parquet. Without a path, text goes to standard output."""

import json
import os
import secrets
import sys
from collections import Counter
from collections.abc import Callable
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any

from armwise.results.cells import as_text_cell

if TYPE_CHECKING:
    import pandas as pd

_TIMES = ("asked", "told")


def _write_csv(frame: "pd.DataFrame", path: Path | None) -> None:
    frame = _with_cells(_with_text_times(frame), lambda value: as_text_cell(value if _scalar(value) else str(value)))
    frame.to_csv(path or sys.stdout, index=False, errors="backslashreplace", lineterminator="\r\n" if path else "\n")


def _write_json_lines(frame: "pd.DataFrame", path: Path | None) -> None:
    """pandas would round the numbers to 15 digits."""
    frame = _with_text_times(frame)
    names, encode = list(frame), json.JSONEncoder().encode
    columns = [frame[name].astype(object).where(frame[name].notna(), None).tolist() for name in names]
    with path.open("w", encoding="utf-8") if path else nullcontext(sys.stdout) as stream:
        stream.writelines(encode(dict(zip(names, row, strict=True))) + "\n" for row in zip(*columns, strict=True))


def _write_parquet(frame: "pd.DataFrame", path: Path | None) -> None:
    import duckdb

    frame, file = _with_cells(frame, _unicode).rename(columns=_unicode), Path(path or "").resolve()
    # DuckDB renames a column that differs from another only in case, so those are written under stand-ins.
    cases = Counter(str(name).lower() for name in frame)
    clashing = [name for name in map(str, frame) if cases[name.lower()] > 1]
    stand_ins = {name: secrets.token_hex(size := len(name.encode()))[:size] for name in clashing}
    try:
        with duckdb.connect() as connection:
            connection.from_df(frame.rename(columns=stand_ins)).write_parquet(str(file))
    except duckdb.IOException as error:
        raise OSError(str(error)) from error
    _restore_names(file, stand_ins)


def _restore_names(path: Path, stand_ins: dict[str, str]) -> None:
    """A Parquet file holds names only in its footer, and ends with that footer's length and four more bytes."""
    with path.open("r+b") as file:
        file.seek(-8, os.SEEK_END)
        start = file.seek(-8 - int.from_bytes(file.read(4), "little"), os.SEEK_END)
        footer = file.read()
        for name, stand_in in stand_ins.items():
            footer = footer.replace(stand_in.encode(), name.encode())
        file.seek(start)
        file.write(footer)


def _unicode(value: object) -> str:
    return str(value).encode(errors="backslashreplace").decode()


def with_items_in_order(frame: "pd.DataFrame") -> "pd.DataFrame":
    """A file has no mapping whose keys may be edges, so each item's value is given in the order of the arm."""
    if "items" not in frame:
        return frame
    return frame.assign(items=frame["items"].map(lambda told: tuple(told.values()), na_action="ignore"))


def _scalar(value: object) -> bool:
    return isinstance(value, str | int | float)


def _with_cells(frame: "pd.DataFrame", change: Callable[[Any], Any]) -> "pd.DataFrame":
    """Change the cells of every column that holds users' values, once for each distinct one."""
    texts = [name for name in frame if frame[name].dtype.kind == "O" and name not in _TIMES]
    cells = {name: {value: change(value) for value in frame[name].dropna().unique()} for name in texts}
    return frame.assign(**{str(name): frame[name].map(cells[name].get).astype(object) for name in texts})


def _with_text_times(frame: "pd.DataFrame") -> "pd.DataFrame":
    """NumPy writes times many times faster than pandas."""
    import numpy as np

    for name in _TIMES:
        times = frame[name].dt.tz_localize(None).to_numpy()
        text = np.datetime_as_string(times, unit="us", timezone="UTC").astype(object)
        text[np.isnat(times)] = None
        frame = frame.assign(**{name: text})
    return frame


WRITERS = {".csv": _write_csv, ".jsonl": _write_json_lines, ".parquet": _write_parquet}
