"""Choose the arm with the highest index, computing few of them.

An index rises with a level that all arms share, such as ln t. Each arm has a ceiling: its index at a level a little
above today's. The last arm chosen wins at once if it clears the others' ceilings, which is one cheap test, and so do
the twins that it tied with. Otherwise only the arms whose ceilings reach the best index so far are looked at, and
whole blocks of arms are passed over by their highest ceiling. The choice is that of computing them all.
"""

import math
from typing import NamedTuple, Protocol

import numpy as np

from armwise.board import Board
from armwise.models.independent.posterior import Posterior
from armwise.numerics.draws import below, count_true
from armwise.numerics.parts import inlined, part
from armwise.numerics.state import Floats, Ints, integers, scalars
from armwise.policies.earning.ties import share_tied, twins

_ROUNDING = 1e-7  # the most by which an index may be off, relative to its size


class IndexRule(Protocol):
    """`pending` asks of the arm have had no reward yet. They must lower its index, so that asks spread out."""

    def level(self, rounds: float) -> float:
        """The shared level, 0 or more, after so many decisions."""

    def value(self, arm: int, pending: float, level: float, posterior: Posterior) -> float:
        """It depends on the arm's own data alone, and never falls as the level rises. It may be infinite."""

    def reaches(self, arm: int, pending: float, level: float, posterior: Posterior, x: float) -> bool:
        """Whether the index is at least x, more cheaply than by computing it."""


class Track:
    top: float  # the level of the ceilings; negative if they are void
    least: float  # below this level they are too loose
    margin: float  # by which their level was raised, as a share of it
    wasted: int  # arms looked at in vain since then
    favourite: int  # the last arm chosen; news of any other makes `bar` infinite
    ties: int  # how many arms are listed in `tied`
    place: int  # the favourite's in that list
    bar: float  # the highest ceiling of all but the favourite and its twins


@part
class Indexer(NamedTuple):
    rule: IndexRule
    headroom: float
    shift: int  # a block holds 2 ** shift arms
    track: Track
    ceiling: Floats  # infinite where it is out of date
    peaks: Floats  # each block's two highest ceilings
    summit: Ints  # the arm with the highest
    tied: Ints

    def choose(self, belief: Posterior, board: Board, rng: np.random.Generator) -> int:
        return self.choose_at(self.rule.level(board.now.rounds), belief, board, rng)

    def choose_at(self, level: float, belief: Posterior, board: Board, rng: np.random.Generator) -> int:
        track = self.track
        arm, valid = track.favourite, track.least <= level <= track.top and track.bar < math.inf
        if valid and track.ties == 1 and board.eligible[arm] and self.clears(arm, level, belief, board):
            return arm
        if not (valid and track.ties > 1 and _twins_hold(self, level, belief, board)):
            _contest(self, level, belief, board)
        board.now.probability = 1 / track.ties
        track.place = below(track.ties, rng) if track.ties > 1 else 0
        track.favourite = self.tied[track.place]
        return int(track.favourite)

    def assigned(self, arm: int, board: Board) -> None:
        self.void(arm)

    def learned(self, arm: int, belief: Posterior, board: Board) -> None:
        if arm < 0:
            self.track.top = -1.0
        else:
            self.void(arm)

    def shares(self, belief: Posterior, board: Board, out: Floats) -> None:
        self.shares_at(self.rule.level(board.now.rounds), belief, board, out)

    def shares_at(self, level: float, belief: Posterior, board: Board, out: Floats) -> None:
        _contest(self, level, belief, board)
        share_tied(self.tied, self.track.ties, out)
        self.track.bar = math.inf  # no favourite was drawn

    def steady(self, board: Board) -> bool:
        return False

    def void(self, arm: int) -> None:
        self.ceiling[arm] = self.peaks[arm >> self.shift, 0] = math.inf
        if arm != self.track.favourite:
            self.track.bar = math.inf

    def clears(self, arm: int, level: float, posterior: Posterior, board: Board) -> bool:
        return self.rule.reaches(arm, float(board.pending[arm]), level, posterior, self.track.bar)

    def roof(self, arm: int, posterior: Posterior, board: Board) -> float:
        index = self.rule.value(arm, float(board.pending[arm]), self.track.top, posterior)
        return index + _ROUNDING * abs(index) + 1e-300 if index > -math.inf else index


@inlined
def _twins_hold(self: Indexer, level: float, posterior: Posterior, board: Board) -> bool:
    """Drop the favourite from the arms that it tied with, and say whether the rest still beat all others."""
    track = self.track
    if self.ceiling[track.favourite] < math.inf or count_true(board.eligible) < len(self.ceiling):
        return False
    track.bar = max(track.bar, self.roof(track.favourite, posterior, board))
    track.ties -= 1
    later = self.tied[track.place :]
    for k in range(track.ties - track.place):
        later[k] = later[k + 1]
    return track.bar < math.inf and self.clears(self.tied[0], level, posterior, board)


