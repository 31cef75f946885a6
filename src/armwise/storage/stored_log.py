"""One experiment's log, over one connection."""

import json
import math
import sqlite3
from functools import partial
from itertools import chain, repeat
from typing import Any, NamedTuple

import numpy as np
import sqlalchemy as sa

from armwise.errors import StorageError, damaged
from armwise.log import CANCELLED, Asks, Event, Log, Mark, Rows, Tells
from armwise.numerics.state import Floats, Ints
from armwise.storage.schema import asks, events, heads, keys, snapshots, tells

_LISTED = 500  # ids in one query
_FETCHED = 256  # rows at a time: too few to wake the garbage collector


class Head(NamedTuple):
    mark: Mark
    arms_event: int
    generator: str


class Snapshot(NamedTuple):
    mark: Mark
    seal: str
    state: bytes


def _mine(table: sa.Table) -> Any:
    return table.c.experiment == sa.bindparam("mine")


def _span(column: Any) -> Any:
    return _mine(column.table) & (column >= sa.bindparam("start")) & (column < sa.bindparam("end"))


def _select(table: sa.Table, names: tuple[str, ...]) -> Any:
    return sa.select(*(table.c[name] for name in names))


_HEAD_COLUMNS = (*Mark._fields, "arms_event", "generator")
_HEAD = f"SELECT {', '.join(_HEAD_COLUMNS)} FROM {heads.name} WHERE experiment = ?"
_MOVE_HEAD = f"UPDATE {heads.name} SET {' = ?, '.join(_HEAD_COLUMNS)} = ? WHERE experiment = ?"
_ASKS = _select(asks, Asks._fields).where(_span(asks.c.id)).order_by(asks.c.id)
_TELLS = _select(tells, Tells._fields).where(_span(tells.c.number)).order_by(tells.c.number)
_EVENTS = _select(events, Event._fields).order_by(events.c.number)
_TOLD = (tells.c.experiment == asks.c.experiment) & (tells.c.id == asks.c.id)
_ROWS = _select(asks, Rows._fields[:4]).add_columns(tells.c.reward, tells.c.time, tells.c.number)
_ROWS = _ROWS.add_columns(asks.c.detail, tells.c["items"])
_ROWS = _ROWS.outerjoin(tells, _TOLD).order_by(asks.c.id)
_LISTED_ROWS = _ROWS.where(_mine(asks) & asks.c.id.in_(sa.bindparam("ids", expanding=True)))
_OUTCOMES = sa.select(asks.c.arm, asks.c.tag, tells.c.reward).join_from(asks, tells, _TOLD)
_OUTCOMES = _OUTCOMES.where(_span(asks.c.id)).order_by(asks.c.id)
_KEYS = _select(keys, ("first", "count")).where(_mine(keys) & (keys.c.key == sa.bindparam("key")))
_RECALL = _KEYS.order_by(keys.c.first.desc()).limit(1)
_INSERT = {table: table.insert() for table in (events, snapshots)}


