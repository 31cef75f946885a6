"""Improve shares by cutting planes, and prove how far from optimal they can be.

T* is the least Σ n such that n · gains ≥ 1 for every rival. Keeping only some rivals gives a linear program whose value
is at most T*. The proof is its dual, a mixture of those rivals, and is checked here, so it owes nothing to tolerances.
"""

import functools
import math
import time
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from scipy import sparse

from armwise.goals.duels import Duels, Pairing, reversal
from armwise.numerics.compilation import call
from armwise.numerics.state import Flags, Floats, Ints, integers

if TYPE_CHECKING:
    from armwise.jobs.planning.bound import Solver

_GAP = 1e-6
_MOST_CUTS = 400  # in a step: those that the program's counts would need the most samples to meet
_SECONDS = 5.0  # of processor time, after which the gap is reported as it stands
_STEEPEST = 1e12  # a gain that is cut down to this, in units of 1 / T*, costs its arm a negligible share


class _Trial(NamedTuple):
    weights: Floats
    time: float  # that they take
    cuts: Any  # a row of gains for the closest rival, or for each arm's closest duel
    costs: Floats  # of each arm's closest duel; without duels, all that of the closest rival


def certified(solver: "Solver", seen: Any, chosen: Flags, weights: Floats) -> tuple[Floats, float, float]:
    """The best shares found, the time that they reach, and a time that no shares beat."""
    attempt = functools.partial(_attempt, solver, seen, chosen)
    best = attempt(weights)
    for _ in range(8):  # with thousands of arms in no star, the oracle's shares are only a start
        if not (evened := attempt(best.weights / best.costs)).time < 0.99 * best.time:
            break
        best = evened
    unit, least, program, deadline = best.time, 0.0, _Program(solver.arms), time.thread_time() + _SECONDS
    cuts = best.cuts
    for step in range(100_000):
        cuts.data = np.minimum(cuts.data * unit, _STEEPEST)
        floor, counts = program.solve(cuts)
        least = max(least, floor * unit)
        if best.time <= least * (1 + _GAP) or not counts.sum() > 0 or time.thread_time() > deadline:
            break
        # A step only part of the way steadies the method, and a whole one makes sure that the program is cut.
        trial = attempt(counts if step % 3 == 2 else counts / counts.sum() + best.weights)
        mended = attempt(trial.weights / np.minimum(trial.costs * least, 1))
        best = min(best, trial, mended, key=lambda one: one.time)
        harm = (1 - trial.cuts @ counts * unit) / np.maximum(trial.cuts.max(axis=1).toarray().ravel(), 1e-300)
        cuts = trial.cuts[np.argsort(-harm)[:_MOST_CUTS]]
    return best.weights, best.time, min(least, best.time)


def _attempt(solver: "Solver", seen: Any, chosen: Flags, weights: Floats) -> _Trial:
    arms, weights = solver.arms, weights / weights.sum()
    if isinstance(solver.puzzle, Duels):
        costs, pairs, gains = np.full(arms, math.inf), integers((arms, 2)), np.zeros((arms, 2))
        call(_closest_duels, solver.puzzle.pairing, seen, weights, chosen, costs, pairs, gains)
        found = np.flatnonzero(costs < math.inf)
        kept = found[np.unique(pairs[found] @ [arms, 1], return_index=True)[1]]
        starts = np.arange(0, 2 * len(kept) + 1, 2)
        cuts = sparse.csr_array((gains[kept].ravel(), pairs[kept].ravel(), starts), (len(kept), arms))
    else:
        costs = np.full(arms, solver.closest(seen, weights, chosen))
        cuts = sparse.csr_array(solver.rival.gains[None])
    costs = costs.clip(1e-100, 1e100)
    return _Trial(weights, 1 / float(costs.min()), cuts, costs)


def _closest_duels(
    pairing: Pairing, seen: Any, weights: Floats, chosen: Flags, costs: Floats, pairs: Ints, gains: Floats
) -> None:
    for n in range(pairing.arrange(chosen)):
        high, low, margin = pairing.duel(n, chosen)
        lead, trail = max(weights[high], 1e-30), max(weights[low], 1e-30)
        _, own, other = reversal(seen, high, low, margin, lead, trail)
        cost = lead * own + trail * other
        for arm in (high, low):
            if cost < costs[arm]:
                costs[arm], pairs[arm, 0], pairs[arm, 1], gains[arm, 0], gains[arm, 1] = cost, high, low, own, other


class _Program:
    def __init__(self, arms: int) -> None:
        import highspy

        self._highs: Any = highspy.Highs()  # type: ignore[no-untyped-call]
        self._highs.setOptionValue("output_flag", False)
        self._highs.setOptionValue("time_limit", 4 * _SECONDS)
        self._highs.addCols(arms, np.ones(arms), np.zeros(arms), np.full(arms, math.inf), 0, [], [], [])
        self._rows = sparse.csr_array((0, arms))

    def solve(self, cuts: Any) -> tuple[float, Floats]:
        """Add rows. Return what the dual proves, and the counts."""
        count = cuts.shape[0]
        entries = cuts.nnz, cuts.indptr[:-1], cuts.indices, cuts.data
        self._highs.addRows(count, np.ones(count), np.full(count, math.inf), *entries)
        self._rows = sparse.vstack([self._rows, cuts], "csr")
        self._highs.run()
        solution = self._highs.getSolution()
        if not solution.dual_valid:
            return 0.0, np.zeros(cuts.shape[1])
        mixture = np.maximum(solution.row_dual, 0)
        return float(mixture.sum() / max((mixture @ self._rows).max(), 1e-300)), np.maximum(solution.col_value, 0)
