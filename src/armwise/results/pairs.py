"""The table of an MDP's result, which gives each pair of state and action its optimal value."""

import math
from dataclasses import dataclass
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from armwise.goals.mdps.best_policy import BestMDPPolicy
from armwise.goals.mdps.proof import fill_intervals, new_audit
from armwise.models.mdps.visits import Visits
from armwise.numerics.compilation import call
from armwise.numerics.state import Floats
from armwise.results.pages.ranking import Ranking
from armwise.results.wording import rounded_up


@dataclass(frozen=True, eq=False)
class Pairs(Ranking):
    figures: Floats  # estimate, low and high, in units of reward
    loss: float  # the most that the fitted policy can lose

    heading = "pair"

    def progress(self) -> str:
        claim = "no action that is ruled out is the best in its state"
        return claim + (
            f", and the best guess loses at most {rounded_up(self.loss):g} in value" if self.has_data else ""
        )

    def shortfall(self, bound: float) -> float:
        return self.loss

    def columns(self, rows: int | None = None) -> dict[str, NDArray[Any]]:
        arms = self.order[:rows]
        states, (estimate, low, high) = self._states(arms), self.figures[:, arms]
        if self.decided and self.setup.goal.epsilon:
            states = np.where(self.chosen[arms], "chosen", "not chosen").astype(object)
        figures = {"samples": self.samples[arms], "estimate": estimate, "low": low, "high": high}
        return {"arm": self.names[arms], **figures, "state": states}


def by_pair(goal: BestMDPPolicy, plain: Ranking) -> Pairs:
    model, arms, belief = plain.setup.model, plain.setup.arms, cast(Visits, plain.belief)
    process, scale = belief.process, model.scale(goal.minimize)
    audit, solution, owners = new_audit(process), process.solution, process.solution.owner[:arms]
    worth = np.where(process.samples > 0, solution.values[owners] + solution.advantages[:arms], np.nan)
    ends, loss = np.tile([-math.inf, math.inf], (arms, 1)), audit.width
    if process.samples.all():
        level = math.log(goal.union(model, plain.names.tolist()).sets) - math.log(goal.delta)
        loss = call(fill_intervals, audit, process, level, ends)
    least = min([0.0, *process.rewards[arms:]]) / (1 - goal.discount)
    values = np.c_[worth, ends.clip(least, least + audit.width)] * scale.unit + scale.origin / (1 - goal.discount)
    values[:, 1:].sort(axis=1)
    order = np.lexsort((-worth, owners, ~plain.chosen))
    return plain.recast(Pairs, order=order, figures=values.T, loss=loss * abs(scale.unit))
