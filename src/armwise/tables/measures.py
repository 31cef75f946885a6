"""One column of rewards in an export: the SQL that sums it, and what the sums must satisfy."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from armwise.errors import ArmwiseError
from armwise.models.bernoulli import Bernoulli
from armwise.models.bounded import Bounded
from armwise.models.cells import Cells
from armwise.models.gaussian import Gaussian
from armwise.models.model import Model
from armwise.numerics.state import Floats
from armwise.tables import sql
from armwise.tables.outcomes import Columns, Outlier
from armwise.tables.reader import Table

Groups = dict[str, NDArray[Any]]  # the query's columns, by name

_CARRIES = 0.25  # the share of an arm's variance from which one value is an outlier
_NAMED = 3


class Measure(ABC):
    """`fields` is SQL for a row, with the value as x0, x1, ... by `k`. `flag` says of those that it is 0 or 1."""

    totals: ClassVar[bool] = False
    origin = 0.0

    def __init__(self, table: Table, columns: Columns, column: int, k: int, model: Model | None) -> None:
        self.table, self.columns, self.column, self.k, self.model = table, columns, column, k, model
        successes = self.totals and bool(k or not (columns.variance or columns.squares or (model and not model.binary)))
        self.name, (self.raw,) = table.header[column], table.numbers([column], whole=successes)
        if columns.missing is None:
            advice = 'has no value. Fill it in, or say what it means with missing=0 or missing="drop".'
            self.value = table.required(column, self.raw, advice)
        else:
            self.value = self.raw if columns.missing == "drop" else f"coalesce({self.raw}, {float(columns.missing)!r})"

    @property
    @abstractmethod
    def fields(self) -> dict[str, str]: ...

    @property
    @abstractmethod
    def flag(self) -> str: ...

    @abstractmethod
    def powers(self) -> list[str]:
        """SQL for a row's share of the sums of 1, d, d² and d³."""

    def sums(self, weighted: bool) -> dict[str, str]:
        k, powers = self.k, self.powers()
        terms = {f"s{k}_{n}": power for n, power in enumerate(powers)}
        if weighted:
            over = [(0, "p"), (1, "p"), (0, "(p * p)"), (1, "(p * p)"), (2, "(p * p)")]
            terms |= {f"w{k}_{n}": f"({powers[power]}) / {weight}" for n, (power, weight) in enumerate(over)}
        sums = {name: f"sum(copies * ({term}))" for name, term in (terms | {"n": powers[0]}).items()}
        sums[f"binary{k}"] = f"bool_and(flag{k})"  # of every row; "whole" is of every unit's reward
        sums[f"whole{k}"] = f"bool_and({self.flag if self.columns.unit else f'flag{k}'})"
        return sums | {f"least{k}": f"min({self.average})", f"most{k}": f"max({self.average})"}

    @property
    def average(self) -> str:
        return f"x{self.k}"

    @abstractmethod
    def check(self, groups: Groups) -> None:
        """Refuse the first cell that the model does not allow."""

    def model_for(self, groups: Groups) -> Model:
        """Units whose 0/1 rows were averaged have rewards between 0 and 1."""
        found: Model = Gaussian()
        if groups[f"whole{self.k}"].all():
            found = Bernoulli()
        elif groups[f"binary{self.k}"].all() and self.columns.repeats != "sum":
            found = Bounded()
        return found if self.model is None or (self.model.binary and not self.totals) else self.model

    def cells(self, groups: Groups, model: Model, gather: Callable[[Any], Floats]) -> Cells:
        sums = np.array([gather(groups[f"s{self.k}_{n}"]) for n in range(4)])
        weighted = np.array([gather(groups[f"w{self.k}_{n}"]) for n in range(5)]) if "least_p" in groups else None
        return Cells(sums, self.origin, 1.0, weighted)

    def outliers(self, groups: Groups, arms: list[str], cells: Cells, rows: str, arm_sql: str) -> tuple[Outlier, ...]:
        """`rows` is SQL for a row a unit, and `arm_sql` for the arm of a row of the file."""
        return ()


