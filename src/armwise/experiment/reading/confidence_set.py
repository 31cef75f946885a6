"""Read a live experiment's least-squares confidence set, whatever its policy."""

import itertools

import numpy as np

from armwise.errors import ArmwiseError, real_number
from armwise.experiment.core import Core
from armwise.models.finite.hypotheses import Hypotheses
from armwise.models.finite.least_squares import fit, squared_radius
from armwise.numerics.compilation import call
from armwise.policies.finite.least_squares import LeastSquaresUCB
from armwise.results.confidence_set import ConfidenceSet


def confidence_set_of(core: Core, delta: float | None) -> ConfidenceSet:
    setup, policy = core.definition.setup, core.definition.policy
    model = setup.model
    if not isinstance(model, Hypotheses):
        raise ArmwiseError(f"{model} lists no hypotheses. Read each arm's interval in result().table().")
    if setup.earn.half_life:
        raise ArmwiseError(
            f"A confidence set assumes that the truth never changes, and half_life is {setup.earn.half_life:g}. "
            "Read posterior() instead."
        )
    if delta is None:
        delta = policy.delta if isinstance(policy, LeastSquaresUCB) else setup.goal.delta
    delta = real_number("delta", delta, above=0, below=1)
    names, distance, beta = model.names, np.zeros(len(model.names)), squared_radius(model, delta)
    best, square = call(fit, core.engine.knowledge, distance), model.scale(setup.goal.minimize).unit ** 2
    inside = distance <= beta / square
    means = model.likelihood.means[inside]
    ends = zip(means.min(axis=0).tolist(), means.max(axis=0).tolist(), strict=True)
    return ConfidenceSet(
        members=tuple(itertools.compress(names, inside)),
        fit=names[best],
        delta=delta,
        squared_radius=beta,
        squared_distances=dict(zip(names, (distance * square).tolist(), strict=True)),
        intervals=dict(zip(model.actions, ends, strict=True)),
    )
