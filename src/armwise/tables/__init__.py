"""Users' tables coming in: one reader, and the shapes that commands build on it."""

from armwise.tables.lists import read_list
from armwise.tables.reader import Source, Table, open_table
from armwise.tables.roles import ARM, EXAMPLE
from armwise.tables.scores import ScoreTable, read_scores

__all__ = ["ARM", "EXAMPLE", "ScoreTable", "Source", "Table", "open_table", "read_list", "read_scores"]
