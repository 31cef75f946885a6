"""Runs of the real engine, one at a time and within a bounded effort."""

import dataclasses
import math
import time
from typing import NamedTuple

import numpy as np

from armwise.experiment.definition import Definition
from armwise.experiment.seeds import Seeds
from armwise.jobs.simulating.player import Player
from armwise.jobs.simulating.trials import Timing
from armwise.numerics.state import Floats, Words, integers
from armwise.problems.problem import Problem


class Effort(NamedTuple):
    seconds: float
    seeds: Seeds

    def asks(self, definition: Definition, arms: int | None = None) -> float:
        """What a usual machine makes in half the time. Stopping at a count makes a plan repeatable."""
        free, arms = definition.policy.design == "free", arms or definition.setup.arms
        return self.seconds / 2 / (4e-7 + 2e-8 * arms if free else 6e-8 * (1 + math.sqrt(arms) / 10))

    def part(self, share: float) -> "Effort":
        return Effort(self.seconds * share, self.seeds)


class Rehearsal:
    """Each run starts afresh, or from the `state` of a live engine."""

    def __init__(self, problem: Problem, definition: Definition, effort: Effort, state: Words | None = None) -> None:
        goal = dataclasses.replace(definition.setup.question, min_duration=None)
        definition = dataclasses.replace(definition, setup=dataclasses.replace(definition.setup, goal=goal))
        self._player = Player(problem, definition, Timing(2**60, 1, 0, 0), effort.seeds, integers(0))
        self._outcome, self._curve = integers((1, 3)), np.zeros((1, 0))
        self.engine, self.luck = self._player.engine, effort.seeds.world(0)
        if state is not None:
            self._player.start[:] = self._player.state[:] = state
        self._first = int(self.engine.board.now.asked)
        self.asks_left, self._deadline = effort.asks(definition), time.thread_time() + effort.seconds

    @property
    def seconds_left(self) -> float:
        return self._deadline - time.thread_time()

    def run(self, means: Floats, asks: float = math.inf, seconds: float = math.inf) -> tuple[float, bool]:
        """The asks that a run took, and whether it ended within these limits. If the examples ran out, infinity."""
        player, now = self._player, self.engine.board.now
        streams = self.luck.bit_generator.random_raw((1, len(means) + 1))
        arrays = np.array([means]), streams, self._outcome, self._curve
        player.place.run, player.place.begun = 0, False
        taken, deadline = 0, min(time.thread_time() + seconds, self._deadline)
        with np.errstate(over="ignore"):  # uncompiled, the streams' arithmetic warns that it wraps round
            while taken == 0 or (taken < asks and time.thread_time() < deadline):
                player.advance(*arrays, most=int(min(max(asks - taken, 1), 2**60)))
                taken = int(now.asked) - self._first
                if player.place.run:
                    break
        self.asks_left -= taken
        ended = bool(player.place.run)
        return math.inf if ended and not self._outcome[0, 2] else taken, ended
