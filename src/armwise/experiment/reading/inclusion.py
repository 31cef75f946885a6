"""Read a result, or the posterior, off an experiment under `SparseLinear`."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from armwise.arms.action_set import ItemSet
from armwise.experiment.core import Core
from armwise.experiment.reading.crossed import average_columns, crossed_names, crossed_units
from armwise.experiment.reading.estimates import Reading, by_estimate, by_feature, unknown
from armwise.models.sparse.census import Census, census
from armwise.models.sparse.crossed import Crossed
from armwise.models.sparse.model import SparseLinear
from armwise.numerics.state import Floats
from armwise.results.pages.ranking import Ranking
from armwise.results.wording import percent, quoted
from armwise.scenes.fixed import Fixed
from armwise.scenes.offers import Offers
from armwise.scenes.optimised import Optimised

_NAMED = 5  # features in a note
_MIXED = 1.2  # the highest R̂ that passes without a note
_STRIP = 1024  # rows whose draws are held at once


def sparse_posterior(core: Core) -> dict[str, Any]:
    knowledge = core.engine.knowledge
    found, units = census(knowledge.regression), crossed_units(knowledge) if isinstance(knowledge, Crossed) else 1.0
    return {
        "inclusion": dict(zip(_names(core), found.inclusion.tolist(), strict=True)),
        "mean": knowledge.sign * found.thetas.mean(axis=0) / units,
        "sd": found.thetas.std(axis=0) / units,
        "sparsity": float(found.inclusion.sum()),
        "noise_sd": math.sqrt(np.median(found.noise)),
        "r_hat": found.r_hat,
        "inclusion_error": found.inclusion_error,
    }


def sparse_result(core: Core, plain: Ranking) -> Reading:
    """Rank the rows or, if they change, the features. The intervals are the posterior's, so nothing is ruled out."""
    knowledge, setup, names = core.engine.knowledge, plain.setup, _names(core)
    found = census(knowledge.regression) if knowledge.regression.fit.heard else None
    if isinstance(setup.scene, Offers):
        ranking, subject = _features(plain, found, names, knowledge.sign), "Each feature's coefficient"
    elif isinstance(setup.scene, Optimised):
        x = np.zeros(len(names))
        knowledge.optimiser.best(np.zeros(len(x)) if found is None else found.thetas.mean(axis=0), x)
        ranking = replace(_rows(plain, found, x[:, None]), names=setup.scene.arms(plain.names, x[None]))
        subject = "The best guess's mean"
    elif isinstance(knowledge, Crossed):
        ranking = _rows(plain, found, average_columns(knowledge))
        subject = "The best arm depends on the context. At the average one, each mean"
    else:
        ranking, subject = _rows(plain, found, knowledge.columns), "Each row's mean"
    guarantee = (
        f"{subject} is in its interval with a posterior chance of {percent(1 - setup.goal.delta)}, assuming that "
        f"{setup.model.assumption}. That is a belief and no guarantee, so nothing is ruled out."
    )
    if found is None:
        return Reading(ranking, guarantee=guarantee, inclusion={})
    inclusion = {names[j]: float(found.inclusion[j]) for j in np.argsort(-found.inclusion, kind="stable").tolist()}
    assert isinstance(setup.model, SparseLinear)
    return Reading(ranking, math.inf, guarantee, _notes(setup.model, found, inclusion), inclusion)


def _names(core: Core) -> tuple[Any, ...]:
    """Of the features, or their positions unless each has a name of its own."""
    if isinstance(core.engine.knowledge, Crossed):
        return crossed_names(core)
    scene, d = core.definition.setup.scene, core.engine.knowledge.regression.slab.dimension
    names: Any = scene.names if isinstance(scene, Offers) else scene.features.fields if isinstance(scene, Fixed) else ()
    if isinstance(scene, Optimised) and isinstance(scene.actions, ItemSet):
        names = scene.actions.places
    return tuple(names if len(set(names or ())) == d else range(d))


def _called(name: Any) -> str:
    return quoted(name) if isinstance(name, str) else f"feature {name!r:.60}"


def _figures(draws: Floats, delta: float) -> Floats:
    """The mean of each column, and the two ends of its interval."""
    return np.vstack([draws.mean(axis=0), np.quantile(draws, [delta / 2, 1 - delta / 2], axis=0)])


def _rows(plain: Ranking, found: Census | None, columns: Floats) -> Ranking:
    if found is None:
        return by_estimate(plain, unknown(columns.shape[1]))
    strips = (found.thetas @ columns[:, first : first + _STRIP] for first in range(0, columns.shape[1], _STRIP))
    return by_estimate(plain, np.hstack([_figures(strip, plain.setup.goal.delta) for strip in strips]))


def _features(plain: Ranking, found: Census | None, names: tuple[Any, ...], sign: float) -> Ranking:
    """Those likeliest to matter come first."""
    if found is None:
        return by_feature(plain, names, unknown(len(names)))
    order = np.argsort(-found.inclusion, kind="stable")
    figures = _figures(sign * found.thetas[:, order], plain.setup.goal.delta) + 0.0  # no −0
    return by_feature(plain, [names[j] for j in order], figures)


def _notes(model: SparseLinear, found: Census, inclusion: dict[Any, float]) -> tuple[str, ...]:
    likeliest = ", ".join(f"{_called(name)} ({chance:.0%})" for name, chance in list(inclusion.items())[:_NAMED])
    count, d = float(found.inclusion.sum()), len(inclusion)
    notes = [f"About {count:,.1f} of the {d:,} features matter. The likeliest are {likeliest}."]
    if found.r_hat > _MIXED:
        notes.append(
            f"The sampler's chains disagree (R-hat is {found.r_hat:.3g}, and should be near 1), so these chances and "
            "intervals are rough."
        )
    if count > max(0.9 * model.room(d), 10):
        notes.append("So many features matter that the truth may not be sparse. Linear() may suit it better.")
    return tuple(notes)
