"""A policy's own copy of the data, renewed only when an arm's count has moved by a few percent.

Whatever is worked out from the copy holds until it changes, so most rounds cost nothing. Only `assigned` and `learned`
change it, so a replay arrives at the same copy. A pending ask counts as a score at its arm's posterior mean.
"""

import math
from typing import Any, NamedTuple, Protocol

import numpy as np

from armwise.board import Board, Setup
from armwise.models.features.rows import Rows
from armwise.models.gaussian import Gaussian, Normal
from armwise.models.independent.posterior import Posterior
from armwise.models.shapes.structure import FAINT, Points
from armwise.numerics.factor import Factor, fill, project
from armwise.numerics.parts import inlined, part
from armwise.numerics.state import Flags, Floats

_GRAIN = 1 / 32


class Source(Protocol):
    @property
    def mean(self) -> Floats:
        """Of each arm's posterior."""

    @property
    def dispersion(self) -> Floats:
        """The scores that make up a weight of 1."""

    def read(self, belief: Any, arm: int, points: Points) -> None:
        """Copy what is believed of the arm, or of all if it is −1."""

    def write(self, waiting: Floats, eligible: Flags, points: Points) -> None: ...


@part
class OwnScores(NamedTuple):
    """Where the model estimates the noise, a score's weight is the family's variance over that estimate."""

    low: float
    high: float
    pulls: Floats
    average: Floats
    mean: Floats
    dispersion: Floats

    def read(self, belief: Posterior, arm: int, points: Points) -> None:
        for k in range(max(arm, 0), arm + 1 if arm >= 0 else len(self.pulls)):
            self.pulls[k], self.average[k] = belief.pulls[k], belief.average[k]
            self.mean[k] = self.inside(belief.of(k).mean())
            self.dispersion[k] = max(belief.noise(k), FAINT) / max(points.variance(self.mean[k]), FAINT)

    def inside(self, mean: float) -> float:
        return min(max(mean, self.low), self.high)

    def write(self, waiting: Floats, eligible: Flags, points: Points) -> None:
        """Arms that are not eligible count as untried. What is left of a shape without them has that shape."""
        lowest = self.inside(self.mean[0])
        for arm in range(len(waiting)):
            n = self.pulls[arm] + waiting[arm] if eligible[arm] else 0.0
            points.weight[arm] = max(n / self.dispersion[arm], FAINT)
            if n > 0:
                shift = (self.mean[arm] - self.average[arm]) * (waiting[arm] / n)
                points.average[arm] = self.inside(self.average[arm] + shift)
                lowest = min(lowest, points.average[arm])
        for arm in range(len(waiting)):
            if points.weight[arm] == FAINT:
                points.average[arm] = lowest


@part
class SharedScores(NamedTuple):
    """The rewards are in the regression's factor, so the points are the pending asks alone."""

    known: Factor
    mean: Floats
    dispersion: Floats

    def read(self, belief: Rows, arm: int, points: Points) -> None:
        self.known.assign(belief.regression.factor.root, 1.0)
        project(belief.columns, belief.regression.theta, self.mean)
        fill(self.dispersion, belief.regression.fit.noise)

    def write(self, waiting: Floats, eligible: Flags, points: Points) -> None:
        for arm in range(len(waiting)):
            points.weight[arm], points.average[arm] = max(waiting[arm] / self.dispersion[arm], FAINT), self.mean[arm]


@part
class Digest(NamedTuple):
    """`assigned` and `learned` say whether the copy changed."""

    source: Source
    points: Points
    shared: bool  # every reward is news of all arms
    heard: Floats  # each arm's count when it was last read
    waiting: Floats

    def assigned(self, arm: int, board: Board) -> bool:
        moved = self.moved(arm, self.heard[arm], board)
        if moved:
            self.waiting[arm] = board.pending[arm]
        return moved

    def learned(self, arm: int, belief: Any, board: Board) -> bool:
        pulls, first, end = belief.moments.pulls, max(arm, 0), arm + 1 if arm >= 0 else len(self.heard)
        moved = arm < 0 and not self.shared
        for k in range(first, end):
            moved = moved or self.moved(k, pulls[k], board)
        if moved:
            self.source.read(belief, arm, self.points)
            for k in range(first, end):
                self.heard[k], self.waiting[k] = pulls[k], board.pending[k]
        return moved

    def moved(self, arm: int, heard: float, board: Board) -> bool:
        before = self.heard[arm] + self.waiting[arm]
        return _apart(self.heard[arm], heard) or _apart(before, heard + board.pending[arm])


@inlined
def _apart(before: float, now: float) -> bool:
    return bool(abs(now - before) > _GRAIN * before)


def new_digest(setup: Setup, known: Factor | None = None) -> Digest:
    """`known` is where to copy a regression's factor, for a model that has one."""
    model, arms = setup.model, setup.arms
    family = Normal(1.0) if known or isinstance(model, Gaussian) else model.family(setup.goal.minimize)
    points, (low, high) = Points(family, *np.zeros((2, arms))), family.support()
    edge = 1e-12 if model.bounded else 1e-90 if math.isfinite(low) or math.isfinite(high) else 0.0
    source: Source = (
        SharedScores(known, *np.zeros((2, arms))) if known else OwnScores(low + edge, high - edge, *np.zeros((4, arms)))
    )
    source.read(model.posterior(arms, setup.goal.minimize), -1, points)
    return Digest(source, points, known is not None, *np.zeros((2, arms)))
