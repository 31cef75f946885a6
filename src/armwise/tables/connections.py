"""Connections to DuckDB. Starting a database takes longer than reading a small file, so an idle one is kept."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import duckdb

from armwise.tables.sql import literal

_SETTINGS: dict[str, Any] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "python_enable_replacements": False,
    "enable_external_file_cache": False,
}
_idle: list[duckdb.DuckDBPyConnection] = []


@contextmanager
def connect(spill: str) -> Iterator[duckdb.DuckDBPyConnection]:
    """A connection with a database to itself, which spills to this folder. Its TEMP objects end with it."""
    try:
        database = _idle.pop()
    except IndexError:
        database = duckdb.connect(config=_SETTINGS)
    try:
        with database.cursor() as connection:
            connection.execute(
                f"SET enable_progress_bar = false; SET TimeZone = 'UTC'; SET temp_directory = {literal(spill)}"
            )
            yield connection
    finally:
        _put_away(database)


def _put_away(database: duckdb.DuckDBPyConnection) -> None:
    try:
        database.execute("RESET threads; RESET memory_limit; SET temp_directory = ''")
    except duckdb.Error:  # as when it has spilled, which ties it to that folder
        database.close()
    else:
        _idle[:] = [database]


if hasattr(os, "register_at_fork"):  # a child would lack the database's threads; with no reference, it closes
    os.register_at_fork(before=_idle.clear)
