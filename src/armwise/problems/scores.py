"""Arms scored on shared examples."""

from typing import Any, NamedTuple

import numpy as np

from armwise.errors import ArmwiseError
from armwise.models.bounded import Bounded
from armwise.numerics.parts import part
from armwise.numerics.state import Floats, Ints, scalars
from armwise.problems.noise import coin
from armwise.problems.problem import Problem, Streams, fixed, numbers, uniform


class Shuffle:
    dealt: int


@part
class Sheet(NamedTuple):
    scores: Floats
    noisy: bool
    order: Ints
    shuffle: Shuffle

    def pay(self, arm: int, mean: float, step: int, lap: int, streams: Streams) -> float:
        order = self.order
        if lap == self.shuffle.dealt:  # one more step of a Fisher-Yates shuffle, on the stream after the arms'
            k = lap + int(uniform(streams, len(streams) - 1) * (len(order) - lap))
            order[lap], order[k] = order[k], order[lap]
            self.shuffle.dealt += 1
        score = float(self.scores[arm, order[lap]])
        return coin(score, streams, arm) if self.noisy else score


def table(scores: Any, *, noisy: bool = False) -> Problem:
    """Known scores, a row for each arm and a column for each example, revealed in a new order in each run.

    With `noisy`, a score is the chance of a reward of 1, as under a sampled judge.
    """
    known = numbers("scores", scores, 2)
    low, high = min(known.min(), 0.0), max(known.max(), 1.0)
    if noisy and (low, high) != (0, 1):
        raise ArmwiseError("With noisy=True the scores are chances, so they must lie between 0 and 1.")
    arms, examples = known.shape

    def world() -> Sheet:
        return Sheet(known, bool(noisy), np.arange(examples), scalars(Shuffle))

    rewards = np.array([0.0, 1.0]) if noisy else np.unique(known)
    sds = np.sqrt(known.mean(axis=1) * (1 - known.mean(axis=1))) if noisy else known.std(axis=1)
    return Problem(arms, Bounded(low, high), fixed(known.mean(axis=1)), world, rewards, examples, sds=sds)
