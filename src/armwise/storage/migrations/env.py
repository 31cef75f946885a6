"""Alembic runs this, inside the transaction that `database.py` holds."""

from alembic import context

from armwise.storage.schema import FORMAT_TABLE

context.configure(connection=context.config.attributes["connection"], version_table=FORMAT_TABLE)
context.run_migrations()
