"""Reach a database, and make sure that its tables are in today's format."""

import functools
import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from armwise.errors import ArmwiseError, StorageError, UnknownIdError
from armwise.storage.schema import FORMAT, FORMAT_TABLE

_PATIENCE = 600  # seconds to wait for a lock or a connection
_MIGRATION_LOCK = 0x61726D77
_migrating = threading.Lock()  # Alembic keeps its context in globals


class Database:
    def __init__(self, storage: str | os.PathLike[str], create: bool) -> None:
        url = _url(storage)
        self.sqlite = url.get_backend_name() == "sqlite"
        self.label = str(url.database) if self.sqlite else url.set(query={}).render_as_string(hide_password=True)
        if self.sqlite and not create and not Path(self.label).exists():
            raise UnknownIdError(f"There is no file {self.label}. Check the path.")
        self.engine = _file(url) if self.sqlite else _server(url, os.getpid())
        with self.connected() as connection:
            found = self._format(connection)
        if found is None and not create:
            raise UnknownIdError(f"{self.label} holds no armwise experiments. Check the path or URL.")
        if found != FORMAT:
            self._migrate()

    @contextmanager
    def connected(self, writing: bool = False) -> Iterator[sa.Connection]:
        """Whatever has not been committed when the block ends is rolled back."""
        try:
            with self.engine.connect() as connection:
                if writing and self.sqlite:
                    connection.exec_driver_sql("BEGIN IMMEDIATE")
                yield connection
        except sa.exc.DBAPIError as error:
            cause = " ".join(str(error.orig).split())
            raise StorageError(
                f"The database {self.label} failed: {cause}. All that was acknowledged is kept, and the call is safe "
                "to repeat."
            ) from error

    def use_write_ahead_log(self) -> None:
        """Then readers and the writer do not block each other. SQLite does not wait for this lock, so we try again."""
        for attempt in range(200 if self.sqlite else 0):
            try:
                with self.connected() as connection:
                    connection.exec_driver_sql("PRAGMA journal_mode = WAL")
                return
            except StorageError as error:
                if "locked" not in str(error) or attempt == 199:
                    raise
                time.sleep(0.05)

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
        raise ArmwiseError(f"storage must be a file path or a database URL, not {storage!r}.")
    try:
        url = sa.make_url(text) if "://" in text else sa.URL.create("sqlite", database=text)
    except (sa.exc.ArgumentError, ValueError):
        raise ArmwiseError(
            "The storage URL cannot be read. Write it as postgresql://user:password@host/name."
        ) from None
    if url.get_backend_name() in ("postgres", "postgresql"):
        return url.set(drivername="postgresql+psycopg")
    if url.get_backend_name() != "sqlite":
        raise ArmwiseError(f"armwise stores in SQLite and PostgreSQL, not {url.get_backend_name()}.")
    if not url.database or url.database == ":memory:" or url.query:
        raise ArmwiseError("A SQLite URL is sqlite:///path and no more. To keep nothing, leave storage out.")
    return sa.URL.create("sqlite", database=str(Path(url.database).expanduser().resolve()))


def _file(url: sa.URL) -> sa.Engine:
    """Each opening gets connections of its own, since the file at a path may have been replaced."""
    engine = sa.create_engine(url, connect_args={"isolation_level": None, "timeout": _PATIENCE}, max_overflow=-1)
    sa.event.listen(engine, "connect", lambda connection, _: connection.execute("PRAGMA synchronous = FULL"))
    return engine


@functools.cache
def _server(url: sa.URL, process: int) -> sa.Engine:
    options = {} if "connect_timeout" in url.query else {"connect_timeout": 10}
    try:
        return sa.create_engine(url, connect_args=options, isolation_level="READ COMMITTED", pool_timeout=_PATIENCE)
    except ImportError:
        raise ArmwiseError("PostgreSQL needs a driver. Run: pip install 'armwise[postgres]'") from None