@inlined
def _contest(self: Indexer, level: float, posterior: Posterior, board: Board) -> None:
    """List the eligible arms with the highest index, in order."""
    track = self.track
    if not track.least <= level <= track.top or track.wasted > len(self.ceiling):
        _move_ceilings(self, level)
    first, highest, second = 0, -math.inf, -math.inf
    for block in range(len(self.summit)):
        if self.peaks[block, 0] == math.inf:
            _survey(self, block, posterior, board)
        second = _higher(_higher(second, self.peaks[block, 1]), min(highest, self.peaks[block, 0]))
        if self.peaks[block, 0] > highest:
            first, highest = self.summit[block], self.peaks[block, 0]
    track.bar, track.ties, self.tied[0] = second, 1, first
    if not board.eligible[first]:
        first, second = _eligible_peaks(self, board)
        track.bar, self.tied[0] = math.inf, first
        clear = -math.inf < second < self.ceiling[first]
        if clear and self.rule.reaches(first, float(board.pending[first]), level, posterior, second):
            return
    elif second < highest and self.clears(first, level, posterior, board):
        return
    _compare(self, first, level, posterior, board)


@inlined
def _eligible_peaks(self: Indexer, board: Board) -> tuple[int, float]:
    """The eligible arm with the highest ceiling, and the next highest ceiling of an eligible arm."""
    first, highest, second = -1, -math.inf, -math.inf
    for arm in range(len(self.ceiling)):
        if board.eligible[arm] and (self.ceiling[arm] > second or first < 0):
            second = min(highest, self.ceiling[arm])
            if self.ceiling[arm] > highest or first < 0:
                first, highest = arm, self.ceiling[arm]
    return first, second


@inlined
def _compare(self: Indexer, first: int, level: float, posterior: Posterior, board: Board) -> None:
    """Measure against `first` every arm whose ceiling gives it a chance."""
    best, bar = self.rule.value(first, float(board.pending[first]), level, posterior), -math.inf
    ties, wasted, last, index = 0, 0, first, best
    for block in range(len(self.summit)):
        start, end = block << self.shift, min((block + 1) << self.shift, len(self.ceiling))
        if self.peaks[block, 1] < best:
            start, end, bar = self.summit[block], self.summit[block] + 1, _higher(bar, self.peaks[block, 1])
        for arm in range(start, end):
            if self.ceiling[arm] < best or not board.eligible[arm]:
                bar = _higher(bar, self.ceiling[arm])
                continue
            if not twins(arm, first, posterior, board):
                if not twins(arm, last, posterior, board):
                    last, pending = arm, float(board.pending[arm])
                    near = best - _ROUNDING * abs(best) if best < math.inf else best
                    close = self.rule.reaches(arm, pending, level, posterior, near)
                    index = self.rule.value(arm, pending, level, posterior) if close else -math.inf
                    wasted += 0 if close else 1
                bar = _higher(bar, self.ceiling[first if index > best else arm])
                if index < best:
                    continue
                if index > best:
                    first, best, ties = arm, index, 0
            self.tied[ties] = arm
            ties += 1
    self.track.ties, self.track.bar = ties, bar
    self.track.wasted += wasted


@inlined
def _move_ceilings(self: Indexer, level: float) -> None:
    """Void them all. The margin settles where looking in vain costs about as much as computing them again."""
    track, arms = self.track, len(self.ceiling)
    if track.wasted > arms:
        track.margin /= 2
    elif 4 * track.wasted < arms and track.top >= 0:
        track.margin = min(2 * track.margin + 1e-9, self.headroom - 1)
    track.top, track.least, track.wasted = level * (1 + track.margin), level / (1 + track.margin), 0
    for arm in range(arms):
        self.ceiling[arm] = math.inf
    for block in range(len(self.summit)):
        self.peaks[block, 0] = math.inf


@inlined
def _survey(self: Indexer, block: int, posterior: Posterior, board: Board) -> None:
    """Bring a block's ceilings up to date."""
    start, previous = block << self.shift, -1
    summit, highest, second = start, -math.inf, -math.inf
    for arm in range(start, min(start + (1 << self.shift), len(self.ceiling))):
        ceiling = self.ceiling[arm]
        if ceiling == math.inf:
            twin = previous >= 0 and twins(arm, previous, posterior, board)
            ceiling = self.ceiling[previous] if twin else self.roof(arm, posterior, board)
            self.ceiling[arm], previous = ceiling, arm
        summit = arm if ceiling > highest else summit
        highest, second = _higher(highest, ceiling), _higher(second, highest if highest < ceiling else ceiling)
    self.summit[block], self.peaks[block, 0], self.peaks[block, 1] = summit, highest, second


@inlined
def _higher(one: float, other: float) -> float:
    """`max` without its care for NaN, which makes it one instruction."""
    return one if one > other else other


def indexer(rule: IndexRule, arms: int, headroom: float) -> Indexer:
    """`headroom` is the most by which the ceilings' level is multiplied: about 1.03 for a level ln t."""
    shift = max(4, arms.bit_length() // 2)
    blocks, track = -(-arms >> shift), scalars(Track, top=-1.0, margin=headroom - 1)
    return Indexer(
        rule, headroom, shift, track, np.zeros(arms), np.zeros((blocks, 2)), integers(blocks), integers(arms)
    )
