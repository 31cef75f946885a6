"""Read a result, or the ellipsoid behind it, off an experiment whose arms have features."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy

from armwise.errors import ArmwiseError, real_number
from armwise.experiment.core import Core
from armwise.models.features.ellipsoid import Ellipsoid, ellipsoid_of
from armwise.numerics.state import Floats, Ints
from armwise.results.pages.ranking import Ranking
from armwise.scenes.contexts import Contexts


@dataclass(frozen=True, eq=False)
class FittedRanking(Ranking):
    ends: Floats  # of each row's interval, in scores

    def intervals(self, arms: Ints) -> Floats:
        return self.ends[arms]


def fitted(core: Core, plain: Ranking) -> tuple[FittedRanking, int, float]:
    """Rank every row by the regression, tried or not. Also return the leader, and a bound on its shortfall.

    A row is ruled out if the leader beats it under every θ in the ellipsoid. With a half-life none is.
    """
    rows, setup = core.engine.knowledge, plain.setup
    regression, features = rows.regression, rows.columns.T
    ellipsoid = ellipsoid_of(regression, 1.0, setup.goal.delta, None)
    link: Any = scipy.special.expit if regression.fit.logistic else np.asarray
    means = features @ ellipsoid.centre
    leader = int(means.argmax())
    ends = link(np.column_stack(ellipsoid.bounds(features)))
    ahead = ellipsoid.bounds(features - features[leader])[1]
    shortfall = min(ahead.max() * regression.weight_at(0.0), ends[:, 1].max() - ends[leader, 0])
    heard = regression.fit.heard > 0
    if setup.earn.half_life or not heard:
        ahead[:], shortfall = math.inf, math.inf
    if not heard:
        ends[:] = link(np.array([-math.inf, math.inf]))
    estimate = link(means) if heard else np.full(len(means), math.nan)
    ranked = {"order": np.lexsort((-means, ahead < 0)), "out": ahead < 0, "estimate": estimate, "ends": ends}
    return FittedRanking(**vars(plain) | ranked), leader, float(shortfall)


def bounded_by_fit(core: Core, plain: Ranking) -> FittedRanking:
    """For a question, each row's interval is its range over the confidence set."""
    fit: Any = core.engine.belief
    radius = np.full(plain.setup.arms, math.inf)
    if fit.now.trusted:
        root = fit.data.root[:, :-1]
        whitened = scipy.linalg.solve_triangular(root, fit.columns[: len(root)], trans="T")
        radius = fit.now.reach * np.sqrt((whitened**2 + scipy.linalg.solve_triangular(root, whitened) ** 2).sum(axis=0))
    return FittedRanking(**vars(plain), ends=fit.average[:, None] + np.outer(radius, [-1, 1]))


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
