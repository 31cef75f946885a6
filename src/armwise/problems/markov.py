"""A small MDP, sampled at any pair of state and action."""

from typing import Any, NamedTuple

import numpy as np

from armwise.errors import ArmwiseError
from armwise.goals.mdps.mdp import checked_chances
from armwise.models.bernoulli import Bernoulli
from armwise.numerics.draws import locate
from armwise.numerics.parts import part
from armwise.numerics.state import Floats
from armwise.problems.noise import coin
from armwise.problems.problem import Problem, Streams, fixed, numbers, uniform


@part
class Simulator(NamedTuple):
    cumulative: Floats  # a row for each pair

    def pay(self, arm: int, mean: float, step: int, lap: int, streams: Streams) -> float:
        return coin(mean, streams, arm)

    def stage(self, means: Floats, detail: Floats, streams: Streams) -> bool:
        return False

    def outcome(self, arm: int, mean: float, detail: Floats, items: Floats, streams: Streams) -> float:
        for item in range(len(items)):
            items[item] = 1 + locate(self.cumulative[arm], uniform(streams, arm))
        return mean


def mdp(rewards: Any, transitions: Any) -> Problem:
    """For `BestMDPPolicy`: `rewards[s][a]` is the chance of a reward of 1, and `transitions[s][a][t]` that of state t.

    If states differ in their number of actions, give an entry of each for every pair, in the order of the goal's arms.
    """
    try:
        depth = 2 if np.ndim(rewards) == 2 else 1
    except ValueError:  # ragged: `numbers` says so
        depth = 1
    means, chances = numbers("rewards", rewards, depth), numbers("transitions", transitions, depth + 1)
    if chances.shape[:-1] != means.shape:
        raise ArmwiseError(
            f"rewards has the shape {means.shape} and transitions {chances.shape}. Give each reward a row."
        )
    if means.min() < 0 or means.max() > 1:
        raise ArmwiseError(f"rewards are chances from 0 to 1, and run from {means.min():g} to {means.max():g}.")
    rows = checked_chances(chances.reshape(means.size, -1))
    world = Simulator(numbers("transitions", rows.cumsum(axis=1), 2))
    truth = list(zip(means.ravel().tolist(), rows, strict=True))
    return Problem(means.size, Bernoulli(), fixed(means.ravel()), lambda: world, np.array([0.0, 1.0]), truth=truth)
