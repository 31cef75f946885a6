"""Lengths of time as people write them."""

import datetime
import re

from armwise.errors import ArmwiseError, real_number

_SECONDS = {"week": 604_800, "day": 86_400, "hour": 3600, "minute": 60, "second": 1}
_UNITS = {"hr": 3600, "min": 60, "sec": 1} | {name[:end]: size for name, size in _SECONDS.items() for end in (1, None)}
_LONGEST = 100 * 365 * 86_400


def seconds(name: str, value: object) -> float:
    """Read a number of seconds, a timedelta, or text such as "90s", "30m", "24h" or "7 days"."""
    if isinstance(value, datetime.timedelta):
        value = value.total_seconds()
    elif isinstance(value, str):
        match = re.fullmatch(r"\s*([0-9]+\.?[0-9]*)\s*([a-z]+?)s?\s*", value.lower())
        if not match or match[2] not in _UNITS or match[0].strip().endswith("ms"):
            raise ArmwiseError(f"{name} must be a length of time such as '90s', '30m', '24h' or '7d', not {value!r}.")
        value = float(match[1]) * _UNITS[match[2]]
    return real_number(f"{name}, in seconds,", value, above=0, below=_LONGEST)


def spoken(length: float) -> str:
    """In the largest unit that divides it."""
    unit, size = next(((unit, size) for unit, size in _SECONDS.items() if length % size == 0), ("second", 1))
    return f"{length / size:,.6g} {unit}{'' if length == size else 's'}"
