"""Random choices among arms."""

import numpy as np

from armwise.numerics.parts import inlined, kernel
from armwise.numerics.state import Flags, Floats


@kernel
def locate(cumulative: Floats, uniform: float) -> int:
    """The index whose step in the running sums holds `uniform` times their total. Empty steps are never chosen."""
    target = uniform * cumulative[len(cumulative) - 1]
    low, high = 0, len(cumulative) - 1
    while low < high:
        middle = (low + high) >> 1
        if cumulative[middle] > target:
            high = middle
        else:
            low = middle + 1
    return low


@kernel
def below(count: int, rng: np.random.Generator) -> int:
    """A uniform whole number in [0, count)."""
    return int(rng.random() * count)


@kernel
def lowest(values: Floats) -> int:
    best, least = 0, values[0]
    for k in range(1, len(values)):
        if values[k] < least:
            best, least = k, values[k]
    return best


@inlined
def first_highest(values: Floats, eligible: Flags) -> int:
    first = -1
    for k in range(len(values)):
        first = k if eligible[k] and (first < 0 or values[k] > values[first]) else first
    return first


@inlined
def accumulate(weights: Floats, cumulative: Floats) -> float:
    """Write the running sums that `locate` takes, and return the last."""
    total = 0.0
    for k in range(len(weights)):
        total += weights[k]
        cumulative[k] = total
    return total


@kernel
def normalise(weights: Floats) -> None:
    total = 0.0
    for weight in weights:
        total += weight
    for k in range(len(weights)):
        weights[k] /= total


@kernel
def count_true(flags: Flags) -> int:
    count = 0
    for flag in flags:
        count += 1 if flag else 0
    return count


@kernel
def same(flags: Flags, others: Flags) -> bool:
    for k in range(len(flags)):  # noqa: SIM110 (Numba has no generators here)
        if flags[k] != others[k]:
            return False
    return True


@kernel
def nth_true(flags: Flags, n: int) -> int:
    """The index of true flag number n, counting from 0."""
    for k in range(len(flags)):
        n -= 1 if flags[k] else 0
        if n < 0:
            return k
    return -1
