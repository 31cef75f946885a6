"""The experiments in a database."""

import json
import time
from typing import Any, NamedTuple

import sqlalchemy as sa

from armwise.errors import ArmwiseError, damaged
from armwise.storage.database import Database
from armwise.storage.schema import experiments, heads

LONGEST_NAME = 200


class Entry(NamedTuple):
    id: int
    name: str
    definition: dict[str, Any]
    created: float
    asked: int
    heard: int


def entries(database: Database, name: str | None = None) -> list[Entry]:
    """All of them by name, or the one with this name if there is one."""
    query = sa.select(experiments, heads.c.asked, heads.c.heard).join(heads, heads.c.experiment == experiments.c.id)
    if name is not None:
        query = query.where(experiments.c.name == checked_name(name))
    with database.connected() as connection:
        rows = connection.execute(query.order_by(experiments.c.name)).all()
    return [Entry(row.id, row.name, _definition(row), row.created, row.asked, row.heard) for row in rows]


def _definition(row: Any) -> dict[str, Any]:
    try:
        return dict(**json.loads(row.definition))
    except (TypeError, ValueError):
        raise damaged(f"the definition of {row.name!r} cannot be read") from None


def create(database: Database, name: str, definition: dict[str, Any], generator: str) -> None:
    """Add an experiment, unless another worker has just done so."""
    from sqlalchemy.dialects import postgresql, sqlite

    database.use_write_ahead_log()
    insert = (sqlite if database.sqlite else postgresql).insert(experiments).on_conflict_do_nothing()
    row = {"name": checked_name(name), "definition": json.dumps(definition), "created": time.time()}
    with database.connected(writing=True) as connection:
        if (id := connection.execute(insert.returning(experiments.c.id), row).scalar()) is not None:
            head = {"asked": 0, "heard": 0, "events": 0, "arms_event": -1, "generator": generator}
            connection.execute(heads.insert(), {"experiment": id} | head)
        connection.commit()


def checked_name(name: Any) -> str:
    if not isinstance(name, str) or not 0 < len(name) <= LONGEST_NAME or not name.isprintable():
        raise ArmwiseError(f"An experiment's name is 1 to {LONGEST_NAME} printable characters, not {name!r:.300}.")
    return name
