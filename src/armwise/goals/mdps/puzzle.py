"""The compiled form of the question of an MDP's best policy."""

import math
from typing import Any, NamedTuple

from armwise.goals.judge import Judge
from armwise.goals.mdps.proof import Audit, beaten, hopeless, most_loss
from armwise.goals.question import Rival
from armwise.models.mdps.process import Process
from armwise.numerics.markov import extremes
from armwise.numerics.parts import inlined, kernel, part
from armwise.numerics.state import Flags, Floats


@part
class Fitted(NamedTuple):
    """The answer is always the fitted policy."""

    audit: Audit
    apart: float  # the share of the evidence that each pair must find alone, so that errors add, not their squares

    def guess(self, seen: Any, chosen: Flags) -> None:
        solution = seen.process.solution
        for arm in range(len(chosen)):
            chosen[arm] = solution.policy[solution.owner[arm]] == arm

    def closest(self, seen: Any, weights: Floats, chosen: Flags, rival: Rival) -> float:
        """To first order, since the exact problem is not convex. A rival shifts the means of normal outcomes."""
        for arm in range(len(weights)):
            rival.means[arm], rival.gains[arm] = seen.average[arm], 0.0
        return _closest(seen.process, weights, self.apart, rival)

    def proven(self, seen: Any, chosen: Flags, judge: Judge) -> bool:
        """Each fit is checked once."""
        process = seen.process
        if judge.last.blocker == int(process.figures.draws) or extremes(process.samples)[0] == 0:
            return False
        level = judge.level()
        if not hopeless(self.audit, process, level) and most_loss(self.audit, process, level) <= process.epsilon:
            return True
        judge.last.blocker = int(process.figures.draws)
        return False

    def doubt(self, seen: Any, chosen: Flags, judge: Judge, open: Flags) -> None:
        process, solution = seen.process, seen.process.solution
        tried = extremes(process.samples)[0] > 0
        if tried:
            most_loss(self.audit, process, judge.level())
        for arm in range(len(open)):
            open[arm] = False
        for arm in range(len(open)):
            if not (chosen[arm] or (tried and beaten(self.audit, process, arm))):
                open[arm] = open[solution.policy[solution.owner[arm]]] = True


@kernel
def _closest(process: Process, weights: Floats, apart: float, rival: Rival) -> float:
    solution, arms = process.solution, len(weights)
    coarse = process.coarse
    least, nearest, lightest = math.inf, 0, 0
    for arm in range(arms):
        lightest = arm if weights[arm] * coarse[arm] < weights[lightest] * coarse[lightest] else lightest
        if solution.policy[solution.owner[arm]] != arm:
            gap = _gap(process, arm)
            cost = gap * gap / (2 * _variance(process, weights, arm, gap, apart)[0])
            least, nearest = (cost, arm) if cost < least else (least, nearest)
    if weights[lightest] * coarse[lightest] < least:
        rival.gains[lightest] = coarse[lightest]
        return float(weights[lightest] * coarse[lightest])
    gap = _gap(process, nearest)
    variance, errors = _variance(process, weights, nearest, gap, apart)
    for state in range(-1, len(solution.policy)):
        row, effect = (nearest, 1.0) if state < 0 else (solution.policy[state], process.effects[nearest, state])
        if row < arms:
            noise, weight = _noise(process, row, gap), max(weights[row], 1e-100)
            error = abs(effect) * math.sqrt(noise / weight)
            rival.gains[row] = least / variance * error * (apart * errors + (1 - apart) * error) / weight
            rival.means[row] += math.copysign(math.sqrt(2 * noise * rival.gains[row]), effect)
    return least if gap > 1e-9 else 0.0


@inlined
def _gap(process: Process, arm: int) -> float:
    """None counts as finer than all the samples could resolve, or a chance tie would draw every ask."""
    finest = 1 / math.sqrt(process.figures.draws + 1)
    return float(max(-process.solution.advantages[arm], process.figures.resolution, finest))


@inlined
def _noise(process: Process, row: int, gap: float) -> float:
    """As in Bernstein's inequality, the range stands for outcomes too rare to have been seen."""
    return float(process.variances[row] + process.figures.reach * gap / 2)


@kernel
def _variance(process: Process, weights: Floats, arm: int, gap: float, apart: float) -> tuple[float, float]:
    """Of the arm's estimated advantage, as the proof counts it; and the sum of its terms' standard errors."""
    squares = _noise(process, arm, gap) / max(weights[arm], 1e-100)
    errors = math.sqrt(squares)
    for state in range(len(process.solution.policy)):
        row = process.solution.policy[state]
        if row < len(weights):
            square = process.effects[arm, state] ** 2 * _noise(process, row, gap) / max(weights[row], 1e-100)
            squares, errors = squares + square, errors + math.sqrt(square)
    return apart * errors * errors + (1 - apart) * squares, errors
