"""What every problem supplies, and the random numbers that its rewards are made from."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from armwise.errors import ArmwiseError
from armwise.models.model import Model
from armwise.numerics.parts import kernel
from armwise.numerics.state import Floats

Streams = NDArray[np.uint64]


class World(Protocol):
    """A problem's compiled rewards. Each arm has its own random stream, so that policies meet the same luck."""

    def pay(self, arm: int, mean: float, step: int, lap: int, streams: Streams) -> float:
        """A reward of the arm with this mean, for ask number `step`, in round number `lap`."""


@dataclass(frozen=True)
class Problem:
    arms: int
    model: Model  # the one that a simulation uses unless it is given another
    means: Callable[[np.random.Generator, int], Floats]  # a row for each of so many runs
    world: Callable[[], World]
    rewards: Floats | None  # the values that a model must allow; None if they have no bounds
    examples: int | None = None


@kernel
def uniform(streams: Streams, k: int) -> float:
    """The next number in (0, 1) of stream k (SplitMix64)."""
    streams[k] += np.uint64(0x9E3779B97F4A7C15)
    z = streams[k]
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return (float(np.int64((z ^ (z >> np.uint64(31))) >> np.uint64(12))) + 0.5) * 2.0**-52


def numbers(name: str, values: Any, dimensions: int) -> Floats:
    """Return a user's list or table as a read-only array of finite floats, or refuse it."""
    shape = "a list of" if dimensions == 1 else "a table of"
    try:
        array = np.array(values, float, order="C")
    except (TypeError, ValueError, OverflowError) as error:
        raise ArmwiseError(f"{name} must be {shape} numbers: {error}") from None
    if array.ndim != dimensions or array.size == 0 or not np.isfinite(array).all():
        raise ArmwiseError(f"{name} must be {shape} finite numbers, with none missing.")
    array.flags.writeable = False
    return array


def fixed(means: Floats) -> Callable[[np.random.Generator, int], Floats]:
    if len(means) < 2:
        raise ArmwiseError(f"At least two arms are needed to choose between, and there are {len(means)}.")
    return lambda rng, runs: np.tile(means, (runs, 1))
