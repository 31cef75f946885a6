"""The bound for `BestPerContext`, from each context's own."""

import dataclasses
from typing import Any

import numpy as np

from armwise.experiment.segmented import Segmented
from armwise.jobs.planning.bound import Bound, bound_of
from armwise.jobs.planning.case import Case
from armwise.scenes.segments import Segments


def over_contexts(case: Case) -> Bound:
    """T* is Σ T*ₓ if armwise chooses the contexts, and the largest T*ₓ / pₓ if they arrive with chances p."""
    definition, scene = case.definition, case.definition.setup.scene
    assert isinstance(definition, Segmented)
    assert isinstance(scene, Segments)
    moments = (np.split(column, len(scene.contexts)) for column in case.seen[1:])
    beliefs = (type(case.seen)(case.seen.family, *own) for own in zip(*moments, strict=True))
    bounds = [bound_of(dataclasses.replace(case, definition=definition.inner, seen=seen)) for seen in beliefs]
    times: Any = np.array([(bound.time, bound.least_time) for bound in bounds])
    if scene.frequencies is None:
        totals, shares = times.sum(axis=0), np.clip(times[:, 0], 1e-100, 1e100)
    else:
        totals, shares = (times / scene.frequencies[:, None]).max(axis=0), scene.frequencies
    weights = np.concatenate(
        [share * bound.weights for share, bound in zip(shares / shares.sum(), bounds, strict=True)]
    )
    chosen, several = np.concatenate([bound.chosen for bound in bounds]), any(bound.several for bound in bounds)
    return Bound(chosen, weights, float(totals[0]), float(totals[1]), several)