class Values(Measure):
    """A row is one unit's reward."""

    def __init__(self, table: Table, columns: Columns, column: int, k: int, model: Model | None) -> None:
        super().__init__(table, columns, column, k, model)
        ((middle,),) = table.query(f"SELECT quantile_disc({self.value}, 0.5) FROM {sql.SAMPLE}")
        self.origin = float(middle or 0.0)

    @property
    def fields(self) -> dict[str, str]:
        return {f"x{self.k}": self.value}

    @property
    def flag(self) -> str:
        return f"x{self.k} = 0 OR x{self.k} = 1"

    def powers(self) -> list[str]:
        d = f"(x{self.k} - {self.origin!r}::DOUBLE)"
        return ["1", d, f"{d} * {d}", f"{d} * {d} * {d}"]

    def check(self, groups: Groups) -> None:
        model = self.model or Gaussian()
        if model.binary and not groups[f"binary{self.k}"].all():
            self.table.refuse(self.column, f"{self.value} NOT IN (0, 1)", f"is not {model.wanted}, as {model} needs.")
        for end in () if model.binary else (groups[f"least{self.k}"].min(), groups[f"most{self.k}"].max()):
            if not model.allows(end):
                complaint = f"is not {model.wanted}, as {model} needs."
                if self.columns.unit is not None:
                    raise ArmwiseError(f"In {self.name!r}, a unit's reward of {end:g} {complaint}")
                self.table.refuse(self.column, f"{self.value} = '{end!s}'::DOUBLE", complaint)

    def outliers(self, groups: Groups, arms: list[str], cells: Cells, rows: str, arm_sql: str) -> tuple[Outlier, ...]:
        whole, x = cells.pooled(), f"x{self.k}"
        if groups[f"whole{self.k}"].all():
            return ()
        places = np.searchsorted(np.array(arms, object), groups["arm"])
        ends = np.array([groups[f"least{self.k}"], groups[f"most{self.k}"]])
        shares = (ends - whole.averages[0, places]) ** 2 / np.maximum(whole.squares[0, places], 1e-300)
        shares[:, whole.counts[0, places] < 50] = 0
        found: dict[str, Outlier] = {}
        for flat in np.argsort(-shares, axis=None)[:_NAMED]:
            side, group = divmod(int(flat), len(places))
            if shares[side, group] > _CARRIES and (arm := groups["arm"][group]) not in found:
                extremes = f"{'max' if side else 'min'}({x}, 2)"
                (((value, following),),) = self.table.query(f"SELECT {extremes} FROM ({rows}) WHERE arm = ?", arm)
                found[arm] = Outlier(arm, value, following, self._place(value, arm, arm_sql))
        return tuple(found.values())

    def _place(self, value: float, arm: str, arm_sql: str) -> str:
        numbered = "SELECT row_number() OVER () AS place, * FROM cells"
        wanted = f"{self.value} = ? AND {arm_sql} = ?"
        found = self.table.query(f"SELECT place FROM ({numbered}) WHERE {wanted} LIMIT 1", value, arm)
        return f"data row {found[0][0]:,}" if found else "the rows of one unit"


class Sums(Measure):
    """A row has a count of units, and the total of their rewards."""

    totals = True

    def __init__(self, table: Table, columns: Columns, column: int, k: int, model: Model | None) -> None:
        super().__init__(table, columns, column, k, model)
        self._count = table.column(columns.count or "")
        spread = None if k else columns.variance or columns.squares
        self._spread = None if spread is None else table.column(spread)
        (self._n,) = table.numbers([self._count], whole=True)
        squares = [] if self._spread is None else table.numbers([self._spread])
        n, x = self._n, self.value
        if squares and columns.variance:
            self._squares = f"if({n} > 1, ({n} - 1) * {squares[0]}, 0) + {x} * {x} / greatest({n}, 1)"
        elif squares:
            self._squares = squares[0]
        else:  # the most that rewards between these bounds can have
            low, high = model.limits if model and model.bounded else (0.0, 1.0)
            self._squares = f"{low + high!r}::DOUBLE * {x} - {low * high!r}::DOUBLE * {n}"

    @property
    def fields(self) -> dict[str, str]:
        return {"m": self._n, f"x{self.k}": self.value, f"q{self.k}": self._squares}

    @property
    def flag(self) -> str:
        x = f"x{self.k}"
        return f"{x} = round({x}) AND {x} BETWEEN 0 AND m AND abs(q{self.k} - {x}) <= 1e-9 * m"

    @property
    def average(self) -> str:
        return f"x{self.k} / nullif(m, 0)"

    def powers(self) -> list[str]:
        return ["m", f"x{self.k}", f"q{self.k}", "NULL::DOUBLE"]

    def check(self, groups: Groups) -> None:
        n, x, model = self._n, self.value, self.model
        self._require(
            self._count, f"{n} BETWEEN 0 AND 1e15 AND {n} = round({n})", "is not a count. Give a whole number."
        )
        low, high = (model or Gaussian()).limits
        if (model and model.binary) or (self._spread is None and not (model and model.bounded)):
            self._require(
                self.column,
                f"{x} = round({x}) AND {x} BETWEEN 0 AND {n}",
                "is not a number of successes from 0 to the row's count. Give each row's total, not its rate. For "
                "other rewards than 0 or 1, add variance= or squares=, or state their bounds.",
            )
        inside = f"{x} BETWEEN {low!r}::DOUBLE * {n} AND {high!r}::DOUBLE * {n}"
        self._require(self.column, inside, f"cannot be the total of that row's count under {model or Gaussian()}.")
        if self._spread is not None:
            fits = f"({self._squares}) * {n} >= {x} * {x} * (1 - 1e-6)"
            self._require(
                self._spread, fits, "is less than the row's total allows. Check that it is of single rewards."
            )

    def _require(self, column: int, good: str, complaint: str) -> None:
        if self.table.query(f"SELECT 1 FROM cells WHERE NOT coalesce({good}, {self.raw} IS NULL) LIMIT 1"):
            self.table.refuse(column, f"NOT coalesce({good}, {self.raw} IS NULL)", complaint)
