"""Covering numbers of a finite class, in the largest difference over actions."""

import math
from typing import Any

import numpy as np
from scipy.optimize import Bounds, LinearConstraint, milp
from scipy.spatial.distance import cdist

from armwise.complexity.counts import ROUNDING, Budget, Count, checked_effort, read_table
from armwise.errors import real_number
from armwise.numerics.state import Floats

_MOST_SOLVED = 300  # different hypotheses in an integer program


def covering_number(functions: Any, alpha: float = 0.0, *, effort: float = 1.0) -> Count:
    """The fewest hypotheses such that every hypothesis is within `alpha` of one of them at all actions.

    Up to 300 different hypotheses get an integer program, which has `effort` seconds. Otherwise the bounds are a greedy
    cover, and a greedy set of hypotheses more than 2α apart, no two of which can share a centre.

    Args:
        functions: An `aw.Hypotheses`, or a matrix of means with a row for each hypothesis.
        alpha: In units of reward.
        effort: Scales the work done before settling for bounds. 1 is usually under a second, and the most is 100.
    """
    alpha, effort = real_number("alpha", alpha, least=0), checked_effort(effort)
    means, names, _ = read_table(functions)
    if alpha == 0:
        return Count(len(names), len(names), tuple(names))
    reach = alpha + ROUNDING * float(np.ptp(means, axis=0).max())
    centres, missed = _net(means, reach, Budget(effort))
    cover, lower = centres + missed, max(1, len(_net(means, 2 * reach, Budget(effort))[0]))
    if lower < len(cover) and len(means) <= _MOST_SOLVED and Budget(10 * effort).spend(len(means) * means.size):
        solved, least = _solve(means, reach, effort)
        cover, lower = min(cover, solved or cover, key=len), max(lower, least)
    return Count(lower, len(cover), tuple(names[row] for row in sorted(cover)))


def _net(means: Floats, reach: float, budget: Budget) -> tuple[list[int], list[int]]:
    """Rows more than `reach` apart, and the rows that they had yet to cover when the budget ran out."""
    centres, left = [], np.arange(len(means))
    while len(left) and budget.spend(len(left) * (means.shape[1] + 4)):
        centres.append(int(left[0]))
        left = left[cdist(means[left[:1]], means[left], "chebyshev")[0] > reach]
    return centres, left.tolist()


def _solve(means: Floats, reach: float, seconds: float) -> tuple[list[int], int]:
    """The best cover found, which is empty if none was, and a size that no cover is below."""
    near, ones = cdist(means, means, "chebyshev") <= reach, np.ones(len(means), int)
    covered = LinearConstraint(near.astype(float), lb=1)
    found = milp(ones, constraints=covered, integrality=ones, bounds=Bounds(0, 1), options={"time_limit": seconds})
    if found.x is None:
        return [], 1
    return np.flatnonzero(found.x > 0.5).tolist(), math.ceil(max(found.mip_dual_bound, 1) - 1e-6)
