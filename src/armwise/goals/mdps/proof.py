"""Bound what a policy can lose in the true MDP. docs/mdps.md has the proof.

Let ξ be each pair's error in the mean of r + γV*(s′). The fitted MDP with ξ added to its rewards has the true optimal
values, and there the policy's advantages are linear in ξ. The bound on ξ needs the spread of V*, and gives a better
one, so the two are tightened in turn.
"""

import math
from typing import NamedTuple

import numpy as np

from armwise.goals.mdps.errors import Errors, bound_errors, new_errors, worst_advantage
from armwise.models.mdps.process import Process
from armwise.numerics.factor import dot
from armwise.numerics.markov import Solution, extremes, new_solution, over_visits, solve
from armwise.numerics.parts import kernel
from armwise.numerics.state import Floats

FOR_ERRORS = 0.9  # with a tolerance, the share of δ that bounds ξ. The rest bounds the transitions
_MOST_ROUNDS = 60


class Audit(NamedTuple):
    errors: Errors
    width: float  # of the range that values can lie in
    advantages: Floats  # the most that each row's can be
    regret: Solution  # with those as rewards. Its values bound what the policy loses, were the transitions exact
    strays: Floats  # how far each state's true value can be from the fitted one, but for a shift of them all
    drifts: Floats  # how far each row's transitions can be from the true ones, times the discount


def new_audit(process: Process) -> Audit:
    solution, (rows, states), arms = process.solution, process.chances.shape, len(process.samples)
    width = np.ptp([0.0, 1.0, *process.rewards[arms:]]) / (1 - solution.discount)
    regret = new_solution(solution.owner, solution.discount)
    return Audit(new_errors(rows, states), float(width), np.zeros(rows), regret, np.zeros(states), np.zeros(rows))


@kernel
def hopeless(self: Audit, process: Process, level: float) -> bool:
    """Whether the policy would be unproven even if the fitted values had the true spread. This only saves time."""
    for arm in range(len(process.samples)):
        self.errors.radii[arm], self.errors.spreads[arm] = 0.0, math.sqrt(process.variances[arm])
    return _loss(self, process, process.figures.reach, level) > process.epsilon


@kernel
def most_loss(self: Audit, process: Process, level: float) -> float:
    """The most that the fitted policy's value can trail the best by, in any state. Every arm must have a sample."""
    errors, discount = self.errors, process.solution.discount
    low, high = extremes(process.solution.values)
    span, loss, size = self.width + high - low, math.inf, math.inf  # the span is that of V* less the fitted values
    for arm in range(len(process.samples)):
        errors.radii[arm] = errors.spreads[arm] = 1 + discount * self.width
    for state in range(len(self.strays)):
        self.strays[state] = span
    for _ in range(_MOST_ROUNDS):
        reach = 1 + discount * min(self.width, high - low + span)
        for arm in range(len(process.samples)):
            spread = math.sqrt(process.variances[arm]) + discount * _scatter(process.chances[arm], self.strays, span)
            errors.spreads[arm] = min(errors.spreads[arm], spread, reach / 2)
        loss = _loss(self, process, reach, level)
        mixed = _span_by_mixing(process, process.solution.advantages, errors.radii, 1.0)
        span = min(span, mixed, _span_by_visits(self, process))
        before, size = size, dot(errors.radii, errors.radii)
        if size > 0.998 * before:
            break
    return min(loss, self.width)


@kernel
def _loss(self: Audit, process: Process, reach: float, level: float) -> float:
    solution = process.solution
    bound_errors(self.errors, process.samples, reach, level)
    for arm in range(len(process.samples)):
        chosen = solution.policy[solution.owner[arm]] == arm
        self.advantages[arm] = 0.0 if chosen else worst_advantage(self.errors, process, arm, level)
    for state in range(len(solution.policy)):
        self.regret.policy[state] = solution.policy[state]
    rounding = solve(self.regret, process.chances, self.advantages)
    for state in range(len(solution.policy)):
        self.regret.values[state] += rounding
    loss = extremes(self.regret.values)[1]
    return loss / (1 - solution.discount) if process.epsilon == 0 else _with_drift(self, process, loss, level)


