"""Read a result, or the ellipsoid behind it, off an experiment whose arms have features."""

import math
from typing import Any

import numpy as np
import scipy

from armwise.errors import ArmwiseError, real_number
from armwise.experiment.core import Core
from armwise.experiment.reading.estimates import FittedRanking, Reading, as_scores, by_estimate, by_feature, unknown
from armwise.models.features.ellipsoid import Ellipsoid, ellipsoid_of
from armwise.results.pages.ranking import Ranking
from armwise.results.wording import promise
from armwise.scenes.contexts import Contexts
from armwise.scenes.offers import Offers


def fitted(core: Core, plain: Ranking) -> Reading:
    """Rank every row by the regression, tried or not.

    A row is ruled out if the leader beats it under every θ in the ellipsoid. With a half-life none is.
    """
    rows, setup = core.engine.knowledge, plain.setup
    regression, features = rows.regression, rows.columns.T
    ellipsoid = ellipsoid_of(regression, 1.0, setup.goal.delta, None)
    means = features @ ellipsoid.centre
    leader = int(means.argmax())
    _, low, high = figures = as_scores(regression, np.array([means, *ellipsoid.bounds(features)]))
    if setup.earn.half_life or not regression.fit.heard:
        return Reading(by_estimate(plain, figures, order=np.argsort(-means, kind="stable")))
    ahead = ellipsoid.bounds(features - features[leader])[1]
    shortfall = min(ahead.max() * regression.weight_at(0.0), high.max() - low[leader])
    return Reading(by_estimate(plain, figures, order=np.lexsort((-means, ahead < 0)), out=ahead < 0), float(shortfall))


def bounded_by_fit(core: Core, plain: Ranking) -> FittedRanking:
    """For a question, each row's interval is its range over the confidence set."""
    fit: Any = core.engine.belief
    radius = np.full(plain.setup.arms, math.inf)
    if fit.now.trusted:
        root = fit.data.root[:, :-1]
        whitened = scipy.linalg.solve_triangular(root, fit.columns[: len(root)], trans="T")
        radius = fit.now.reach * np.sqrt((whitened**2 + scipy.linalg.solve_triangular(root, whitened) ** 2).sum(axis=0))
    return plain.recast(FittedRanking, ends=fit.average[:, None] + np.outer(radius, [-1, 1]))


def of_changing_rows(core: Core, plain: Ranking) -> Reading:
    """No row is the answer, so the table has the coefficients."""
    knowledge, setup = core.engine.knowledge, plain.setup
    assert isinstance(setup.scene, Offers)
    figures = unknown(d := len(setup.scene.names))
    if knowledge.regression.fit.heard:
        ellipsoid = ellipsoid_of(knowledge.regression, knowledge.sign, setup.goal.delta, None)
        figures[:] = ellipsoid.centre, *ellipsoid.bounds(np.eye(d))
    claim, assumed = "each feature's coefficient is in its interval", f"{setup.model.assumption}, and that θ is steady"
    guarantee = f"{promise(setup.goal.delta, claim, assumed)} The rows change, so none is named as best."
    return Reading(by_feature(plain, setup.scene.names, figures), guarantee=guarantee)


def confidence_ellipsoid(core: Core, delta: float, norm: float | None) -> Ellipsoid:
    if not (model := core.definition.setup.model).featured:
        raise ArmwiseError(f"{model} has no coefficients. Read each arm's interval in result().table().")
    if not core.definition.setup.earns:
        raise ArmwiseError("A question uses no prior, as this ellipsoid does. Read the intervals in result().table().")
    if model.sparse:
        raise ArmwiseError(f"{model} has no ellipsoid, as its posterior is not Gaussian. Read posterior() instead.")
    core.definition.setup.scene.require_features()
    if isinstance(core.definition.setup.scene, Contexts):
        raise ArmwiseError("With contexts each arm has its own coefficients, and no ellipsoid. Read posterior().")
    delta = real_number("delta", delta, above=0, most=1)
    norm = None if norm is None else real_number("norm", norm, above=0)
    return ellipsoid_of(core.engine.knowledge.regression, core.engine.knowledge.sign, delta, norm)
