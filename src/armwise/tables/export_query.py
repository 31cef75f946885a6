"""The one query that sums an export. Its rows are units, or totals of units."""

from dataclasses import replace

import numpy as np

from armwise.errors import ArmwiseError, real_number
from armwise.models.model import Model
from armwise.tables import sql
from armwise.tables.measures import Groups, Measure, Sums, Values
from armwise.tables.outcomes import DAY, HOUR, NO_NAME, Columns
from armwise.tables.reader import Table
from armwise.tables.repeats import repeated_hashes
from armwise.tables.roles import ARM, SCORE, SUMMARY_ROWS, UNIT

REPEATS = {"mean": "avg", "sum": "sum", "max": "max"}
_ARM = replace(ARM, headers=(*ARM.headers, "variation", "group", "bucket", "version"), option="arm=")
_REWARD = replace(SCORE, name="reward", headers=(*SCORE.headers, "converted", "conversion", "click"), option="reward=")
_TOTAL = replace(_REWARD, headers=(*_REWARD.headers, "conversions", "clicks", "successes"))
_EACH_ROW = "SELECT *, 1 AS copies FROM cells"
_COUNTS = ("count", "n", "visitors", "users", "units", "samples", "sample_size", "trials", "impressions", "exposures")


class Query:
    """`rows` is SQL for a row a unit, with its `arm` and a value `x0`, `x1`, ... for each measure."""

    sketched = 128  # the ids that each group keeps, from a column that looks like one of units

    def __init__(self, table: Table, columns: Columns, model: Model | None) -> None:
        _check_options(columns)
        self._table, self._missing, self.repeats = table, columns.missing, columns.repeats or "mean"
        arm = _ARM.require(table, columns.arm)
        reward = (_REWARD if columns.count is None else _TOTAL).require(table, columns.reward, taken=(arm,))
        rewards = [reward, *map(table.column, columns.guardrails)]
        if arm in rewards:
            raise ArmwiseError(f"The column {table.header[arm]!r} is given as both the arm and a reward. Name two.")
        kind = Values if columns.count is None else Sums
        self.measures: list[Measure] = [
            kind(table, columns, column, k, None if k else model) for k, column in enumerate(rewards)
        ]
        self._arm = arm
        self._chance = None if columns.probability is None else table.column(columns.probability)
        likely = [] if columns.unit or columns.count else table.matching(UNIT.headers)
        self.likely_unit = table.header[likely[0]] if len(likely) == 1 and likely[0] not in (arm, *rewards) else None
        counts = [] if columns.unit or columns.count or likely else table.matching(_COUNTS)
        self.likely_count = next((table.header[column] for column in counts if column not in (arm, *rewards)), None)
        self.unit = None if columns.unit is None else table.header[table.column(columns.unit)]
        self.arm_sql = table.name(arm, required=columns.count is None)
        fields = {"arm": self.arm_sql}
        if columns.count is not None:  # among totals, a blank may be one more candidate
            fields["arm"] = f"coalesce({fields['arm']}, '{NO_NAME}')"
        if columns.by is not None:
            fields["segment"] = f"coalesce({table.name(table.column(columns.by), required=False)}, '(empty)')"
        if columns.time is not None:
            fields["t"] = table.times(table.column(columns.time))
        if self._chance is not None:
            (fields["p"],) = table.numbers([self._chance])
            self._chance_sql = fields["p"]
        if self.unit is not None:
            fields["id"] = table.text(table.column(self.unit))
            self._twice = repeated_hashes(table, table.column(self.unit))
            if self._twice is None:
                fields |= {name: table.coded(fields[name], arm) for name in ("arm", "segment") if name in fields}
        elif self.likely_unit is not None:
            fields["id"] = table.text(likely[0], required=False)
        for measure in self.measures:
            fields |= measure.fields
        self.rows = self._rows(fields, _EACH_ROW)
        keys, sums = self._keys(fields), self._sums(fields)
        self.names = [*keys, *sums]
        self.statement = f"SELECT {_named(keys | sums)} FROM ({self._rows(fields, self._source(fields))}) GROUP BY ALL"

    def _source(self, fields: dict[str, str]) -> str:
        """If few rows differ in the cells that are read, each kind is counted and then read once."""
        if "id" in fields:
            return _EACH_ROW
        used = ", ".join(f"c{column}" for column in sorted(self._table.used))
        ((kinds, rows),) = self._table.query(f"SELECT count(DISTINCT hash({used})), count(*) FROM {sql.SAMPLE}")
        return f"SELECT {used}, count(*) AS copies FROM cells GROUP BY ALL" if 20 * kinds <= rows else _EACH_ROW

    def _rows(self, fields: dict[str, str], source: str) -> str:
        """Only the rows of ids that may repeat are grouped by id: none, those with a hash in `_twice`, or all."""
        flags = {f"flag{measure.k}": measure.flag for measure in self.measures}
        kept = [f"x{k} IS NOT NULL" for k in range(len(self.measures))] if self._missing == "drop" else ["true"]

        def rows(chosen: str) -> str:
            read = f"SELECT {_named(fields)}, copies FROM ({source}) WHERE {chosen}"
            return f"SELECT *, {_named(flags)} FROM ({read}) WHERE {' AND '.join(kept)}"

        if self.unit is None:
            return rows("true")
        merged: dict[str, str] = {name: f"min({name})" for name in ("arm", "segment", "t", "p") if name in fields}
        for k in range(len(self.measures)):
            merged[f"x{k}"] = f"{REPEATS[self.repeats]}(x{k})"
            merged[f"flag{k}"] = f"bool_and(flag{k})"
        hashes = f"SELECT unnest(string_split('{' '.join(map(str, self._twice or []))}', ' '))::UBIGINT"
        twice = f"hash({fields['id']}) IN ({hashes})" if self._twice else "true"
        once = f"NOT {twice}" if self._twice else f"{fields['id']} IS NOT NULL"  # either refuses an empty id
        single = f"SELECT {', '.join(merged)}, false AS crossed, 1 AS visits, copies FROM ({rows(once)})"
        if self._twice == []:
            return single
        merged |= {"crossed": "min(arm) <> max(arm)", "visits": "count(*)", "copies": "1"}
        inner = ", ".join(merged.values())  # named outside, where a name cannot hide the column that it came from
        several = f"FROM (SELECT {inner} FROM ({rows(twice)}) GROUP BY id) _({', '.join(merged)})"
        return f"{single} UNION ALL {several}" if self._twice else several

    def _keys(self, fields: dict[str, str]) -> dict[str, str]:
        keys = {"arm": "arm", "hour": f"floor(t / {HOUR})" if "t" in fields else "0.0"}
        optional = {"segment": "segment" in fields, "crossed": self.unit is not None}
        return keys | {name: name for name, wanted in optional.items() if wanted}

    def _sums(self, fields: dict[str, str]) -> dict[str, str]:
        sums = {"lines": "sum(copies)"}
        if "t" in fields:
            sums["clocked"] = f"bool_or(t <> floor(t / {DAY}) * {DAY})"
        if "p" in fields:
            sums |= {"least_p": "min(coalesce(p, 0))", "most_p": "max(p)"}
        if self.unit is not None:
            sums["repeated"] = "count(*) FILTER (visits > 1)"
        elif "id" in fields:
            sums["sketch"] = f"min(CASE WHEN id IS NOT NULL THEN hash(id) END, {self.sketched})"
        for measure in self.measures:
            sums |= measure.sums("p" in fields)
        return sums

    def check(self, groups: Groups) -> list[str]:
        """Refuse a bad probability or a stray row of totals, and say which rows were left out or filled in."""
        if self._chance is not None and not (groups["least_p"].min() >= 1e-12 and np.nanmax(groups["most_p"]) <= 1):
            bad = f"NOT coalesce({self._chance_sql} BETWEEN 1e-12 AND 1, false)"
            self._table.refuse(
                self._chance, bad, "is not a probability. Give each row's chance, above 0 and at most 1."
            )
        for name in () if self.measures[0].totals else set(groups["arm"]):
            if name.lower() in SUMMARY_ROWS and groups["lines"][groups["arm"] == name].sum() == 1:
                complaint = "looks like a summary, not an arm. Remove the row."
                self._table.refuse(self._arm, f"{self._table.text(self._arm)} = {sql.literal(name)}", complaint)
        if self._missing is None:
            return []
        empty = " OR ".join(f"({measure.raw}) IS NULL" for measure in self.measures)
        ((rows,),) = self._table.query(f"SELECT count(*) FROM cells WHERE {empty}")
        fate = "left out. That is fair only if arms do not affect what is missing" if self._missing == "drop" else None
        return [f"Rows with an empty value: {rows:,}, {fate or f'read as {self._missing:g}'}."] * bool(rows)


def _check_options(columns: Columns) -> None:
    if columns.missing is not None and columns.missing != "drop":
        real_number('missing, if it is not "drop",', columns.missing)
    if columns.repeats not in (None, *REPEATS):
        raise ArmwiseError(f"repeats must be one of {', '.join(REPEATS)}, not {columns.repeats!r}.")
    rules = [
        (columns.repeats and not columns.unit, "repeats= says how a unit's rows combine, so it needs unit=."),
        (columns.count and columns.unit, "With count= a row is a total of many units. Leave out unit=."),
        (columns.variance and columns.squares, "variance= and squares= say the same thing. Give one."),
        (
            (columns.variance or columns.squares) and not columns.count,
            "A variance or squares is of totals. Give count=.",
        ),
    ]
    for broken, message in rules:
        if broken:
            raise ArmwiseError(message)


def _named(fields: dict[str, str]) -> str:
    return ", ".join(f'{value} AS "{name}"' for name, value in fields.items())
