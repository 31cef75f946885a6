"""Whether OFUL's regret bounds hold in a simulation, and what they are."""

from typing import Any

import numpy as np
from scipy import linalg

from armwise.experiment.definition import Definition
from armwise.models.features.ellipsoid import radius_terms
from armwise.models.linear import Linear
from armwise.policies.features.oful import OFUL
from armwise.problems.problem import Problem
from armwise.problems.sparse import Needles
from armwise.results.oful_bounds import OFULBounds


def oful_bounds(problem: Problem, definitions: list[Definition]) -> OFULBounds | None:
    """For the first OFUL among the policies, if the problem meets its assumptions."""
    setup, policy = definitions[0].setup, next((d.policy for d in definitions if isinstance(d.policy, OFUL)), None)
    model = setup.model
    if policy is None or not isinstance(model, Linear) or not model.stated or policy.delta == 1:
        return None
    world: Any = problem.world()
    if isinstance(world, Needles):  # its θ is neither fixed nor Gaussian
        return None
    d, drawn = len(world.theta), world.theta_sd > 0
    prior = model.prior_root(np.ones(d))
    price, bias = radius_terms(prior, policy.delta, policy.norm)
    if drawn:
        covered = policy.norm is None and model == problem.model
    else:
        covered = bool(np.linalg.norm(prior @ (world.theta - model.prior_mean)) <= bias * (1 + 1e-12))
    if world.reach > 0:  # drawn rows are no longer than 1
        widest = float(np.linalg.norm(prior, -2)) ** -2
    else:
        widest = float((linalg.solve_triangular(prior, world.columns, trans="T") ** 2).sum(axis=0).max())
    if not (covered and widest > 0 and world.noise_sd**2 <= model.noise_variance):
        return None
    scores = np.unique(model.scale(setup.goal.minimize).score(world.theta @ world.columns))
    gap = float(scores[-1] - scores[-2]) if len(scores) > 1 and not drawn and world.reach == 0 else None
    return OFULBounds(d, model.noise_variance, widest / model.noise_variance, price, bias, policy.switch or 0.0, gap)
