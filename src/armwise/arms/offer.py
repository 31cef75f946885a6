"""The rows of features that one ask chooses among, as users give them."""

import operator
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from armwise.arms.features import LARGEST_FEATURE, feature_rows
from armwise.arms.names import MOST_ARMS
from armwise.errors import ArmwiseError
from armwise.numerics.state import Floats

LONGEST_NAME = 200  # bytes
_WORD = "<u4"  # a float holds so many bytes of a name exactly


class Listing(NamedTuple):
    columns: Floats  # a row for each feature
    fields: tuple[str, ...] | None = None  # the features' names
    labels: Floats | None = None  # each row's name, as numbers that can be logged


def read_offer(arms: Any, fields: tuple[str, ...] | None) -> Listing:
    """A matrix, a data frame, a list of rows with named features, or {name: row}. Named features follow `fields`."""
    if type(arms) is np.ndarray and arms.ndim == 2 and arms.dtype == float and _ordinary(arms):
        return Listing(arms.T)
    labels = None
    if isinstance(arms, Mapping) and arms:
        labels, arms = _labels(arms), list(arms.values())
    if isinstance(arms, Mapping | list | tuple) and not arms:
        raise _miscounted(0)
    features = feature_rows(arms)
    columns, named = features.columns, features.fields
    if not 0 < columns.shape[1] <= MOST_ARMS:
        raise _miscounted(columns.shape[1])
    if named is not None and named != fields:
        order = _order(named, fields or named)
        columns, named = columns[order], fields or named
    return Listing(columns, named, labels)


def _ordinary(rows: Floats) -> bool:
    """One quick sum that nearly all good matrices pass. The others get the checks that can name a fault."""
    return rows.size > 0 and len(rows) <= MOST_ARMS and bool(np.vdot(rows, rows) < LARGEST_FEATURE**2)


def name_of(label: Floats) -> Any:
    """None if the row had no name. A label from a narrower scene ends in NaN."""
    text = np.fmax(label, 0).astype(_WORD).tobytes().rstrip(b"\0")
    return None if not text else (int if text.endswith(b"i") else str)(text[:-1].decode("utf-8", "surrogatepass"))


def _labels(names: Any) -> Floats:
    """A last letter gives the type, and keeps the padding apart from the name."""
    texts = [name + "s" if isinstance(name, str) else _digits(name) + "i" for name in names]
    encoded = [text.encode("utf-8", "surrogatepass") for text in texts]
    if len(longest := max(encoded, key=len)) > LONGEST_NAME + 1:
        name = texts[encoded.index(longest)]
        raise ArmwiseError(f"The name {name!r:.60}… is over {LONGEST_NAME} bytes long. Give its row a shorter one.")
    words = -(-len(longest) // 4)
    return np.array(encoded, f"S{4 * words}").view(_WORD).reshape(-1, words).astype(float)


def _digits(name: Any) -> str:
    if isinstance(name, bool) or not isinstance(name, int | np.integer) or abs(number := operator.index(name)) > 1e100:
        raise ArmwiseError(f"A row's name must be text or a whole number, not a {type(name).__name__}. Use str(name).")
    return str(number)


def _order(named: tuple[str, ...], fields: tuple[str, ...]) -> list[int]:
    places = {name: k for k, name in enumerate(named)}
    if len(places) < len(named):
        twice = next(name for k, name in enumerate(named) if places[name] != k)
        raise ArmwiseError(f"The offer has the feature {twice!r:.80} twice. Give each once.")
    if odd := sorted(places.keys() ^ set(fields)):
        verb = "has the unknown" if odd[0] in places else "lacks the"
        raise ArmwiseError(f"The offer {verb} feature {odd[0]!r:.80}. Give exactly these: {list(fields)!r:.300}.")
    return [places[name] for name in fields]


def _miscounted(rows: int) -> ArmwiseError:
    return ArmwiseError(f"The offer has {rows:,} rows. Give arms= from 1 to {MOST_ARMS:,} to choose among.")
