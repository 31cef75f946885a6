"""Arms that are a list of names."""

from collections import Counter
from collections.abc import Hashable, Iterable
from itertools import islice

import numpy as np

from armwise.errors import ArmwiseError

MOST_ARMS = 1_000_000
MOST_DIGITS = 4300  # Python writes no longer whole number as text, so it could be neither shown nor stored

_TOO_LONG = 10**MOST_DIGITS


def too_long(value: object) -> bool:
    return isinstance(value, int) and abs(value) >= _TOO_LONG


def arm_names(arms: Iterable[Hashable]) -> tuple[Hashable, ...]:
    """Check a user's arms: two or more, each hashable and listed once."""
    if isinstance(arms, str | bytes) or not isinstance(arms, Iterable):
        raise ArmwiseError(f"arms must be a list of names, such as ['a', 'b'], not {arms!r:.80}.")
    if isinstance(arms, set | frozenset):
        arms = sorted(arms, key=repr)  # a set's order changes between runs, and a seed must not
    names = tuple(arm.item() if isinstance(arm, np.generic) else arm for arm in islice(arms, MOST_ARMS + 1))
    if len(names) > MOST_ARMS:
        raise ArmwiseError(f"There are more than {MOST_ARMS:,} arms, which is the limit.")
    if any(map(too_long, names)):
        raise ArmwiseError(f"An arm is a number of over {MOST_DIGITS:,} digits. Give it as text, as hex() does.")
    if len(names) < 2:
        found = f"there is only {names[0]!r:.80}" if names else "there are none"
        raise ArmwiseError(f"At least two arms are needed to choose between, and {found}.")
    try:
        (name, times), *_ = Counter(names).most_common(1)
    except TypeError as error:
        raise ArmwiseError(
            f"Arms must be hashable, such as strings or numbers ({error}). Name them: find takes {{name: object}}."
        ) from None
    if times > 1:
        raise ArmwiseError(f"The arm {name!r:.80} is listed {times} times. Give each arm once.")
    return names
