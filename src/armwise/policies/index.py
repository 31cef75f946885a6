"""Choose the arm with the highest index, computing few of them.

An index rises with a level that all arms share, such as ln t. Each arm has a ceiling: its index at a level a little
above today's. The last arm chosen wins at once if it clears the others' ceilings, which is one cheap test. Otherwise
only the arms whose ceilings reach the best index so far are looked at. The choice is that of computing them all.
"""

import math
from typing import NamedTuple, Protocol

import numpy as np

from armwise.board import Board
from armwise.models.posterior import Posterior
from armwise.numerics.draws import below
from armwise.numerics.parts import inlined, kernel, part
from armwise.numerics.state import Floats, Ints, integers, scalars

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
    favourite: int  # the one arm whose ceiling may be out of date
    bar: float  # the highest of the others


@part
class Indexer(NamedTuple):
    rule: IndexRule
    headroom: float  # by which the ceilings' level is multiplied
    track: Track
    ceiling: Floats  # infinite where it is out of date
    tied: Ints

    def choose(self, belief: Posterior, board: Board, rng: np.random.Generator) -> int:
        track, level = self.track, self.rule.level(board.now.rounds)
        arm = track.favourite
        valid = level <= track.top <= level * self.headroom * self.headroom and track.bar < math.inf
        if (
            valid
            and board.eligible[arm]
            and self.rule.reaches(arm, float(board.pending[arm]), level, belief, track.bar)
        ):
            return arm
        return draw_tied(self.tied, _contest(self, level, belief, board), board, rng)

    def assigned(self, arm: int, board: Board) -> None:
        self.void(arm)

    def learned(self, arm: int, belief: Posterior, board: Board) -> None:
        if arm < 0:
            self.track.top = -1.0
        else:
            self.void(arm)

    def void(self, arm: int) -> None:
        self.ceiling[arm] = math.inf
        if arm != self.track.favourite:
            self.track.bar = math.inf

    def shares(self, belief: Posterior, board: Board, out: Floats) -> None:
        share_tied(self.tied, _contest(self, self.rule.level(board.now.rounds), belief, board), out)

    def steady(self, board: Board) -> bool:
        return False


@kernel
def _contest(self: Indexer, level: float, posterior: Posterior, board: Board) -> int:
    """List the eligible arms with the highest index, in order, and say how many there are."""
    track, rule, arms = self.track, self.rule, len(self.ceiling)
    void = not level <= track.top <= level * self.headroom * self.headroom
    if void:
        track.top = level * self.headroom
    first, previous = -1, -1
    for arm in range(arms):
        if void or self.ceiling[arm] == math.inf:
            if previous >= 0 and _alike(arm, previous, posterior, board):
                self.ceiling[arm] = self.ceiling[previous]
            else:
                index = rule.value(arm, float(board.pending[arm]), track.top, posterior)
                self.ceiling[arm] = index + _ROUNDING * abs(index) + 1e-300 if index > -math.inf else index
            previous = arm
        if board.eligible[arm] and (first < 0 or self.ceiling[arm] > self.ceiling[first]):
            first = arm
    best, ties = rule.value(first, float(board.pending[first]), level, posterior), 0
    for arm in range(arms):
        if not board.eligible[arm]:
            continue
        if not _alike(arm, first, posterior, board):
            pending, near = float(board.pending[arm]), best - _ROUNDING * abs(best) if best < math.inf else best
            if self.ceiling[arm] < best or not rule.reaches(arm, pending, level, posterior, near):
                continue
            index = rule.value(arm, pending, level, posterior)
            if index < best:
                continue
            if index > best:
                first, best, ties = arm, index, 0
        self.tied[ties] = arm
        ties += 1
    track.favourite, track.bar = first, -math.inf
    for arm in range(arms):
        if arm != first:
            track.bar = max(track.bar, self.ceiling[arm])
    return ties


@inlined
def _alike(one: int, other: int, posterior: Posterior, board: Board) -> bool:
    return bool(
        posterior.pulls[one] == posterior.pulls[other]
        and posterior.average[one] == posterior.average[other]
        and posterior.moments.squares[one] == posterior.moments.squares[other]
        and board.pending[one] == board.pending[other]
    )


@inlined
def draw_tied(tied: Ints, ties: int, board: Board, rng: np.random.Generator) -> int:
    board.now.probability = 1 / ties
    return int(tied[below(ties, rng) if ties > 1 else 0])


@inlined
def share_tied(tied: Ints, ties: int, out: Floats) -> None:
    for arm in range(len(out)):
        out[arm] = 0.0
    for k in range(ties):
        out[tied[k]] = 1 / ties


def indexer(rule: IndexRule, arms: int, headroom: float) -> Indexer:
    """`headroom` trades how often all ceilings are computed against how tight they are: about 1.03 for a level ln t."""
    return Indexer(rule, headroom, scalars(Track, top=-1.0), np.zeros(arms), integers(arms))
