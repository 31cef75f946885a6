"""What an experiment over a set with an optimiser has learned: its best action, and the chances of past ones."""

import math
from typing import Any, NamedTuple

import numpy as np
import scipy

from armwise.arms.action_set import ItemSet
from armwise.errors import ArmwiseError, UnknownIdError, whole_number
from armwise.experiment.core import Core
from armwise.experiment.keeper import Keeper
from armwise.experiment.reading.estimates import Reading, by_estimate
from armwise.experiment.replay import replay
from armwise.log import Mark
from armwise.models.features.ellipsoid import Ellipsoid, ellipsoid_of
from armwise.numerics.state import Floats
from armwise.results.pages.ranking import Ranking
from armwise.results.wording import promise, rounded_up
from armwise.scenes.coefficients import Coefficients
from armwise.scenes.optimised import Optimised

_BATCH = 1000  # rehearsed decisions held at once


class Estimate(NamedTuple):
    value: float
    standard_error: float


def best_action(core: Core, plain: Ranking) -> Reading:
    """One row: the best action for the estimate of θ."""
    belief, setup = core.engine.knowledge, plain.setup
    scene = setup.scene
    assert isinstance(scene, Optimised)
    ellipsoid, x = ellipsoid_of(belief.regression, 1.0, setup.goal.delta, None), np.zeros(scene.details)
    belief.optimiser.best(belief.regression.theta, x)
    low, estimate, high = _mean_score(belief, ellipsoid, x)
    if setup.earn.half_life or not belief.regression.fit.heard:
        shortfall = math.inf
    elif belief.regression.fit.logistic:
        shortfall = min(_lead(belief, ellipsoid, x, scene) * belief.regression.weight_at(0.0), 1 - low)
    else:
        shortfall = _lead(belief, ellipsoid, x, scene)
    if not belief.regression.fit.heard:
        estimate, low, high = math.nan, *((0.0, 1.0) if setup.model.bounded else (-math.inf, math.inf))
    ranking = by_estimate(plain, np.array([[estimate], [low], [high]]), names=scene.arms(plain.names, x[None]))
    behind = f", and it trails the best action by at most {rounded_up(shortfall):g}" if shortfall < math.inf else ""
    steady = ", and that θ is steady" + (" and no mean cost is below 0" * getattr(scene.actions, "cyclic", False))
    claim = f"the best guess's mean reward is in its interval{behind}"
    guarantee = promise(setup.goal.delta, claim, setup.model.assumption + steady)
    return Reading(ranking, shortfall, f"{guarantee} Other actions are not listed.")


def _mean_score(belief: Coefficients, ellipsoid: Ellipsoid, x: Floats) -> list[float]:
    """Its lower bound, its estimate and its upper bound."""
    apart = belief.regression.fit.logistic and belief.heard.itemised
    rows = np.diag(x)[x != 0] if apart else x[None]
    low, high = ellipsoid.bounds(rows)
    values: Any = np.array([low, rows @ ellipsoid.centre, high])
    if apart:  # the chance that no item gives a 1 is a score when minimising, and 1 − score otherwise
        none = scipy.special.expit(-belief.sign * values).prod(axis=1)
        return list(none if belief.sign < 0 else 1 - none)
    return list(scipy.special.expit(values[:, 0]) if belief.regression.fit.logistic else values[:, 0])


def _lead(belief: Coefficients, ellipsoid: Ellipsoid, x: Floats, scene: Optimised) -> float:
    """The most by which any action beats x·θ, over a polytope that holds the ellipsoid.

    Among items, one corner of the box round it is worst: those in x at their lowest, and the others at their highest.
    Otherwise it is one of the corners of an ℓ₁ ball.
    """
    d, rival, lead = len(x), np.zeros(len(x)), 0.0
    if isinstance(scene.actions, ItemSet):
        corners = np.where(x, *ellipsoid.bounds(np.eye(d)))[None]
        corners = np.minimum(corners, 0.0) if getattr(scene.actions, "cyclic", False) else corners
    else:
        spokes = math.sqrt(d) * ellipsoid.radius * np.linalg.inv(ellipsoid.root).T
        corners = np.ascontiguousarray(ellipsoid.centre + np.concatenate([spokes, -spokes]))
    for theta in corners:
        belief.optimiser.best(theta, rival)
        lead = max(lead, float((rival - x) @ theta))
    return lead


def rehearsal(keeper: Keeper, id: int) -> tuple[Core, Floats, float]:
    """A core of its own as things stood before this decision, with the decision's action and logged probability."""
    core = keeper.core
    if whole_number("id", id, least=0) >= core.asked:
        raise UnknownIdError(f"No decision has the id {id}. Use the id of one that ask returned.")
    rows = keeper.rows(np.array([id]))
    if not isinstance(core.definition.setup.scene, Optimised):
        raise ArmwiseError("This experiment works out the probability of each decision. Read decision.probability.")
    twin = Core(core.first, core.roster, np.random.default_rng(id), stated=True)
    replay(twin, keeper.log, Mark(id, int(keeper.log.asks(id, id + 1).heard[0]), 0), forgetting=True)
    return twin, rows.detail[0], float(rows.probability[0])


def estimated(twin: Core, action: Floats, logged: float, draws: Any) -> Estimate:
    """Count the decision itself as one of the draws, so that 1 / estimate has no upward bias and is finite."""
    draws, same = whole_number("draws", draws, least=2, most=10**9), 1
    if not math.isnan(logged):
        return Estimate(logged, 0.0)
    one_by_one = getattr(twin.definition.policy, "halved_after", None)  # its chances change with each ask
    for done in range(1, draws, batch := 1 if one_by_one else _BATCH):
        with twin.undone():
            first = twin.advance(min(batch, draws - done))
            same += int((twin.asks(first, twin.asked).detail == action).all(axis=1).sum())
    share = same / draws
    return Estimate(share, math.sqrt(share * max(1 - share, 1 / draws) / draws))
