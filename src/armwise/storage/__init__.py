"""Logs in SQLite or PostgreSQL, through one SQLAlchemy Core implementation."""