class StoredLog:
    """Rows are only added, so all that lies below a head that was read is final, with or without a transaction."""

    def __init__(self, connection: sa.Connection, experiment: int) -> None:
        self.connection, self._experiment = connection, experiment
        driver = connection.connection.driver_connection
        self._sqlite = driver if isinstance(driver, sqlite3.Connection) else None
        self.mark = Mark()  # `rows` and `splits` show the log as it stood then

    def head(self, lock: bool) -> Head:
        rows = self._direct(_HEAD + " FOR UPDATE" * (lock and not self._sqlite), [(self._experiment,)]).fetchall()
        if not rows:
            raise StorageError("The experiment has been deleted from its database.")
        *mark, arms_event, generator = rows[0]
        self.mark = Mark(*mark)
        return Head(self.mark, arms_event, generator)

    def asks(self, start: int, end: int) -> Asks:
        arm, tag, probability, heard, time, detail = self._columns(_ASKS, end - start, [{"start": start, "end": end}])
        return Asks(_whole(arm), _whole(tag), probability, _whole(heard), time, detail)

    def tells(self, start: int, end: int) -> Tells:
        id, reward, time, items = self._columns(_TELLS, end - start, [{"start": start, "end": end}])
        return Tells(_whole(id), np.where(np.isnan(reward), CANCELLED, reward), time, items)

    def events(self, start: int, end: int) -> list[Event]:
        found = self._events(_span(events.c.number), start, end) if end > start else []
        if len(found) != end - start:
            raise damaged("events are missing")
        return found

    def splits(self, start: int, end: int) -> list[Event]:
        return self._events(_span(events.c.split) & (events.c.number < self.mark.events), start, end)

    def rows(self, ids: Ints) -> Rows:
        wanted = np.unique(ids)
        values: list[dict[str, Any]]
        if len(wanted) and wanted[-1] - wanted[0] == len(wanted) - 1:
            query, values = _ROWS.where(_span(asks.c.id)), [{"start": int(wanted[0]), "end": int(wanted[-1]) + 1}]
        else:
            parts = np.array_split(wanted, len(wanted) // _LISTED + 1)
            query, values = _LISTED_ROWS, [{"ids": part.tolist()} for part in parts]
        order, table = np.searchsorted(wanted, ids), self._columns(query, len(wanted), values)
        arm, tag, probability, time, reward, told, number, detail, items = (column[order] for column in table)
        reward[np.isnan(reward)] = CANCELLED
        reward[~(number < self.mark.heard)] = math.nan
        return Rows(_whole(arm), _whole(tag), probability, time, reward, told, detail, items)

    def outcomes(self, start: int, end: int) -> tuple[Ints, Ints, Floats]:
        arm, tag, reward = self._columns(_OUTCOMES, end - start, [{"start": start, "end": end}])
        return _whole(arm), _whole(tag), np.where(np.isnan(reward), CANCELLED, reward)

    def recall(self, key: str) -> tuple[int, int] | None:
        row = self._run(_RECALL, key=key).first()
        return None if row is None else (row[0], row[1])

    def append(self, source: Log, head: Head, new_keys: dict[str, tuple[int, int]]) -> None:
        """Add all that `source` has between the head that was locked and this one."""
        start, end = self.mark, head.mark
        if end.asked > start.asked:
            self._insert(asks, id=range(start.asked, end.asked), **source.asks(start.asked, end.asked)._asdict())
        if end.heard > start.heard:
            self._insert(tells, number=range(start.heard, end.heard), **source.tells(start.heard, end.heard)._asdict())
        for number, event in enumerate(source.events(start.events, end.events), start.events):
            row = event._asdict() | {"number": number, "data": json.dumps(event.data, default=np.ndarray.tolist)}
            self._run(_INSERT[events], experiment=self._experiment, **row)
        if new_keys:
            first, count = zip(*new_keys.values(), strict=True)
            self._insert(keys, key=new_keys, first=first, count=count)
        self._direct(_MOVE_HEAD, [(*end, head.arms_event, head.generator, self._experiment)])
        self.mark = end

    def snapshot(self) -> Snapshot | None:
        row = self._run(_select(snapshots, (*Mark._fields, "seal", "state")).where(_mine(snapshots))).first()
        return None if row is None else Snapshot(Mark(*row[:3]), row[3], bytes(row[4]))

    def save(self, snapshot: Snapshot) -> None:
        self._run(snapshots.delete().where(_mine(snapshots)))
        row = {**snapshot.mark._asdict(), "seal": snapshot.seal, "state": snapshot.state}
        self._run(_INSERT[snapshots], experiment=self._experiment, **row)

    def _run(self, statement: Any, **values: Any) -> Any:
        if "experiment" not in values:
            values["mine"] = self._experiment
        return self.connection.execute(statement, values)

    def _direct(self, statement: str, rows: list[tuple[Any, ...]]) -> Any:
        """Run one of the statements that every call needs. SQLAlchemy would take longer over it than SQLite does."""
        if self._sqlite is None:
            return self.connection.exec_driver_sql(statement.replace("?", "%s"), rows)
        return self._sqlite.execute(statement, rows[0]) if len(rows) == 1 else self._sqlite.executemany(statement, rows)

    def _events(self, condition: Any, start: int, end: int) -> list[Event]:
        rows = self._run(_EVENTS.where(condition), start=start, end=end)
        try:
            return [Event(asked, heard, kind, json.loads(data), split) for asked, heard, kind, data, split in rows]
        except ValueError:
            raise damaged("an event cannot be read") from None

    def _columns(self, statement: Any, count: int, runs: list[dict[str, Any]]) -> list[Floats]:
        """NULL becomes NaN. Compiled code trusts the log, so a gap in it is refused here."""
        kinds = [object if column.name in ("detail", "items") else float for column in statement.selected_columns]
        row = np.dtype([("", kind) for kind in kinds])
        try:
            blocks = [self._records(statement, values, row) for values in runs if count > 0] or [np.zeros(0, row)]
            joined = (np.concatenate([block[name] for block in blocks]) for name in row.names or ())
            columns = [_unpacked(column.tolist()) if column.dtype == object else column for column in joined]
        except (TypeError, ValueError):
            raise damaged("a row holds text in place of a number") from None
        if len(columns[0]) != count:
            raise damaged("rows are missing")
        return columns

    def _records(self, statement: Any, values: dict[str, Any], row: np.dtype[Any]) -> Any:
        """NumPy takes the driver's own tuples, several times faster than SQLAlchemy would make rows of them."""
        with self._run(statement, **values) as result:
            return np.fromiter(chain.from_iterable(iter(partial(result.cursor.fetchmany, _FETCHED), [])), row)

    def _insert(self, table: sa.Table, **given: Any) -> None:
        columns = {name: column for name, column in given.items() if getattr(column, "size", 1)}
        values = [_listed(column) if isinstance(column, np.ndarray) else column for column in columns.values()]
        statement = f"INSERT INTO {table.name} (experiment, {', '.join(columns)}) VALUES (?{', ?' * len(columns)})"
        self._direct(statement, list(zip(repeat(self._experiment), *values, strict=False)))


def _unpacked(blobs: list[Any]) -> Floats:
    """A row for each, as wide as the widest."""
    if not any(blobs):
        return np.zeros((len(blobs), 0))
    width = max(len(blob or b"") for blob in blobs)
    padding = np.full(width // 8, np.nan, "<f8").tobytes()
    joined = b"".join(bytes(memoryview(blob or b"")) + padding[len(blob or b"") :] for blob in blobs)
    return np.frombuffer(joined, "<f8").reshape(len(blobs), -1).astype(float)


def _whole(column: Floats) -> Ints:
    return column.astype(np.int64)


def _listed(column: Any) -> list[Any]:
    if column.ndim == 2:
        return [row.tobytes() for row in column.astype("<f8")]
    values: list[Any] = column.tolist()
    return values if np.isfinite(column).all() else [value if math.isfinite(value) else None for value in values]
