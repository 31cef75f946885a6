"""The first tables. A migration that has been released never changes."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "1"
down_revision = None


def upgrade() -> None:
    whole, real, text = sa.BigInteger, sa.Double, sa.Text
    op.create_table(
        "armwise_experiments",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("name", text, nullable=False, unique=True),
        *_columns(definition=text, created=real),
    )
    _create("heads", {}, _columns(asked=whole, heard=whole, events=whole, arms_event=whole, generator=text))
    _create("snapshots", {}, _columns(asked=whole, heard=whole, events=whole, seal=text, state=sa.LargeBinary))
    _create("asks", {"id": whole}, _columns(arm=sa.Integer, tag=whole, heard=whole, time=real), probability=real)
    _create("tells", {"number": whole}, _columns(id=whole, time=real), reward=real)
    _create("events", {"number": whole}, _columns(asked=whole, heard=whole, kind=text, data=text), split=whole)
    _create("keys", {"key": text, "first": whole}, _columns(count=whole))
    op.create_index("armwise_tells_by_id", "armwise_tells", ["experiment", "id"], unique=True)
    op.create_index("armwise_events_by_split", "armwise_events", ["experiment", "split"])


def _create(name: str, key: dict[str, Any], required: list[sa.Column[Any]], **optional: Any) -> None:
    key = {"experiment": sa.Integer} | key
    primary = [sa.Column(column, kind, primary_key=True, autoincrement=False) for column, kind in key.items()]
    rest = [sa.Column(column, kind) for column, kind in optional.items()]
    op.create_table(f"armwise_{name}", *primary, *required, *rest, sqlite_with_rowid=len(key) == 1)


def _columns(**kinds: Any) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=False) for name, kind in kinds.items()]
