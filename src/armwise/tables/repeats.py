"""Finding the few ids that occur twice, which is far cheaper than grouping every row by its id.

DuckDB's hashes only narrow the search. They cannot stand for the ids, as ids of one pattern often share a hash.
"""

import numpy as np

from armwise.tables import sql
from armwise.tables.reader import Table

_SORTED_AT_ONCE, _MOST_FOUND = 4_000_000, 1_000_000


def repeated_hashes(table: Table, column: int) -> list[int] | None:
    """The hashes that several rows' ids share, or None if they are so many that all rows may as well be grouped."""
    cell = f"c{column}"
    if table.query(f"SELECT count(DISTINCT {cell}) < 0.9 * count(*) FROM {sql.SAMPLE}")[0][0]:
        return None
    ((rows,),) = table.query(
        f"CREATE OR REPLACE TEMP TABLE hashes AS SELECT hash({sql.text(cell)}) AS h FROM {sql.LINES}"
    )
    slices = rows // _SORTED_AT_ONCE + 1
    found: list[int] = []
    for part in range(slices):
        hashes = table.array(
            f"FROM hashes WHERE h BETWEEN {2**64 * part // slices} AND {2**64 * (part + 1) // slices - 1}"
        )
        hashes.sort()
        same = np.r_[False, hashes[1:] == hashes[:-1], False]
        twice = hashes[same[1:] > same[:-1]]  # the first of each run, which is far quicker than np.unique
        if len(twice) > min(len(hashes) / 10, _MOST_FOUND / slices):
            table.query("DROP TABLE hashes")
            return None
        found += twice.tolist()
    table.query("DROP TABLE hashes")
    return found
