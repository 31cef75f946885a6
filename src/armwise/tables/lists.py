"""Lists of arms or examples."""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from armwise.errors import ArmwiseError
from armwise.tables.files import FileName, open_file
from armwise.tables.reader import listing, open_table
from armwise.tables.roles import Role

TABLE_SUFFIXES = (".csv", ".tsv", ".json", ".jsonl", ".ndjson", ".parquet", ".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")


class OpenList(NamedTuple):
    label: str
    entries: Iterator[str]  # repeats included
    notes: list[str]


def read_list(name: FileName, role: Role, column: str | None = None) -> tuple[list[str], list[str]]:
    """Return the entries of a file, which must be distinct, and notes on the reading."""
    with open_list(name, role, column) as found:
        entries = list(found.entries)
    if repeated := [entry for entry, count in Counter(entries).items() if count > 1]:
        raise ArmwiseError(f"{found.label} repeats {listing(repeated)}. List each {role.name} once.")
    return entries, found.notes


@contextmanager
def open_list(name: FileName, role: Role, column: str | None) -> Iterator[OpenList]:
    """The file is a table if `column` is given or its suffix says so. Otherwise each line is an entry."""
    parts = Path(name).name.lower().split("#")  # a sheet's name may follow
    if column is not None or any(part.removesuffix(".gz").endswith(TABLE_SUFFIXES) for part in parts):
        with open_table(name, list_headers=role.headers if column is None else [column]) as table:
            chosen = 0 if column is None and table.header == [""] else role.require(table, column)
            yield OpenList(table.label, _checked(table.values(table.text(chosen)), table.label, role), table.notes)
    else:
        with open_file(name) as file, file.text() as text:
            yield OpenList(file.label, _checked(filter(None, map(str.strip, text.lines)), file.label, role), [])


def _checked(entries: Iterable[str], label: str, role: Role) -> Iterator[str]:
    entry = None
    for entry in entries:
        if "\0" in entry:
            raise ArmwiseError(f"{label} holds NUL characters, as UTF-16 does. Save it as UTF-8.")
        yield entry
    if entry is None:
        raise ArmwiseError(f"{label} is empty. Write one {role.name} on each line.")
