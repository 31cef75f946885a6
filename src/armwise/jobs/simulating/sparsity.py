"""The regret bounds of a simulation's sparse problem."""

import math

from armwise.complexity.sparse import gaussian_bounds, sparse_bounds
from armwise.problems.problem import Problem
from armwise.problems.sparse import Needles
from armwise.results.sparse_bounds import SparseBounds


def regime_bounds(problem: Problem) -> SparseBounds | None:
    if not (problem.featured and isinstance(world := problem.world(), Needles)):
        return None
    if problem.rows is None:
        return gaussian_bounds(problem.arms, len(world.theta), world.sparsity, world.noise_sd)
    norm = math.hypot(world.cost, world.signal * math.sqrt(world.sparsity - 1))
    return sparse_bounds(
        problem.rows, world.sparsity, noise_sd=world.noise_sd, norm=norm, candidates=range(world.cheap)
    )
