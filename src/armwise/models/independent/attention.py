"""Positions for independent arms: the position-based model (Richardson, Dominowska and Ragno 2007).

An arm with mean μ has mean μ·exp(β) in a position with effect β or, for Gaussian rewards, μ + β. A range is measured
from its low end. The effects are fitted by Fisher scoring of the quasi-likelihood, with each μ profiled out.
"""

import math
from typing import NamedTuple

import numpy as np

from armwise.models.belief import Belief
from armwise.models.events import Exponential, Poisson
from armwise.models.independent.posterior import Posterior
from armwise.models.model import Model
from armwise.models.positions import Effects, new_effects
from armwise.numerics.factor import add_multiple, fill
from armwise.numerics.parts import kernel, part
from armwise.numerics.state import Floats

ADDED, WAITS, COUNTS, SHARES = range(4)  # a reward's variance goes as 1, μ², μ or μ(1 − μ)
_HIGHEST = 0.9  # weights treat a higher share as this, or an arm near 1 would learn nothing lower down
_WIDEST = 8.0  # the greatest effect, in logarithms


@part
class Attention(NamedTuple):
    effects: Effects
    kind: int
    base: float  # effects act on the amount, base + sign · score
    sign: float
    cells: Belief  # of the amounts of each arm in each position
    weights: Floats  # of one arm's cells

    def hear(self, knowledge: Posterior, arm: int, score: float, position: int) -> bool:
        amount, unfaded = self.base + self.sign * score, knowledge.pool.unfaded + 1
        everyone = knowledge.hear(arm, self.score(self.corrected(amount, self.effects.best[position])))
        faded = self.fade(knowledge, unfaded)
        self.cells.learn(arm * len(self.weights) + position, amount)
        if self.effects.count(position) or faded:
            _refit(self, knowledge, 1.0)
            return True
        _write(self, knowledge, arm)
        return everyone

    def hear_totals(self, knowledge: Posterior, batch: Belief) -> None:
        unfaded = knowledge.pool.unfaded + batch.draws()
        knowledge.hear_totals(batch)
        self.fade(knowledge, unfaded)
        self.effects.samples[0] += batch.draws()
        for arm in range(len(batch.pulls)):
            if batch.pulls[arm] > 0:
                amount = self.base + self.sign * batch.average[arm]
                self.cells.merge(arm * len(self.weights), batch.pulls[arm], amount, batch.squares[arm])
        _refit(self, knowledge, 1.0)

    def on_top(self, tag: int) -> bool:
        return tag == 0

    def review(self, knowledge: Posterior) -> None:
        for _ in range(4):
            _refit(self, knowledge, 0.0)

    def fade(self, knowledge: Posterior, unfaded: float) -> bool:
        """Follow the posterior, if it has just faded."""
        if knowledge.pool.unfaded == unfaded:
            return False
        self.effects.fade(knowledge.kept(unfaded))
        self.cells.fade(knowledge.kept(unfaded))
        return True

    def corrected(self, amount: float, effect: float) -> float:
        return amount - effect if self.kind == ADDED else amount * math.exp(-effect)

    def score(self, amount: float) -> float:
        return self.sign * ((min(amount, 1.0) if self.kind == SHARES else amount) - self.base)


@kernel
def _pool(self: Attention, arm: int, effects: Floats) -> tuple[float, float, float, float]:
    """Weigh an arm's cells by the precision of their corrected amounts. Return the weight of all, their mean, and two
    sums of squared deviations: one under the weights, and one that gives the mean its variance."""
    first, weight, mean, pearson, squares = arm * len(effects), 0.0, 0.0, 0.0, 0.0
    pulls, average = self.cells.pulls[first:], self.cells.average[first:]
    for _ in range(2 if self.kind == SHARES else 1):
        share, weight, total = min(mean, _HIGHEST), 0.0, 0.0
        for p in range(len(effects)):
            seen = math.exp(effects[p]) if self.kind >= COUNTS and pulls[p] > 0 else 1.0
            self.weights[p] = pulls[p] * seen * (1 - share) / (1 - min(seen, 1.0) * share)
            if pulls[p] > 0:
                weight += self.weights[p]
                total += self.weights[p] * self.corrected(average[p], effects[p])
        mean = total / weight if weight > 0 else 0.0
    for p in range(len(effects)):
        if pulls[p] > 0:
            stretch = 1.0 if self.kind == ADDED else math.exp(-2 * effects[p])
            miss = self.corrected(average[p], effects[p]) - mean
            deviations = self.weights[p] * (stretch * self.cells.squares[first + p] / pulls[p] + miss * miss)
            pearson, squares = pearson + deviations, squares + deviations * self.weights[p] / pulls[p]
    return weight, mean, pearson, squares


