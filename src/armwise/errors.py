"""The errors that armwise raises on purpose."""

import math
import numbers
from collections.abc import Iterable
from itertools import islice
from typing import Any

MOST_NUMBERS = 500_000_000  # in one table, which is 4 GB


class ArmwiseError(Exception):
    """Bad input, or a request that cannot be met. The message names the value, the cause and the remedy."""


class ConflictError(ArmwiseError):
    """A decision or split was already settled in another way, or an experiment was stored with other settings."""


class LateRewardError(ConflictError):
    """A reward came after its window had ended and the decision had been given the default."""


class UnknownIdError(ArmwiseError):
    """No decision or split has this id, or no stored experiment this name."""


class StorageError(ArmwiseError):
    """The database failed. All that was acknowledged is kept, and the call can be repeated."""


class PoolError(ArmwiseError):
    """A pool gave no new candidate that can be used. No decision was made, and all else is kept."""


def damaged(fault: str) -> StorageError:
    return StorageError(f"The experiment's log is damaged: {fault}. Restore the database from a backup.")


def describe_error(error: BaseException) -> str:
    """What users' code raised, as a clause of a message."""
    text = str(error) if isinstance(error, ArmwiseError) else f"{type(error).__name__}: {error}"
    return text.rstrip(":. \n")


def whole_number(name: str, value: object, *, least: int = 1, most: float = math.inf) -> int:
    """Return the argument `name` as an int, or refuse it."""
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or int(value) < least:
        raise ArmwiseError(f"{name} must be a whole number of at least {least}, not {value!r}.")
    if int(value) > most:
        raise ArmwiseError(f"{name} is {value:,}, past the limit of {most:,}.")
    return int(value)


def require_room(what: str, shape: Iterable[int], remedy: str) -> None:
    """Refuse a table that would exhaust memory, before it is made."""
    if math.prod(shape := tuple(shape)) > MOST_NUMBERS:
        sides = " by ".join(f"{side:,}" for side in shape)
        raise ArmwiseError(f"{what} would take {sides} numbers, past the limit of {MOST_NUMBERS:,}. {remedy}")


def at_most(name: str, values: Iterable[Any], most: int) -> list[Any]:
    """Return the argument `name` as a list, or refuse it without reading on, since it may have no end."""
    if len(listed := list(islice(values, most + 1))) > most:
        raise ArmwiseError(f"{name} has more than {most:,} entries, which is the limit.")
    return listed


def real_number(
    name: str,
    value: object,
    *,
    above: float = -math.inf,
    least: float = -math.inf,
    below: float = math.inf,
    most: float = math.inf,
) -> float:
    """Return the argument `name` as a finite float inside the given limits, or refuse it."""
    real = isinstance(value, numbers.Real) and not isinstance(value, bool)
    number = float(value) if real and abs(value) < 1e308 else math.nan  # type: ignore[arg-type]
    if above < number < below and least <= number <= most:
        return number
    limits = {"above": above, "of at least": least, "below": below, "at most": most}
    wanted = " and ".join(f"{words} {limit:g}" for words, limit in limits.items() if math.isfinite(limit))
    raise ArmwiseError(f"{name} must be a finite number{wanted and ' '}{wanted}, not {value!r}.")
