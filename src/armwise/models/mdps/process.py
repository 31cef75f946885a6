"""The MDP that the samples so far describe, with what a sampler and a proof need of its solution."""

import math
from typing import NamedTuple

import numpy as np

from armwise.numerics.factor import dot, fill
from armwise.numerics.markov import Solution, extremes, new_solution, solve
from armwise.numerics.parts import kernel
from armwise.numerics.state import Floats, Ints, scalars


class Figures:
    draws: float  # that it was fitted to
    reach: float  # the range of an outcome, which is a score plus the next state's discounted value
    resolution: float  # gaps below this, all mistaken at once, lose no more than the tolerance


class Process(NamedTuple):
    """Its rows are the arms and then, for each terminal state, a loop that is known exactly."""

    solution: Solution
    epsilon: float
    figures: Figures
    samples: Floats  # of each arm
    rewards: Floats
    chances: Floats
    variances: Floats  # of an arm's outcome
    effects: Floats  # on an arm's advantage, of an error in the outcome of each state's chosen row
    distances: Floats  # in total variation, from a row to each state's chosen row
    coarse: Floats  # the evidence in one sample of each arm, towards bounding the values at all
    losses: Floats  # scratch, for each state


def new_process(owner: Ints, arms: int, discount: float, epsilon: float, rest: float) -> Process:
    """`rest` is the score of a reward of 0, which a terminal state earns for ever."""
    solution = new_solution(owner, discount)
    states = len(solution.policy)
    rewards, chances = np.where(np.arange(len(owner)) < arms, 0.0, rest), np.eye(states)[owner]
    tables = np.zeros(arms), np.zeros((arms, states)), np.zeros((len(owner), states)), np.zeros(arms)
    return Process(solution, epsilon, scalars(Figures), np.zeros(arms), rewards, chances, *tables, np.zeros(states))


@kernel
def study(self: Process) -> None:
    """Solve it, given `samples`, `rewards` and `chances`. `variances` is left to the caller."""
    solution, discount, states = self.solution, self.solution.discount, len(self.losses)
    solve(solution, self.chances, self.rewards)
    low, high = extremes(solution.values)
    widest = 0.0
    for row in range(len(self.rewards)):
        for state in range(states):
            distance = 0.0
            for other in range(states):
                distance += abs(self.chances[row, other] - self.chances[solution.policy[state], other]) / 2
            self.distances[row, state], widest = distance, max(widest, distance)
    for arm in range(len(self.samples)):
        for state in range(states):
            ahead = discount * dot(self.chances[arm], solution.visits[:, state])
            self.effects[arm, state] = ahead - solution.visits[solution.owner[arm], state]
        # An error of this share of the values' span, in every row, would sustain that span.
        share = (1 - discount * widest) / 2 - solution.advantages[arm] * (1 - discount)
        mode = max(extremes(self.chances[arm])[1], 0.5)
        self.coarse[arm] = 2 * max(share, 1e-6) ** 2 / (mode * (1 - mode) + max(share, 1e-6))
    self.figures.reach = 1 + discount * (high - low)
    self.figures.resolution = _resolution(self) if self.epsilon > 0 else 0.0


@kernel
def _resolution(self: Process) -> float:
    solution = self.solution
    low, high = self.epsilon * (1 - solution.discount), self.epsilon + self.figures.reach
    for _ in range(12):
        middle, worst = math.sqrt(low * high), 0.0
        fill(self.losses, 0.0)
        for arm in range(len(self.samples)):
            state = solution.owner[arm]
            if solution.policy[state] != arm:
                self.losses[state] = max(self.losses[state], middle + solution.advantages[arm])
        for state in range(len(self.losses)):
            worst = max(worst, dot(solution.visits[state], self.losses))
        low, high = (middle, high) if worst <= self.epsilon else (low, middle)
    return low
