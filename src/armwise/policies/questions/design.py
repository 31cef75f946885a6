"""Sample the rows of features that best separate the pairs in doubt, whether or not they are among those pairs.

From time to time the shares w move towards those with the least maximum of cᵀV(w)⁻¹c / gap² over the open duels, by
multiplicative steps for both the rows and the duels (the XY-optimal design of Soare et al. 2014, with gaps padded by
their standard errors). Asks then track the shares.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from armwise.board import Board, Setup
from armwise.errors import ArmwiseError
from armwise.goals.rows import RowDuels
from armwise.models.features.fit import Fit
from armwise.numerics.draws import normalise
from armwise.numerics.factor import STRIP, Factor, fill, new_factor, project
from armwise.numerics.parts import kernel, part
from armwise.numerics.state import Flags, Floats, Ints, integers, scalars

MOST_DUELS = 1_000_000
_GROWTH = 16  # the shares are renewed when the asks have grown by this fraction
_STEPS = 6
_FRESH = 0.02  # of each renewal's starting point is even, so that a row or a duel that was dropped can return
_TRICKLE = 0.01  # of the asks go to the rows of the basis


class Season:
    due: float  # the rounds at which the shares are next renewed


@part
class Designer(NamedTuple):
    puzzle: RowDuels
    single: bool  # the evidence keeps the leader, and which rows are open
    season: Season
    chosen: Flags
    weights: Floats
    credit: Floats  # each row's shares so far, less its asks
    urgency: Floats  # of each duel: the evidence that it lacks over its padded gap squared; 0 if it is settled
    blame: Floats  # each duel's share of the maximum
    needs: Factor  # Σ blame · urgency · hhᵀ, where h is a duel's c whitened by V(w)
    listed: Ints  # the duels whose c is in the fit's strip
    spare: Floats  # two rows, with an entry for each arm

    def choose(self, seen: Fit, board: Board, rng: np.random.Generator) -> int:
        board.now.tag, board.now.probability = 0, 1.0
        if self.season.due == 0:
            return _founder(seen, board)
        best = 0
        for arm in range(len(self.credit)):
            if self.credit[arm] + self.weights[arm] > self.credit[best] + self.weights[best]:
                best = arm
        return best

    def assigned(self, arm: int, board: Board) -> None:
        if self.season.due > 0:
            for row in range(len(self.credit)):
                self.credit[row] += self.weights[row]
            self.credit[arm] -= 1

    def learned(self, arm: int, seen: Fit, board: Board) -> None:
        if seen.now.spanned and board.now.answer < 0 and (arm < 0 or board.now.folded >= self.season.due):
            self.season.due = board.now.folded + board.now.folded // _GROWTH + 1
            _renew(self, seen, board)

    def shares(self, seen: Fit, board: Board, out: Floats) -> None:
        pass

    def steady(self, board: Board) -> bool:
        return False


@kernel
def _founder(seen: Fit, board: Board) -> int:
    """The row of the basis that has had the fewest asks."""
    seen.prepare()
    best = seen.basis[0]
    for arm in seen.basis[: seen.now.rank]:
        if seen.pulls[arm] + board.pending[arm] < seen.pulls[best] + board.pending[best]:
            best = arm
    return int(best)


@kernel
def _renew(self: Designer, seen: Fit, board: Board) -> None:
    duels, weights = _survey(self, seen, board), self.weights
    for arm in range(len(weights)):
        weights[arm] += _FRESH / len(weights)
    for _ in range(_STEPS if duels > 0 else 0):
        _step(self, seen)
    for arm in seen.basis[: seen.now.rank]:
        weights[arm] += _TRICKLE / seen.now.rank
    normalise(weights)


@kernel
def _survey(self: Designer, seen: Fit, board: Board) -> int:
    """Set each duel's urgency, and return how many are open."""
    puzzle, chosen, duels = self.puzzle, self.chosen, 0
    puzzle.guess(seen, chosen)
    for arm in range(len(chosen) if self.single else 0):
        chosen[arm] = arm == board.now.leader
    for n in range(puzzle.pairing.arrange(chosen)):
        high, low, margin = puzzle.pairing.duel(n, chosen)
        doubted = board.open[low] if self.single else not puzzle.settled(n, seen, chosen)
        self.urgency[n] = 0.0
        if doubted and seen.contrast(high, low, puzzle.c):
            gap = max(seen.gap(high, low) + margin, 0.0) if seen.now.trusted else 0.0
            lacking = max(board.need[low], 0.1) ** 0.75 if self.single else 1.0
            self.urgency[n], duels = lacking * seen.now.noise / (gap * gap + 2 * seen.error(puzzle.c)), duels + 1
    for n in range(len(self.blame)):
        self.blame[n] = self.blame[n] + _FRESH / duels if self.urgency[n] > 0 else 0.0
    return duels


@kernel
def _step(self: Designer, seen: Fit) -> None:
    design, d, count = self.puzzle.design, len(seen.theta), 0
    seen.inform(self.weights, 1e-9, design)
    for j in range(d):
        fill(self.needs.root[j], 0.0)
    for n in range(len(self.blame)):
        if self.blame[n] > 0:
            high, low, _ = self.puzzle.pairing.duel(n, self.chosen)
            seen.contrast(high, low, seen.strip[:, count])
            self.listed[count], count = n, count + 1
        if count == seen.strip.shape[1] or n == len(self.blame) - 1:
            _reblame(self, seen.strip, count)
            count = 0
    normalise(self.blame)
    gain, along = self.spare[0], self.spare[1]
    fill(gain, 1e-300)
    for j in range(d):
        design.colour(self.needs.root[j])
        project(seen.columns, self.needs.root[j, :d], along)
        for arm in range(len(gain)):
            gain[arm] += along[arm] * along[arm]
    for arm in range(len(gain)):
        self.weights[arm] *= math.sqrt(gain[arm])
    normalise(self.weights)


@kernel
def _reblame(self: Designer, strip: Floats, count: int) -> None:
    """Multiply each listed duel's blame by its part of the objective, and add the duel to `needs`."""
    variance, scale = self.spare[0, :count], self.spare[1, :count]
    self.puzzle.design.whiten_strip(strip, variance, scale)
    for k in range(count):
        n = self.listed[k]
        self.blame[n] *= self.urgency[n] * variance[k]
        scale[k] = math.sqrt(self.blame[n] * self.urgency[n])
    for row in strip:
        for k in range(count):
            row[k] *= scale[k]
    self.needs.add_strip(strip, count)


def designer(strategy: Any, setup: Setup) -> Designer:
    puzzle, arms = setup.puzzle(), setup.arms
    assert isinstance(puzzle, RowDuels)
    k = getattr(puzzle.pairing, "k", 1)
    if (duels := max(k * (arms - k), arms)) > MOST_DUELS:
        raise ArmwiseError(f"This question compares {duels:,} pairs of rows, and the limit is {MOST_DUELS:,}. Lower k.")
    books = np.zeros(arms), np.zeros(arms), np.zeros(duels), np.zeros(duels)
    scratch = new_factor(len(puzzle.c)), integers(STRIP), np.zeros((2, arms))
    return Designer(puzzle, setup.goal.single, scalars(Season), np.zeros(arms, bool), *books, *scratch)
