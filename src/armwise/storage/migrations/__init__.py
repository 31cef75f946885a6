"""Alembic's scripts. Each version is named after the format that it leads to."""
