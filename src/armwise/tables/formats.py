"""For each format, the SQL that scans it. Text formats are scanned as text, so 007 stays 007."""

import codecs
import csv
import glob
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from duckdb import DuckDBPyConnection

from armwise.errors import ArmwiseError
from armwise.tables.delimited import LINES_EXAMINED, LONGEST_ROW, Layout, find_layout, tidy_rows
from armwise.tables.files import File
from armwise.tables.sql import literal

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Scan:
    sql: str
    header: list[str]
    notes: tuple[str, ...] = ()
    tidied: Callable[[], str] | None = None  # the scan of a tidy copy, for a file that DuckDB finds irregular
    separator: str = ""


def scan_frame(connection: DuckDBPyConnection, frame: "pd.DataFrame") -> Scan:
    if any(name is not None for name in frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)
    cells = frame.set_axis([f"c{index}" for index in range(frame.shape[1])], axis="columns")
    casts = {name: kind for name, column in cells.items() if (kind := _cast(column))}
    connection.register("frame", cells.astype(casts) if casts else cells)
    return Scan("frame", [str(name) for name in frame.columns])


def _cast(column: "pd.Series[Any]") -> str | None:
    """A type for a column that DuckDB cannot read, or would judge by a sample, and so round a rare 0.4 among 1s."""
    from pandas.api.types import infer_dtype, is_scalar

    if column.dtype != object:
        return "string" if re.match("period|interval|complex|Sparse", str(column.dtype)) else None
    if (kind := infer_dtype(column)) == "mixed-integer-float":
        return "Float64"
    return "string" if kind.startswith("mixed") and is_scalar(column.dropna().iloc[0]) else None


def scan_polars(frame: Any, scratch: Path) -> Scan:
    """Through Parquet, since DuckDB takes a Polars frame directly only with PyArrow."""
    from polars.exceptions import PolarsError

    copy = File("the data frame", scratch / "frame", scratch)
    try:
        frame.lazy().sink_parquet(copy.path, compression="lz4")
    except PolarsError as error:
        raise ArmwiseError(f"Cannot read {copy.label}: {error}. Select only the columns that are needed.") from None
    return Scan(f"read_parquet({_location(copy)})", frame.collect_schema().names())


def scan_file(connection: DuckDBPyConnection, file: File, is_list_header: Callable[[str], bool]) -> Scan:
    """Tell the format from the content, since a pipe has no name to go by."""
    if file.starts_with(b"PAR1"):
        sql = f"read_parquet({_location(file)})"
        return Scan(sql, connection.sql(f"FROM {sql}").columns)
    if file.is_workbook:
        from armwise.tables.workbooks import sheet_as_text

        file, notes = sheet_as_text(file)
        scan = _scan_delimited(file, find_layout(file, lambda _: False, ","))
        return replace(scan, notes=(*notes, *scan.notes), separator="")
    with file.text() as text:
        top = list(islice(text.lines, LINES_EXAMINED))
        start = "".join(line[:1000] for line in top)
        if text.encoding != "utf-8" or (start.lstrip()[:1] in ("[", "{") and file.starts_with(codecs.BOM_UTF8)):
            file = file.rewritten(chain(top, text.lines))  # DuckDB reads only UTF-8, and JSON only without a mark
    if "\0" in start:
        raise ArmwiseError(f"{file.label} holds NUL characters, as UTF-16 and binary files do. Save it as UTF-8 text.")
    if start.lstrip("[ \t\r\n").startswith("{"):
        return _scan_json(connection, file)
    if re.match(r'\s*\[\s*"', start):  # an array of strings: one column, with no name
        options = f"format = 'array', records = false, {_as_text(['text'])}"
        return Scan(f"read_json({_location(file)}, {_compression(file)}, {options})", [""])
    layout = find_layout(file, is_list_header)
    if layout.header[0].startswith('{"'):
        raise ArmwiseError(f"{file.label} has other text above its JSON. Remove the lines before the first record.")
    return _scan_delimited(file, layout)


def _scan_json(connection: DuckDBPyConnection, file: File) -> Scan:
    source = f"{_location(file)}, {_compression(file)}, format = 'auto'"
    keys = connection.sql(
        f"SELECT key FROM (SELECT DISTINCT json_keys(json) AS keys FROM read_json_objects({source})), "
        "unnest(keys) WITH ORDINALITY AS _(key, place) GROUP BY key ORDER BY min(place), key"
    )
    header = [key for (key,) in keys.fetchall()]
    return Scan(f"read_json({source}, records = true, {_as_text(header)})", header)


def _scan_delimited(file: File, layout: Layout) -> Scan:
    def scan_tidy_copy() -> str:
        copy = replace(file, path=file.scratch / "tidy")
        with copy.path.open("w", encoding="utf-8", newline="") as stream:
            stream.write("header\r\n")  # DuckDB learns the line end from the first one, even inside quotes
            csv.writer(stream, quoting=csv.QUOTE_ALL).writerows(tidy_rows(file, layout))
        return _read_csv(copy, ",", len(layout.header))

    # What DuckDB skips depends on quotes and byte-order marks, so it is left to skip only a plain first line.
    if layout.lines_through == 1 and not any(mark in layout.header[0] for mark in (layout.separator, '"')):
        scan = _read_csv(file, layout.separator, len(layout.header))
        return Scan(scan, layout.header, (), scan_tidy_copy, layout.separator)
    note = f"{file.label}: the header is on line {layout.lines_above + 1}; the lines above it were not read."
    return Scan(scan_tidy_copy(), layout.header, (note,) if layout.lines_above else (), None, layout.separator)


def _read_csv(file: File, separator: str, columns: int) -> str:
    # Out of strict mode, DuckDB drops a row's extra cells and lets an open quote swallow the rows after it.
    return (
        f"read_csv({_location(file)}, {_compression(file)}, auto_detect = false, strict_mode = true, header = false, "
        f"buffer_size = {4 * LONGEST_ROW}, skip = 1, delim = {literal(separator)}, quote = '\"', escape = '\"', "
        f"{_as_text([f'c{index}' for index in range(columns)])})"
    )


def _location(file: File) -> str:
    return f"{literal(glob.escape(str(file.path)))}, hive_partitioning = false"


def _compression(file: File) -> str:
    return f"compression = '{'gzip' if file.gzipped else 'uncompressed'}'"


def _as_text(names: list[str]) -> str:
    return "columns = {" + ", ".join(f"{literal(name)}: 'VARCHAR'" for name in names) + "}"
