"""Arms that are a list of names."""

from collections import Counter
from collections.abc import Hashable, Iterable
from itertools import islice

import numpy as np

from armwise.errors import ArmwiseError

MOST_ARMS = 1_000_000


def arm_names(arms: Iterable[Hashable]) -> tuple[Hashable, ...]:
    """Check a user's arms: two or more, each hashable and listed once."""
    if isinstance(arms, str | bytes) or not isinstance(arms, Iterable):
        raise ArmwiseError(f"arms must be a list of names, such as ['a', 'b'], not {arms!r}.")
    if isinstance(arms, set | frozenset):
        arms = sorted(arms, key=repr)  # a set's order changes between runs, and a seed must not
    names = tuple(arm.item() if isinstance(arm, np.generic) else arm for arm in islice(arms, MOST_ARMS + 1))
    if len(names) > MOST_ARMS:
        raise ArmwiseError(f"There are more than {MOST_ARMS:,} arms, which is the limit.")
    if len(names) < 2:
        raise ArmwiseError(f"At least two arms are needed to choose between, and there are {len(names)}.")
    try:
        (name, times), *_ = Counter(names).most_common(1)
    except TypeError as error:
        raise ArmwiseError(
            f"Arms must be hashable, such as strings or numbers ({error}). Name them: find takes {{name: object}}."
        ) from None
    if times > 1:
        raise ArmwiseError(f"The arm {name!r} is listed {times} times. Give each arm once.")
    return names
