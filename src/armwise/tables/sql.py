"""SQL that reads a cell as text or as a number."""

from collections.abc import Iterable

YES = ("true", "yes")
NO = ("false", "no")
MISSING = ("", "na", "n/a", "#n/a", "nan", "-nan", "null", "none")
INFINITY = "'infinity'::DOUBLE"


def literal(value: str) -> str:
    return "'" + value.replace("'", "''") + "'"


def literals(values: Iterable[str]) -> str:
    return ", ".join(map(literal, values))


def text(cell: str) -> str:
    """The cell without the spaces around it, no-break spaces included."""
    return f"trim({cell}::VARCHAR)"


def filled(cell: str) -> str:
    """Whether the cell holds more than spaces. Most cells pass on their first byte, without being trimmed."""
    return f"CASE WHEN {cell}::VARCHAR BETWEEN '!' AND '~' THEN true ELSE coalesce({text(cell)} <> '', false) END"


def number(cell: str, *, decimal_comma: bool, otherwise: str) -> str:
    """The cell as a finite DOUBLE, NULL if it is missing, and `otherwise` if it is anything else."""
    # Beside decimal commas a point may group thousands, so it is made unreadable.
    digits = f"translate({cell}::VARCHAR, ',.', '.?')" if decimal_comma else cell
    value, word = f"try_cast({digits} AS DOUBLE)", f"lower(coalesce({text(cell)}, ''))"
    return (
        f"CASE WHEN isfinite({value}) THEN {value} WHEN {word} IN ({literals(YES)}) THEN 1 "
        f"WHEN {word} IN ({literals(NO)}) THEN 0 WHEN {word} IN ({literals(MISSING)}) THEN NULL ELSE {otherwise} END"
    )


def shows_decimal_comma(cell: str) -> str:
    """Whether the cell has a comma that can only be a decimal mark: 0,125 and 12,5, but not 1,250."""
    return (
        rf"regexp_full_match({text(cell)}, '[+-]?\d*,\d+([eE][+-]?\d+)?') "
        rf"AND NOT regexp_full_match({text(cell)}, '[+-]?[1-9]\d{{0,2}},\d{{3}}')"
    )