@kernel
def _write(self: Attention, knowledge: Posterior, arm: int) -> None:
    weight, mean, _, squares = _pool(self, arm, self.effects.drawn)
    if weight > 0:
        knowledge.pulls[arm], knowledge.average[arm], knowledge.moments.squares[arm] = weight, self.score(mean), squares


@kernel
def _refit(self: Attention, knowledge: Posterior, scale: float) -> None:
    """Take one step from the last fit. It is solved into `drawn`, which is then drawn afresh."""
    effects, best, root = self.effects, self.effects.best, self.effects.factor.root
    size, prior, pearson, freedom = len(root), effects.prior, 0.0, 0.0
    for p in range(size):
        fill(root[p], 0.0)
        root[p, p], root[p, size] = prior, prior * (best[p] - best[p + 1])
        if p > 0:
            root[p - 1, p - 1] += prior
            root[p - 1, p], root[p - 1, size] = -prior, root[p - 1, size] - root[p, size]
    for arm in range(len(knowledge.pulls)):
        misfit, spare = _inform(self, arm)
        pearson, freedom = pearson + misfit, freedom + spare
    _cholesky(root)
    effects.factor.solve(effects.drawn[1:])
    added = self.kind == ADDED
    for p in range(1, size + 1):
        best[p] += effects.drawn[p] if added else min(max(effects.drawn[p], -1.0), 1.0)
        best[p] = best[p] if added else min(max(best[p], -_WIDEST), _WIDEST)
    effects.draw(scale, (pearson + (0.0 if added else 1.0)) / (freedom + 1))
    for p in range(0 if added else size + 1):
        effects.drawn[p] = min(max(effects.drawn[p], -_WIDEST), _WIDEST)
    for arm in range(len(knowledge.pulls)):
        _write(self, knowledge, arm)


@kernel
def _inform(self: Attention, arm: int) -> tuple[float, float]:
    """Add an arm's information and score to the equations. Return its Pearson statistic and degrees of freedom."""
    best, root, first = self.effects.best, self.effects.factor.root, arm * len(self.weights)
    weight, mean, pearson, _ = _pool(self, arm, best)
    if weight == 0 or (self.kind != ADDED and mean < 1e-100):
        return 0.0, 0.0
    slope = 1.0 if self.kind == ADDED else mean
    variance = slope if self.kind == COUNTS else mean * (1 - min(mean, _HIGHEST)) if self.kind == SHARES else slope**2
    pulls, lower = self.cells.pulls[first], self.weights[1:]
    for p in range(len(lower)):
        if lower[p] > 0:
            information, pulls = lower[p] * slope * slope / variance, pulls + self.cells.pulls[first + p + 1]
            miss = self.corrected(self.cells.average[first + p + 1], best[p + 1]) - mean
            add_multiple(root[p, : len(lower)], -information / weight, lower)
            root[p, p] += information
            root[p, len(lower)] += information * miss / slope
    return pearson / variance, max(pulls - 1, 0.0)


@kernel
def _cholesky(root: Floats) -> None:
    """Turn the upper triangle of [H | g] into [R | z], where RᵀR = H and Rᵀz = g."""
    for i in range(len(root)):
        fill(root[i, :i], 0.0)
        root[i, i] = max(root[i, i], 1e-9)
        pivot = math.sqrt(root[i, i])
        for j in range(i, len(root) + 1):
            root[i, j] /= pivot
        for j in range(i + 1, len(root)):
            add_multiple(root[j, j:], -root[i, j], root[i, j:])


def new_attention(model: Model, arms: int, positions: int, minimize: bool) -> Attention:
    kind = SHARES if model.bounded else COUNTS if isinstance(model, Poisson) else ADDED
    kind = WAITS if isinstance(model, Exponential) else kind
    base, sign = float(minimize and model.bounded), -1.0 if minimize and kind != ADDED else 1.0
    cells = model.belief(arms * positions, minimize)
    return Attention(new_effects(positions, kind == ADDED), kind, base, sign, cells, np.zeros(positions))
