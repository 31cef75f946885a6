"""Reach a database, and make sure that its tables are in today's format."""

import functools
import os
import re
import sqlite3
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from armwise.errors import ArmwiseError, StorageError, UnknownIdError
from armwise.storage import files
from armwise.storage.blocks import block
from armwise.storage.schema import FORMAT, FORMAT_TABLE

_MIGRATION_LOCK = 0x61726D77
_migrating = threading.Lock()  # Alembic keeps its context in globals
_MISTYPED = re.compile(r"^(postgres(ql)?|sqlite)(\+\w+)?:|^\w\w+:.*:.*@|(^|\s)(password|dbname)\s*=", re.IGNORECASE)
_parents: list[sa.Connection] = []  # inherited in a fork, and kept so that nothing rolls them back

FAILURES = sa.exc.DBAPIError, sa.exc.TimeoutError, sa.exc.PendingRollbackError, sqlite3.Error


class Database:
    def __init__(self, storage: str | os.PathLike[str], create: bool) -> None:
        url = _url(storage)
        self.sqlite = url.get_backend_name() == "sqlite"
        self.label = str(url.database) if self.sqlite else url.set(query={}).render_as_string(hide_password=True)
        if self.sqlite and not create and not Path(self.label).exists():
            raise UnknownIdError(f"There is no file {self.label}. Check the path.")
        self.address, self._file = url, files.new_engine(url) if self.sqlite else None
        with self.connected() as connection:
            found = self._format(connection)
        if found is None and not create:
            raise UnknownIdError(f"{self.label} holds no armwise experiments. Check the path or URL.")
        if found != FORMAT:
            self._migrate()

    @property
    def engine(self) -> sa.Engine:
        return self._file or _server(self.address, os.getpid())

    @block
    def connected(self, writing: bool = False) -> Iterator[sa.Connection]:
        """Whatever has not been committed when the block ends is rolled back."""
        process = os.getpid()
        try:
            connection = files.connect(self.engine) if self.sqlite else self.engine.connect()
            try:
                if writing and self.sqlite:
                    files.lock(connection)
                yield connection
            finally:
                if process == os.getpid():
                    connection.close()
                else:
                    _parents.append(connection)
        except FAILURES as error:
            raise self.failure(error) from error

    def failure(self, error: Exception) -> StorageError:
        cause = " ".join(str(getattr(error, "orig", error)).split())
        if "unable to open" in cause or "not a database" in cause:
            return StorageError(
                f"{self.label} cannot be used: {cause}. Check the path, its folder and its permissions."
            )
        return StorageError(
            f"The database {self.label} failed: {cause}. All that was acknowledged is kept, and the call is safe to "
            "repeat."
        )

    def use_write_ahead_log(self) -> None:
        """Then readers and the writer do not block each other. SQLite does not wait for this lock by itself."""
        if self.sqlite:
            with self.connected() as connection:
                driver: Any = connection.connection.driver_connection
                files.insist(driver, "PRAGMA journal_mode = WAL", time.monotonic() + files.PATIENCE)

    def _format(self, connection: sa.Connection) -> str | None:
        if not sa.inspect(connection).has_table(FORMAT_TABLE):
            return None
        found = connection.scalar(sa.select(sa.column("version_num", sa.Text)).select_from(sa.table(FORMAT_TABLE)))
        if found is not None and not (found.isdecimal() and int(found) <= int(FORMAT)):
            raise ArmwiseError(
                f"{self.label} is in format {found}, and this armwise reads up to {FORMAT}. Upgrade armwise. "
                "Nothing was changed."
            )
        return found

    def _migrate(self) -> None:
        from alembic import command, config

        settings = config.Config()
        settings.set_main_option("script_location", "armwise.storage:migrations")
        with _migrating, self.connected(writing=True) as connection:
            if not self.sqlite:
                connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_MIGRATION_LOCK)))
            self._format(connection)
            settings.attributes["connection"] = connection
            command.upgrade(settings, FORMAT)
            connection.commit()


def _url(storage: Any) -> sa.URL:
    text = os.fspath(storage) if isinstance(storage, str | os.PathLike) else None
    if not text or not isinstance(text, str):
        found = "empty text" if text == "" else type(storage).__name__
        raise ArmwiseError(f"storage must be a file path or a database URL, not {found}.")
    unreadable = ArmwiseError(  # it does not repeat the text, which may hold a password
        "The storage URL cannot be read. Write it as sqlite:///path or postgresql://user:password@host/name, with "
        "%40 for an @ in the password."
    )
    if "://" not in text and _MISTYPED.search(text):
        raise unreadable
    try:
        url = sa.make_url(text) if "://" in text else sa.URL.create("sqlite", database=text)
    except (sa.exc.ArgumentError, ValueError):
        raise unreadable from None
    if url.get_backend_name() in ("postgres", "postgresql"):
        if "@" in f"{url.host}{url.database}{list(url.query)}":
            raise unreadable
        return url.set(drivername="postgresql+psycopg")
    if url.get_backend_name() != "sqlite":
        raise ArmwiseError(f"armwise stores in SQLite and PostgreSQL, not {url.get_backend_name()}.")
    if not url.database or url.database == ":memory:" or url.query:
        raise ArmwiseError("A SQLite URL is sqlite:///path and no more. To keep nothing, leave storage out.")
    return sa.URL.create("sqlite", database=str(Path(url.database).expanduser().resolve()))


@functools.cache
def _server(url: sa.URL, process: int) -> sa.Engine:
    """A forked worker must not use its parent's connections, so each process has its own."""
    options = {} if "connect_timeout" in url.query else {"connect_timeout": 10}
    try:
        return sa.create_engine(
            url, connect_args=options, isolation_level="READ COMMITTED", pool_timeout=files.PATIENCE
        )
    except ImportError:
        raise ArmwiseError("PostgreSQL needs a driver. Run: pip install 'armwise[postgres]'") from None