@kernel
def _with_drift(self: Audit, process: Process, loss: float, level: float) -> float:
    """From the loss under the fitted transitions, that under the true ones. They differ in step with its span."""
    solution, (arms, states) = process.solution, process.effects.shape
    level += math.log(FOR_ERRORS / (1 - FOR_ERRORS) * arms) + (states - 1) * math.log(2)
    for arm in range(arms):
        n = process.samples[arm]
        self.drifts[arm] = solution.discount * math.sqrt((n + 1) * (level + math.log1p(n) / 2) / 2) / n
    leak = 0.0
    for state in range(states):
        leak = max(leak, over_visits(solution, state, self.drifts))
    most = loss / max(1 - leak, 1 - solution.discount)
    echo = 2 * _unshared(solution, self.drifts, self.strays)
    span = min(loss, _span_by_mixing(process, self.advantages, self.errors.radii, 0.0))
    return min(most, loss + leak * span / (1 - echo)) if echo < 1 else most


@kernel
def _scatter(chances: Floats, strays: Floats, span: float) -> float:
    """The greatest standard deviation, over next states, of the error in their values."""
    mode, squares = max(extremes(chances)[1], 0.5), 0.0
    for state in range(len(strays)):
        squares += chances[state] * strays[state] ** 2
    return min(math.sqrt(squares), span * math.sqrt(mode * (1 - mode)))


@kernel
def _unshared(solution: Solution, errors: Floats, out: Floats) -> float:
    """How far errors in the rewards can move each state's value, beyond a shift of them all. Return the most."""
    states = len(out)
    for state in range(states):
        out[state] = 0.0
    for other in range(states):
        usual = 0.0
        for state in range(states):
            usual += solution.visits[state, other] / states
        for state in range(states):
            out[state] += abs(solution.visits[state, other] - usual) * errors[solution.policy[other]]
    return extremes(out)[1]


@kernel
def _span_by_visits(self: Audit, process: Process) -> float:
    """It also writes `strays`."""
    below = _unshared(process.solution, self.errors.radii, self.strays)
    for state in range(len(self.strays)):
        self.strays[state] += self.regret.values[state]
    return below + extremes(self.strays)[1]


@kernel
def _span_by_mixing(process: Process, advantages: Floats, radii: Floats, doubt: float) -> float:
    """Of the optimal values, with `advantages` ± `doubt` · `radii` as rewards. Two rows' overlap shrinks it."""
    solution, span = process.solution, 0.0
    for row in range(len(radii)):
        for state in range(len(solution.policy)):
            if state != solution.owner[row]:
                step = advantages[row] + doubt * (radii[row] + radii[solution.policy[state]])
                span = max(span, step / (1 - solution.discount * process.distances[row, state]))
    return span


@kernel
def beaten(self: Audit, process: Process, arm: int) -> bool:
    """After `most_loss`, whether the arm is shown to be no optimal action."""
    return bool(self.advantages[arm] + self.regret.discount * dot(process.chances[arm], self.regret.values) < 0)


def fill_intervals(self: Audit, process: Process, level: float, ends: Floats) -> float:
    """Write the least and the greatest optimal value of each arm, and return `most_loss`."""
    loss, solution = most_loss(self, process, level), process.solution
    for state in range(len(self.strays)):
        self.strays[state] = over_visits(solution, state, self.errors.radii)
    for arm in range(len(ends)):
        worth = solution.values[solution.owner[arm]] + solution.advantages[arm]
        error = self.errors.radii[arm] + solution.discount * dot(process.chances[arm], self.strays)
        ends[arm, 0] = worth - error
        ends[arm, 1] = worth + error + solution.discount * dot(process.chances[arm], self.regret.values)
    return loss
