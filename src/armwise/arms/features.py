"""Arms that are the rows of a matrix of features. An arm is its row number."""

import base64
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from armwise.arms.names import arm_names
from armwise.errors import ArmwiseError, require_room
from armwise.numerics.state import Floats

MOST_FEATURES = 5000  # for a model that keeps a matrix of their square
WIDEST = 50_000  # for any
LARGEST_FEATURE = 1e30


@dataclass(frozen=True, eq=False)
class Features:
    columns: Floats  # read-only, with a row for each feature
    fields: tuple[str, ...] | None = None  # the names of a data frame's columns

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Features) and np.array_equal(self.columns, other.columns)

    def __repr__(self) -> str:
        dimension, arms = self.columns.shape
        return f"a {arms:,} by {dimension:,} matrix that sums to {self.columns.sum():.12g}"

    def record(self) -> dict[str, Any]:
        fields = {"fields": self.fields} if self.fields else {}
        return {"dimension": len(self.columns), "data": as_text(self.columns)} | fields

    @classmethod
    def restored(cls, record: dict[str, Any]) -> "Features":
        columns = from_text(record["data"]).reshape(record["dimension"], -1)
        return cls(feature_rows(columns.T).columns, tuple(record.get("fields", ())) or None)


def as_text(array: Floats) -> str:
    """Every bit of its numbers, for a stored record. The shape is not kept."""
    return base64.b64encode(array.astype("<f8").tobytes()).decode()


def from_text(text: str) -> Floats:
    return np.frombuffer(base64.b64decode(text), "<f8")


def read_arms(arms: Any, featured: bool) -> tuple[tuple[Hashable, ...], Features | None]:
    """The arms' names, and their features if they are a matrix. If the model uses features, tuples may be its rows."""
    first = arms[0] if isinstance(arms, list | tuple) and len(arms) > 0 else None
    nested = isinstance(first, list | np.ndarray) and (featured or _real(first))
    nested |= featured and hasattr(first, "keys") and type(first).__hash__ is None
    if not (getattr(arms, "ndim", 0) >= 2 or nested or (featured and isinstance(first, tuple) and _real(first))):
        return arm_names(arms), None
    features = feature_rows(arms)
    return arm_names(range(features.columns.shape[1])), features


def _real(row: Any) -> bool:
    return all(isinstance(value, int | float | np.number) for value in np.asarray(row, object).flat)


def feature_rows(matrix: Any) -> Features:
    """Check a user's matrix, and copy it."""
    wanted = "The arms must be a matrix of features, with an equally long row of numbers for each arm"
    fields = getattr(matrix, "columns", ())
    if isinstance(matrix, list | tuple) and any(map(_has_names, set(map(type, matrix)))):
        fields, matrix = _by_name(matrix)
    try:
        given = _numbers(matrix)
        require_room("The features", given.shape, "Use fewer rows or columns.")
        columns = np.array(given.T, float, order="C")
    except (TypeError, ValueError, OverflowError) as error:
        raise ArmwiseError(f"{wanted} ({error}). Turn categories into columns of 0 and 1.") from None
    if columns.ndim != 2 or not 0 < len(columns) <= WIDEST:
        raise ArmwiseError(f"{wanted} and 1 to {WIDEST:,} columns, but their shape is {given.shape}.")
    if not (allowed := abs(columns) <= LARGEST_FEATURE).all():
        row, column = np.argwhere(~allowed.T)[0]
        raise ArmwiseError(
            f"Row {row}, column {column} of the features is {columns[column, row]}. Each must be finite and at most "
            f"{LARGEST_FEATURE:g} in size: fill it in, or leave the row out."
        )
    columns.flags.writeable = False
    return Features(columns, tuple(map(str, fields)) or None)


def _numbers(matrix: Any) -> Any:
    """NumPy alone would read a postcode as a quantity, and look behind a mask."""
    if any(str(dtype) == "category" for dtype in getattr(matrix, "dtypes", ())):
        raise TypeError("they hold categories")
    given = np.asarray(matrix)
    if given.dtype.kind not in "biufO":
        raise TypeError(f"they hold {given.dtype.name}")
    for kind in set(map(type, given.flat)) if given.dtype == object else ():
        if issubclass(kind, str | bytes | np.datetime64 | np.timedelta64):
            raise TypeError(f"they hold {kind.__name__}")
    return np.where(matrix.mask, np.nan, given) if hasattr(matrix, "filled") else given


def _has_names(kind: type) -> bool:
    return hasattr(kind, "keys") or hasattr(kind, "_asdict")


def _by_name(rows: Any) -> tuple[list[Any], list[list[Any]]]:
    """The features' names and the matrix, from dicts, pandas Series or named tuples."""
    records = [_record(k, row) for k, row in enumerate(rows)]
    for k, record in enumerate(records):
        if record.keys() != records[0].keys():
            raise ArmwiseError(f"Row {k}, {record!r:.80}, has other features than row 0. Give all the same.")
    return list(records[0]), [[record[field] for field in records[0]] for record in records]


def _record(k: int, row: Any) -> Mapping[Any, Any]:
    if type(row) is dict:
        return row
    if not _has_names(type(row)):
        raise ArmwiseError(f"Row {k}, {row!r:.80}, has other features than the rows that name theirs. Name them all.")
    if len(record := dict(row if hasattr(row, "keys") else row._asdict())) < len(row):
        raise ArmwiseError(f"Row {k} names a feature twice. Give each once.")
    return record
