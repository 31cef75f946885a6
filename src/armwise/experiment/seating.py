"""The parts that fill an experiment's slates and learn its position effects, and those effects as users read them."""

from typing import Any

import numpy as np
import scipy

from armwise.board import Setup
from armwise.models.contexts.belief import Contextual
from armwise.models.features.offered import Offer, Offered
from armwise.models.features.offsets import new_offsets
from armwise.models.features.sources import ContextRows, FixedRows, OfferedRows
from armwise.models.independent.attention import ADDED, Attention, new_attention
from armwise.models.positions import Positions, Unranked
from armwise.policies.policy import Strategy
from armwise.policies.slates.dealer import Dealer


def positions_for(setup: Setup, knowledge: Any) -> Positions:
    if setup.positions == 1:
        return Unranked()
    if setup.model.independent:
        return new_attention(setup.model, setup.arms, setup.positions, setup.goal.minimize)
    regression, logistic = knowledge.regression, bool(knowledge.regression.fit.logistic)
    if isinstance(knowledge, Contextual):
        return new_offsets(ContextRows(regression), setup.arms, len(regression.centre), setup.positions, logistic)
    source = OfferedRows() if isinstance(knowledge, Offered) else FixedRows()
    return new_offsets(source, 1, len(regression.theta), setup.positions, logistic)


def dealer_for(strategy: Strategy, engine: Any) -> Dealer:
    """It works on the policy that chooses among the arms or, if rows are offered, among those."""
    policy, belief, board = engine.policy, engine.knowledge, engine.board
    if isinstance(belief, Offered):
        host = policy.inner
        policy, board = host.inner, host.board
        belief = Offer(belief.regression, belief.columns, belief.unweighted, host.waiting)
    return Dealer(strategy, policy, belief, board, engine.rng)


def effect_columns(positions: Any, minimize: bool) -> dict[str, Any]:
    """Of a part that has been reviewed, down to the lowest position with a reward."""
    effects = positions.effects
    shown = int(np.flatnonzero(effects.samples).max(initial=0)) + 1
    inverse = scipy.linalg.solve_triangular(effects.factor.root[:, :-1], np.eye(len(effects.best) - 1))
    errors = np.sqrt(np.append(0.0, effects.schedule.dispersion * (inverse**2).sum(axis=1)))
    values = (effects.best + scipy.special.ndtri(0.975) * np.outer([0, -1, 1], errors))[:, :shown]
    if isinstance(positions, Attention) and positions.kind != ADDED:
        values = np.exp(values)
    elif minimize:
        values = 0.0 - values[[0, 2, 1]]
    counts = {"position": np.arange(shown), "samples": effects.samples[:shown].astype(int)}
    return counts | dict(zip(("effect", "low", "high"), values, strict=True))
