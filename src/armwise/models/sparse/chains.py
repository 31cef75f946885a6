"""A sparse posterior on θ, kept as a few Markov chains that follow the rewards."""

import math
from typing import NamedTuple

import numpy as np

from armwise.models.features.summary import let_pass
from armwise.models.sparse.slab import NOISE, RATE, Point, Sampler, Slab
from armwise.models.sparse.stream import Stream, new_stream
from armwise.models.sparse.tally import Tally, twin
from armwise.numerics.factor import copy_into
from armwise.numerics.parts import inlined, kernel, part
from armwise.numerics.state import Floats, scalars

CHAINS = 4
MOVES = 16  # of each chain, when it follows the data
_EARLY = 200  # it follows each of so many scores
_GROWTH = 0.02  # and then whenever the data has grown by this share, so a replay of n rewards has O(ln n) of them
_MOVED = 0.05  # or sooner, once the scores' leverages sum to this
_NOVEL = 0.25  # the least leverage of scores, over their share of all the data on one feature or row
_MOST_RUNS = 16  # at once, after a batch of totals


class Course:
    logistic: bool  # never
    half_life: float
    noise: float  # the chains' average
    heard: float  # scores so far
    epoch: int  # how often the chains have followed the data
    late: bool  # the epoch began once not every score was followed
    unfollowed: float  # scores since then
    moved: float  # the sum of their leverages
    lagging: bool  # `followed` holds the data without them
    unfaded: float


@part
class Chains(NamedTuple):
    """Only rewards move the chains. Draws come from a copy of one, with random numbers set by `epoch`.

    So draws are a function of the log, and a replay, which makes none, arrives at the same ones. Draws from the data
    as it was last followed are the same throughout an epoch, so decisions can share them.
    """

    fit: Course
    tally: Tally
    followed: Tally
    slab: Slab
    sampler: Sampler
    stream: Stream
    theta: Floats  # these three have a row for each chain, and one for the copy
    inclusion: Floats
    scales: Floats
    spare: Floats  # room for one draw

    def learn(self, x: Floats, y: float, count: float = 1.0, squares: float = 0.0, more: bool = False) -> float:
        """As `Regression.learn`."""
        self.note(x, -1, y, count, squares)
        if not more:
            self.follow()
        return count

    def note(self, x: Floats, arm: int, y: float, count: float, squares: float, share: float = 0.0) -> None:
        """Take in scores as `Tally.add` does. They are this `share` of their row's. `follow` must come next."""
        _note(self, x, arm, y, count, squares, share)

    def due(self, weight: float) -> bool:
        return weight <= _EARLY or self.fit.unfollowed >= _GROWTH * weight or not self.fit.moved < _MOVED

    def follow(self) -> None:
        if self.fit.unfollowed > 0 and self.due(self.tally.sums.weight):
            _follow(self)

    def outdate(self) -> None:
        """Have the next score followed, since the earlier ones have been changed."""
        self.fit.moved = math.inf

    def fade(self, count: float) -> float:
        kept = let_pass(self.fit, count)
        if kept < 1:
            self.tally.scale(kept)
            self.outdate()
        return kept

    def weight_at(self, mean: float) -> float:
        return 1.0

    def branch(self, chain: int, lane: int) -> None:
        """Make the copy that `draw` moves. Each `lane` has random numbers of its own."""
        copy_into(self.theta[chain], self.theta[CHAINS])
        copy_into(self.inclusion[chain], self.inclusion[CHAINS])
        copy_into(self.scales[chain], self.scales[CHAINS])
        self.stream.seed(self.fit.epoch, (1 + lane) * CHAINS + chain)
        if self.fit.epoch == 0:  # no reward has moved the chain from its start
            _run(self, self.tally, CHAINS, 4 * MOVES, self.spare)

    def draw(self, moves: int, out: Floats, as_followed: bool = False) -> None:
        """Write a θ in each row, so many moves apart, given all the data or else that of the epoch's start."""
        _run(self, self.followed if as_followed and self.fit.lagging else self.tally, CHAINS, moves, out)
        for m in range(len(out)):
            _unscale(out[m], self.tally.sizes)


@inlined
def _unscale(theta: Floats, sizes: Floats) -> None:
    for j in range(len(theta)):
        theta[j] /= sizes[j]


@kernel
def _note(self: Chains, x: Floats, arm: int, y: float, count: float, squares: float, share: float) -> None:
    fit, weight = self.fit, self.tally.sums.weight + count
    fit.heard, fit.unfollowed = fit.heard + count, fit.unfollowed + count
    if not self.due(weight):
        fit.moved += max(_leverage(self, x, y, count), _NOVEL * max(share, self.tally.novelty(x, count)))
    if not (fit.lagging or self.due(weight)):
        self.followed.assign(self.tally)
        fit.lagging = True
    self.tally.add(x, arm, y, count, squares)


@inlined
def _leverage(self: Chains, x: Floats, y: float, count: float) -> float:
    """The chains' variance of x·θ over the noise of these scores, and more in proportion if the scores surprise.

    It misses a rare feature that no chain holds, which is what `_NOVEL` is for.
    """
    mean = squares = 0.0
    for chain in range(CHAINS):
        theta, step = self.theta[chain], -mean
        for j in range(len(theta)):
            step += x[j] * theta[j] / self.tally.sizes[j] if theta[j] != 0 else 0.0
        mean, squares = mean + step / (chain + 1), squares + step * step * chain / (chain + 1)
    precision = count / self.fit.noise
    return squares / (CHAINS - 1) * precision * max((y - mean) ** 2 * precision, 1.0)


@kernel
def _run(self: Chains, tally: Tally, chain: int, moves: int, out: Floats) -> None:
    point = Point(self.theta[chain], self.inclusion[chain], self.scales[chain])
    self.sampler.run(tally, self.slab.among(tally.sums.features), point, self.stream, moves, out)


@kernel
def _follow(self: Chains) -> None:
    fit = self.fit
    runs = int(min(fit.unfollowed / max(_GROWTH * self.tally.sums.weight, 1.0), _MOST_RUNS))
    fit.unfollowed = fit.moved = fit.noise = 0.0
    fit.epoch, fit.lagging, fit.late = fit.epoch + 1, False, self.tally.sums.weight > _EARLY
    for chain in range(CHAINS):
        self.stream.seed(fit.epoch, chain)
        for _ in range(max(runs, 1)):
            _run(self, self.tally, chain, MOVES, self.spare)
        fit.noise += self.scales[chain, NOISE] / CHAINS


def new_chains(tally: Tally, slab: Slab, sampler: Sampler, half_life: float | None) -> Chains:
    d, rate = slab.dimension, slab.expected() / slab.dimension
    fit = scalars(Course, half_life=half_life or math.inf, noise=1.0 if math.isnan(slab.noise) else slab.noise)
    theta, inclusion, scales = np.zeros((CHAINS + 1, d)), np.full((CHAINS + 1, d), rate), np.zeros((CHAINS + 1, 3))
    scales[:, RATE] = rate
    return Chains(fit, tally, twin(tally), slab, sampler, new_stream(), theta, inclusion, scales, np.zeros((1, d)))
