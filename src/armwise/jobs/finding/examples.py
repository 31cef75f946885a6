"""Users' collections of examples, read by position."""

import itertools
from collections.abc import Callable, Mapping, Set
from typing import Any, NamedTuple

from armwise.errors import ArmwiseError

MOST_STREAMED = 10_000_000

_REMEDIES: dict[type, str] = {
    str: "Read the file, or split the text, into a list.",
    bytes: "Split it into a list.",
    int: "To number the examples, pass range(n).",
    Mapping: "Pass list(examples.items()), or a list of its keys or values.",
    Set: "A set has no order that a seed could reproduce: pass sorted(examples).",
}


class Examples(NamedTuple):
    size: int
    at: Callable[[int], Any]


def by_position(examples: Any) -> Examples:
    """Index a sequence, array, Series or data frame in place. Any other iterable is read to its end first."""
    for kind, remedy in _REMEDIES.items():
        if isinstance(examples, kind):
            raise ArmwiseError(f"examples must be a sequence of examples, not a {type(examples).__name__}. {remedy}")
    try:
        indexed = _index(examples if hasattr(examples, "__getitem__") else _read_all(examples))
    except TypeError as error:
        raise ArmwiseError(f"examples must be a list, array, data frame or other sequence: {error}.") from error
    if indexed.size == 0:
        raise ArmwiseError("examples is empty. Give at least one example, or leave the argument out.")
    return indexed


def _index(examples: Any) -> Examples:
    if not hasattr(examples, "iloc"):
        return Examples(len(examples), examples.__getitem__)
    if examples.ndim == 2 and examples.dtypes.nunique() > 1:
        # A plain row would turn whole numbers into floats when another column holds floats.
        return Examples(len(examples), lambda row: examples.iloc[row : row + 1].astype(object).iloc[0])
    return Examples(len(examples), examples.iloc.__getitem__)


def _read_all(examples: Any) -> list[Any]:
    items = list(itertools.islice(examples, MOST_STREAMED + 1))
    if len(items) > MOST_STREAMED:
        raise ArmwiseError(
            f"examples gave more than {MOST_STREAMED:,} items, and all are needed to shuffle them. "
            "Cut it short with itertools.islice, or pass a sequence."
        )
    return items
