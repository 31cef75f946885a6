"""Connections to SQLite files, and their lock.

SQLite keeps a record of its locks for each process. A child that inherits an open connection believes that it holds
locks that it does not, and its commits can be lost. So connections are closed before a fork.
"""

import os
import sqlite3
import threading
import time
import weakref

import sqlalchemy as sa

from armwise.errors import StorageError

PATIENCE = 600  # seconds to wait for a lock or a connection
_TURN = 20  # milliseconds of that at a time, since SQLite ignores Ctrl-C and looks ever less often as it waits
_FORK_WAIT = 2.0  # seconds that a fork waits for calls in other threads

_engines: weakref.WeakSet[sa.Engine] = weakref.WeakSet()
_gate = threading.RLock()  # held across a fork
_in_use: set[str | None] = set()  # the files that the last fork could not close
_inherited: set[str | None] = set()


def new_engine(url: sa.URL) -> sa.Engine:
    """Each opening gets connections of its own, since the file at a path may have been replaced."""
    engine = sa.create_engine(url, connect_args={"isolation_level": None, "timeout": PATIENCE}, max_overflow=-1)
    sa.event.listen(engine, "connect", lambda connection, _: connection.execute("PRAGMA synchronous = FULL"))
    with _gate:
        _engines.add(engine)
    return engine


def connect(engine: sa.Engine) -> sa.Connection:
    if engine.url.database in _inherited:
        raise StorageError(
            f"This process was forked during a transaction on {engine.url.database}, so SQLite cannot safely use that "
            "file here. Fork outside the transaction, or use multiprocessing's 'spawn'."
        )
    with _gate:
        return engine.connect()


def lock(connection: sa.Connection) -> None:
    """Begin a transaction that writes."""
    driver, deadline = connection.connection.driver_connection, time.monotonic() + PATIENCE
    assert driver is not None
    connection.begin()  # or SQLAlchemy would not commit what went straight to the driver
    try:
        driver.execute(f"PRAGMA busy_timeout = {_TURN}")
        insist(driver, "BEGIN IMMEDIATE", deadline)
    finally:
        driver.execute(f"PRAGMA busy_timeout = {1000 * PATIENCE}")


def insist(driver: sqlite3.Connection, statement: str, deadline: float) -> None:
    while True:
        try:
            driver.execute(statement)
            return
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.001)


def _busy() -> list[sa.Engine]:
    return [engine for engine in _engines if isinstance(engine.pool, sa.QueuePool) and engine.pool.checkedout()]


def _before_fork() -> None:
    _gate.acquire()
    deadline = time.monotonic() + _FORK_WAIT
    while (busy := _busy()) and time.monotonic() < deadline:
        time.sleep(0.001)
    _in_use.clear()
    _in_use.update(engine.url.database for engine in busy)
    for engine in set(_engines) - set(busy):
        engine.dispose()


def _in_child() -> None:
    global _gate
    _gate = threading.RLock()
    _inherited.update(_in_use)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork, after_in_parent=lambda: _gate.release(), after_in_child=_in_child)
