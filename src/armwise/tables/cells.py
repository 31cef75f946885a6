"""Running queries on a table, and placing the cell that stops one.

How a column writes its numbers or times is decided from its first rows. If a later cell does not fit, it is decided
again from the whole column, and the query is run again. The SQL that callers hold names a macro, so it stays good.
"""

import itertools
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NoReturn, TypeVar

import duckdb

from armwise.errors import ArmwiseError
from armwise.tables import sql
from armwise.tables.formats import Scan
from armwise.tables.sql import Reading

if TYPE_CHECKING:
    import pandas as pd

_Result = TypeVar("_Result")

ROWS_SAMPLED = 2_000
_MOST_THREADS, _MEGABYTES_A_THREAD = 8, 100
NUMERIC = re.compile(r"BOOLEAN|U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER|FLOAT|DOUBLE|DECIMAL\(.*\)")
DATED = re.compile(r"DATE|TIMESTAMP[A-Z_ ]*")


@dataclass
class _Macro:
    name: str
    decide: Callable[[str], Reading] | None  # from the rows of a table; None once all rows have been seen
    complaint: str = ""


class Cells:
    """What `Table` runs its SQL on."""

    def __init__(self, connection: duckdb.DuckDBPyConnection, label: str, scan: Scan) -> None:
        self.label = label
        self.header = [name.strip() for name in scan.header]
        self.notes = list(scan.notes)
        self.used: set[int] = set()  # the columns that SQL has been given for
        self._connection = connection
        self._tidied = scan.tidied
        self._semicolons = scan.separator == ";"
        self._checks: list[tuple[int, str, str, _Macro | None]] = []
        self._megabytes = 0
        self._serial = itertools.count()
        self._types = [str(kind) for kind in connection.sql(f"FROM {scan.sql}").types]
        self._define_cells(scan.sql)
        if self.query(f"CREATE TEMP TABLE {sql.SAMPLE} AS FROM cells LIMIT {ROWS_SAMPLED}") == [(0,)]:
            raise ArmwiseError(f"{label} has a header ({listing(self.header)}) but no rows below it.")

    def limit_memory(self, megabytes: int | None = None) -> None:
        """Make queries spill to disk. One that cannot gets twice the memory, and in the end DuckDB's default."""
        threads = min(self.query("SELECT current_setting('threads')")[0][0], _MOST_THREADS)
        megabytes = megabytes or _MEGABYTES_A_THREAD * max(threads, 2)
        self._megabytes = megabytes if megabytes < 4_000 else 0
        self.query(f"SET threads = {threads}")
        self.query(f"SET memory_limit = '{megabytes}MB'" if self._megabytes else "RESET memory_limit")

    def query(self, statement: str, *values: object) -> list[tuple[Any, ...]]:
        """Run SQL over `cells`. A cell that cannot be read as was asked is reported with its row and column."""
        return self._run(lambda: self._connection.execute(statement, values).fetchall())

    def frame(self, statement: str) -> "pd.DataFrame":
        """The same as a data frame, for a result of many rows."""
        return self._run(lambda: self._connection.execute(statement).df())

    def _run(self, fetch: Callable[[], _Result]) -> _Result:
        try:
            return fetch()
        except duckdb.OutOfMemoryException:
            if not self._megabytes:
                raise
            self.limit_memory(2 * self._megabytes)
        except duckdb.InvalidInputException as error:
            if failed := re.match(r"Invalid Input Error: check (\d+)", str(error)):
                self._reconsider(*self._checks[int(failed[1])])
            elif self._tidied is None:
                raise
            else:
                tidied, self._tidied = self._tidied, None
                self._define_cells(tidied())
        return self._run(fetch)

    def values(self, expression: str) -> Iterator[Any]:
        """The expression's value in each row, without holding them all in Python."""
        self.query(f"CREATE OR REPLACE TEMP TABLE fetched AS SELECT {expression} FROM cells")
        cursor = self._connection.execute("FROM fetched")
        while rows := cursor.fetchmany(10_000):
            yield from (value for (value,) in rows)

    def array(self, statement: str) -> Any:
        """The one column of a query that needs no checks, in NumPy."""
        (values,) = self._connection.execute(statement).fetchnumpy().values()
        return values

    def place(self, row: int, column: int) -> str:
        """Where a cell is, for a message. Data rows count from 1 below the header, and skip empty rows."""
        name = repr(self.header[column]) if self.header[column] else column + 1
        return f"{self.label}, data row {row:,}, column {name}"

    def _define_cells(self, scan: str) -> None:
        cells = [f"c{column}" for column in range(len(self.header))]
        filled = " OR ".join(
            f"{cell} IS NOT NULL" if NUMERIC.fullmatch(kind) or DATED.fullmatch(kind) else sql.filled(cell)
            for cell, kind in zip(cells, self._types, strict=True)
        )
        self._connection.execute(
            f"CREATE OR REPLACE TEMP VIEW {sql.LINES} AS FROM {scan} _({', '.join(cells)}); "
            f"CREATE OR REPLACE TEMP VIEW cells AS FROM {sql.LINES} WHERE {filled}"
        )

    def _macro(self, decide: Callable[[str], Reading]) -> _Macro:
        macro = _Macro(f"reading_{next(self._serial)}", decide)
        self._define_macro(macro, decide(sql.SAMPLE))
        return macro

    def _define_macro(self, macro: _Macro, reading: Reading) -> None:
        macro.complaint = reading.complaint
        self._connection.execute(f"CREATE OR REPLACE TEMP MACRO {macro.name}(cell, otherwise) AS {reading.sql}")

    def _read(self, column: int, macro: _Macro, advice: str = "") -> str:
        self.used.add(column)
        bad = f"isinf({macro.name}(c{column}, 'infinity'::DOUBLE))"
        return f"{macro.name}(c{column}, {self.refusal(column, bad, advice, macro)})"

    def _reconsider(self, column: int, bad: str, complaint: str, macro: _Macro | None) -> None:
        if macro is None or macro.decide is None:
            self.refuse(column, bad, (macro.complaint if macro else "") + complaint)
        decide, macro.decide = macro.decide, None
        self._define_macro(macro, decide("cells"))

    def refusal(self, column: int, bad: str, complaint: str, macro: _Macro | None = None) -> str:
        """SQL that stops a query, and only then looks up the row to `refuse`: numbering would slow every scan."""
        self._checks.append((column, bad, complaint, macro))
        return f"error('check {len(self._checks) - 1}')"

    def refuse(self, column: int, bad: str, complaint: str) -> NoReturn:
        """Name the first cell of the column for which the SQL `bad` holds."""
        ((row, value),) = self.query(
            f"SELECT place, {sql.text(f'c{column}')} FROM (SELECT row_number() OVER () AS place, * FROM cells) "
            f"WHERE {bad} LIMIT 1"
        )
        if value and value.lstrip("\ufeff") == self.header[column]:
            complaint = "repeats the header, as when files are joined. Remove that row."
        shown = listing([value]) if value else "the empty cell"
        raise ArmwiseError(f"{self.place(row, column)}: {shown} {complaint}") from None


def listing(names: Sequence[str], most: int = 12) -> str:
    """Users' names for a message, cut short if they are many or long."""
    shown = ", ".join(repr(name if len(name) <= 60 else name[:57] + "...") for name in names[:most])
    return shown if len(names) <= most else f"{shown} and {len(names) - most:,} more"
