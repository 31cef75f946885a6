"""Positions for regressions: a position adds its effect β to x·θ.

The rewards are kept a second time, as least squares on x and then the position. That factor is [R C z; 0 S t], so β
is fitted to Sβ = t whatever θ may be, and the regression's own data under any β is exactly [R | z − Cβ].
"""

import math
from typing import Any, NamedTuple, cast

import numpy as np

from armwise.models.belief import Belief
from armwise.models.features.sources import Source
from armwise.models.features.summary import share_kept
from armwise.models.positions import Effects, new_effects
from armwise.numerics.factor import Factor, dot, fill
from armwise.numerics.parts import kernel, part
from armwise.numerics.state import Floats, carry


@part
class Offsets(NamedTuple):
    effects: Effects
    source: Source
    joint: Floats  # each block's factor
    residual: Floats  # one number: what no θ and β can explain
    line: Floats
    work: Floats

    def hear(self, knowledge: Any, arm: int, score: float, position: int) -> bool:
        fit, offset = knowledge.regression.fit, self.effects.drawn[position]
        unfaded, fit.offset = fit.unfaded + 1, offset
        knowledge.hear(arm, score if fit.logistic else score - offset)
        fit.offset = 0.0
        self.fade(knowledge, unfaded)
        weight, target = (fit.row_weight, fit.row_target) if fit.logistic else (1.0, score)
        self.source.heard(knowledge, arm, self.line)
        self.add(arm, position, target, weight)
        if self.effects.count(position):
            _refit(self, knowledge, 1.0)
        return True

    def hear_totals(self, knowledge: Any, batch: Belief) -> None:
        regression = knowledge.regression
        unfaded, heard = regression.fit.unfaded + batch.draws(), regression.fit.heard
        knowledge.hear_totals(batch)
        if regression.fit.heard > heard:
            self.fade(knowledge, unfaded)
        for arm in range(len(batch.pulls)):
            if batch.pulls[arm] > 0 and self.source.fixed(knowledge, arm, self.line):
                mean = dot(regression.theta, self.line)  # the link is straightened at the posterior's new mean
                slope = max(regression.weight_at(mean), 1e-12)
                target = mean + (batch.average[arm] - regression.expected(mean)) / slope
                self.add(arm, 0, target, slope * batch.pulls[arm])
                self.residual[0] += batch.squares[arm]
                self.effects.samples[0] += batch.pulls[arm]

    def on_top(self, tag: int) -> bool:
        return tag == 0

    def review(self, knowledge: Any) -> None:
        _refit(self, knowledge, 0.0)

    def width(self) -> int:
        """The room for x."""
        return len(self.line) - len(self.effects.best) + 1

    def add(self, arm: int, position: int, target: float, weight: float) -> None:
        """Take in the x that is in `line`, and leave that clear."""
        line = self.line
        if position > 0:
            line[self.width() + position - 1] = 1.0
        block = Factor(self.joint[arm if len(self.joint) > 1 else 0], self.work)
        self.residual[0] += block.add(line, target, math.sqrt(weight))
        fill(line, 0.0)

    def fade(self, knowledge: Any, unfaded: float) -> None:
        """Follow the regression, if it has just faded."""
        fit = knowledge.regression.fit
        if fit.unfaded != unfaded:
            kept = share_kept(unfaded, fit.half_life)
            self.effects.fade(kept)
            self.residual[0] *= kept
            for root in self.joint:
                Factor(root, self.work).assign(root, math.sqrt(kept))

    def carry(self, old: "Offsets") -> None:
        """Into more room for x. If the blocks differ too, the new regression's data is taken as it stands."""
        carry(old.effects, self.effects)
        before, width, self.residual[0] = old.width(), self.width(), old.residual[0]
        if len(old.joint) == len(self.joint):
            self.joint[:, :before, :before] = old.joint[:, :before, :before]
            self.joint[:, :before, width:] = old.joint[:, :before, before:]
            self.joint[:, width:, width:] = old.joint[:, before:, before:]
        else:
            cast(Any, self.source).inherit(self.joint, self.residual)
            self.joint[0, width:, width:] = old.joint[0, before:, before:]


@kernel
def _refit(self: Offsets, knowledge: Any, scale: float) -> None:
    effects, fit, width, last = self.effects, knowledge.regression.fit, self.width(), len(self.line)
    step = self.line[width:]
    for p in range(len(step)):
        fill(effects.factor.root[p], 0.0)
    for p in range(len(step)):
        fill(step, 0.0)
        step[max(p - 1, 0)], step[p] = -1.0, 1.0
        effects.factor.add(step, 0.0, math.sqrt(effects.prior))
    fill(step, 0.0)
    fit.residual = self.residual[0]
    for root in self.joint:
        for i in range(width, last):
            fit.residual += effects.factor.add(root[i, width:last], root[i, last], 1.0)
    effects.factor.solve(effects.best[1:])
    effects.draw(scale, fit.noise)
    self.source.load(knowledge, self.joint, effects.drawn[1:])


def new_offsets(source: Source, blocks: int, width: int, positions: int, logistic: bool) -> Offsets:
    size = width + positions - 1
    room = np.zeros((blocks, size, size + 1)), np.zeros(1), np.zeros(size), np.zeros(size + 1)
    return Offsets(new_effects(positions, not logistic), source, *room)
