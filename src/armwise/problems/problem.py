"""What every problem supplies, and the random numbers that its rewards are made from."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from armwise.errors import ArmwiseError, require_room
from armwise.models.model import Model
from armwise.numerics.parts import kernel, part
from armwise.numerics.state import Floats
from armwise.scenes.scene import Scene

Streams = NDArray[np.uint64]


class World(Protocol):
    """A problem's compiled rewards. Each arm has its own random stream, so that policies meet the same luck."""

    def pay(self, arm: int, mean: float, step: int, lap: int, streams: Streams) -> float:
        """A reward of the arm with this mean, for ask number `step`, in round number `lap`."""


@runtime_checkable
class Truth(Protocol):
    """What a world adds if it draws its own truth, or if an arm's mean depends on the world's state."""

    def begin(self, means: Floats, streams: Streams) -> None:
        """Start a run. It may rewrite `means`; regret is measured from the best of them."""

    def mean_now(self, arm: int, mean: float) -> float:
        """The mean of the arm's next reward, given its entry in `means`."""


@runtime_checkable
class Stagehand(Protocol):
    """What a world adds for a scene. `detail` and `items` are the engine's, of the decision in hand."""

    def stage(self, means: Floats, detail: Floats, streams: Streams) -> bool:
        """Before a choice, write what the learner is shown. Return whether `means` was rewritten for this round."""

    def outcome(self, arm: int, mean: float, detail: Floats, items: Floats, streams: Streams) -> float:
        """After it, write any items, and return the mean of the action that was chosen."""


@part
class Given(NamedTuple):
    """The truth is the problem's `means`."""

    unused: bool = False  # a part needs a field

    def begin(self, means: Floats, streams: Streams) -> None:
        pass

    def mean_now(self, arm: int, mean: float) -> float:
        return mean

    def stage(self, means: Floats, detail: Floats, streams: Streams) -> bool:
        return False

    def outcome(self, arm: int, mean: float, detail: Floats, items: Floats, streams: Streams) -> float:
        return mean


class Reservoir(NamedTuple):
    """What a problem adds if its arms are drawn from a pool."""

    seated: Callable[[int], "Problem"]  # the problem with so many slots
    quantile: Callable[[float, bool], float]  # the least good mean in this top fraction, given `minimize`
    regret_from: float | None

    def bar(self, goal: Any) -> float:
        """The mean that answers or earnings are held to."""
        if goal.of_pool and self.regret_from is not None:
            raise ArmwiseError("regret_from is for Earn, and TopFraction has its own fraction. Leave it out.")
        return self.quantile(goal.fraction if goal.of_pool else self.regret_from or 0.05, goal.minimize)


@dataclass(frozen=True, repr=False)
class Problem:
    """A made-up world for `simulate` and `plan`. The functions of `aw.problems` make them."""

    arms: int
    model: Model  # the one that a simulation uses unless it is given another
    means: Callable[[np.random.Generator, int], Floats]  # a row for each of so many runs
    world: Callable[[], World]
    rewards: Floats | None  # the values that a model must allow; None if they have no bounds
    examples: int | None = None
    # If the world pays coded outcomes: the problem as another model sees it, or a refusal.
    recast: Callable[[Model], "Problem"] | None = None
    prompt: bool = False  # its world follows the learner's state, so rewards cannot wait
    awkward: float = 0.0  # where rewards have no bounds, one that a model must allow
    tide: Any = None  # how the means drift, if they do
    lai_robbins: Callable[[bool], float] | None = None  # for fixed means, the factor of ln t, given `minimize`
    # If the truth is drawn from the model's prior: a bound on the information ratio times the best arm's entropy.
    information: float | None = None
    featured: bool = False  # its world has `columns`, the features of the run in hand
    rows: Floats | None = None  # a sparse problem's features, if every run has the same
    scene: Scene | None = None  # with all the terms and the room that a run will need
    sds: Floats | None = None  # of each arm's rewards, if its model does not say
    truth: Any = None  # what a question's `supposing` is given, if the means do not say all
    laws: Sequence[Any] | None = None  # each arm's `Atoms`, if they are fixed and listed
    reservoir: Reservoir | None = None

    def __repr__(self) -> str:
        arms = f" with {self.arms:,} arms" if self.scene is None else ""  # a scene's may only stand in for them
        return f"<Problem{arms} for {self.model}>"

    def under(self, model: Model) -> "Problem":
        """The problem as `model` sees it, if it suits."""
        if model.featured and not (self.featured or self.scene):
            raise ArmwiseError(f"{model} needs a problem with features, such as aw.problems.linear.")
        if self.recast is not None:
            return self if model == self.model else self.recast(model)
        if model.coded:
            raise ArmwiseError(f"{model} needs a problem that gives its outcomes. Use aw.problems.hypotheses(model).")
        if self.rewards is None and model.bounded:
            raise ArmwiseError(f"This problem's rewards have no bounds, so {model} does not suit it. Use Gaussian().")
        if self.rewards is None and not model.allows(self.awkward):
            raise ArmwiseError(f"This problem pays rewards such as {self.awkward}, unlike {model}. Leave model out.")
        return self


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
    require_room(name, (len(values),) if isinstance(values, range) else getattr(values, "shape", ()), "Give fewer.")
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
