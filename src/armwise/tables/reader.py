"""The one reader of users' tables.

A table is a DuckDB view named `cells`, which streams from its source and holds nothing in memory:

    with open_table("export.csv") as table:
        arm = table.text(table.column("variant"))
        (reward,) = table.numbers([table.column("converted")])
        means = table.query(f"SELECT {arm}, avg({reward}) FROM cells GROUP BY ALL")

A column is known by its position, so users' names never enter a query.
"""

import os
import re
import unicodedata
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, TypeAlias

import duckdb

from armwise.errors import ArmwiseError
from armwise.tables import number_forms, sql, time_forms
from armwise.tables.cells import DATED, NUMERIC, ROWS_SAMPLED, Cells, listing
from armwise.tables.connections import connect
from armwise.tables.files import FileName, open_file
from armwise.tables.formats import scan_file, scan_frame, scan_polars
from armwise.tables.sql import Reading

if TYPE_CHECKING:
    import pandas as pd

__all__ = ["ROWS_SAMPLED", "Source", "Table", "listing", "open_table"]

Source: TypeAlias = "FileName | pd.DataFrame"


class Table(Cells):
    """An open table. `header` holds the column names, and `notes` what the user should be told about the reading."""

    def matching(self, names: Collection[str]) -> list[int]:
        """The columns called any of `names`, whatever their case, spaces, hyphens and underscores."""
        wanted = set(map(_plain, names))
        return [column for column, name in enumerate(self.header) if _plain(name) in wanted]

    def column(self, name: str) -> int:
        """The one column called `name`. An exact spelling wins over a loose one."""
        if not isinstance(name, str):
            raise ArmwiseError(f"Name one column as text, not {name!r:.80}. The columns are {listing(self.header)}.")
        found = [column for column, other in enumerate(self.header) if other == name] or self.matching([name])
        if len(found) > 1:
            raise ArmwiseError(f"{self.label} has {len(found)} columns called {name!r}. Rename all but one.")
        if not found:
            raise ArmwiseError(f"{self.label} has no column {name!r}. Its columns are {listing(self.header)}.")
        return found[0]

    def text(self, column: int, *, required: bool = True) -> str:
        """SQL for the column as trimmed text. An empty cell is refused, or NULL if not `required`."""
        self.used.add(column)
        filled = sql.filled(f"c{column}")
        empty = (
            self.refusal(column, f"NOT {filled}", "needs a value. Fill it or remove the row.") if required else "NULL"
        )
        return f"CASE WHEN {filled} THEN {sql.text(f'c{column}')} ELSE {empty} END"

    def name(self, column: int, *, required: bool = True) -> str:
        """The same for a name, whose accents may each be saved as one character or as two."""
        return f"nfc_normalize({self.text(column, required=required)})"

    def numbers(self, columns: Sequence[int], *, advice: str = "", whole: bool = False) -> list[str]:
        """SQL for each column as a DOUBLE: 1 and 0 for yes and no, NULL if missing. Anything else is refused.

        The columns share one decimal mark. If they must be `whole`, as counts must, 1,250 is over a thousand.
        """
        texts = [column for column, kind in enumerate(self._types) if not NUMERIC.fullmatch(kind)]
        own = sorted(set(columns).intersection(texts))
        others = sorted(set(texts).difference(own))

        def decide(rows: str) -> Reading:
            return number_forms.read_numbers(self.query, rows, own, others, whole=whole, comma=self._semicolons)

        macros = dict.fromkeys(own, self._macro(decide)) if own else {}
        if typed := set(columns).difference(own):
            macros |= dict.fromkeys(typed, self._macro(lambda _: number_forms.PLAIN))
        return [self._read(column, macros[column], advice) for column in columns]

    def required(self, column: int, value: str, complaint: str) -> str:
        """The SQL `value` of a column, with a cell refused if it is NULL."""
        return f"coalesce({value}, {self.refusal(column, f'({value}) IS NULL', complaint)})"

    def times(self, column: int, *, ordering: bool = False) -> str:
        """SQL for the column in seconds since 1970. If it serves only for `ordering`, numbers stay as they are."""
        if DATED.fullmatch(self._types[column]):
            return self._read(column, self._macro(lambda _: time_forms.TYPED))
        macro = self._macro(lambda rows: time_forms.read_times(self.query, rows, column, ordering=ordering))
        return self._read(column, macro)

    def coded(self, text: str, column: int, most: int = 100_000) -> str:
        """The SQL `text` of a column as an ENUM, if it has at `most` so many values. That can spill from a sum."""

        def decide(rows: str) -> Reading:
            names = self.query(f"SELECT DISTINCT {text} FROM {rows} LIMIT {most + 1}")
            kind = f"ENUM ({sql.literals(sorted(name for (name,) in names))})"
            fits = len(names) <= most and "\0" not in kind
            return Reading(f"coalesce(try_cast(cell AS {kind}), otherwise)" if fits else "cell", "")

        macro = self._macro(decide)
        return f"{macro.name}({text}, {self.refusal(column, 'true', 'changed while it was read.', macro)})"


@contextmanager
def open_table(source: Source, *, list_headers: Collection[str] = ()) -> Iterator[Table]:
    """Open a pandas or Polars frame, or a file of delimited text, JSON, Parquet or Excel ("-" for standard input).

    Text whose first line is just one of `list_headers` has one column.
    """
    with ExitStack() as stack:
        spill = stack.enter_context(TemporaryDirectory(prefix="armwise-"))
        connection = stack.enter_context(connect(spill))
        label = "the data frame"
        try:
            if isinstance(source, str | os.PathLike):
                file = stack.enter_context(open_file(source))
                label = file.label
                scan = scan_file(connection, file, lambda name: _plain(name) in map(_plain, list_headers))
            elif hasattr(source, "set_axis") and source.ndim == 2:
                scan = scan_frame(connection, source)
            elif hasattr(source, "collect_schema"):
                scan = scan_polars(source, Path(spill))
            else:
                raise ArmwiseError(f"A table must be a path or a data frame, not a {type(source).__name__}.")
            yield Table(connection, label, scan)
        except duckdb.Error as error:
            raise ArmwiseError(f"Cannot read {label}: {str(error).splitlines()[0]}") from error


def _plain(name: str) -> str:
    return re.sub(r"[\s_-]", "", unicodedata.normalize("NFKC", name).casefold())
