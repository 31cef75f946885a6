"""The cheapest right answer, its characteristic time, and the size of a classical test."""

import math
from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtri

from armwise.goals.question import Puzzle, Rival, new_rival
from armwise.goals.shares import Ascent, Oracle, oracle
from armwise.jobs.planning.case import Case
from armwise.jobs.planning.cuts import certified
from armwise.models.gaussian import Normal
from armwise.numerics.compilation import call, compiled
from armwise.numerics.state import Flags, Floats
from armwise.scenes.segments import Segments

LONGEST = 1e13  # a characteristic time past this is lost in rounding, and is taken for a tie
_SEARCH = 300_000  # other right answers that are tried, times the arms


class Bound(NamedTuple):
    chosen: Flags
    weights: Floats
    time: float  # that these weights reach
    least_time: float  # that any could
    several: bool = False  # answers are right

    @property
    def gap(self) -> float:
        return self.time / self.least_time - 1 if self.time > self.least_time > 0 else 0.0


class Solver:
    """A question's puzzle and oracle, called from Python on beliefs of one type."""

    def __init__(self, puzzle: Puzzle, seen: Any, precision: float = 1e-7) -> None:
        arms = self.arms = len(seen.pulls)
        self.puzzle, self.rival = puzzle, new_rival(arms)
        self.oracle = oracle(puzzle, arms, precision, steps=min(100 * arms, 1 + 20_000_000 // arms**2, 20_000))
        chosen, weights = np.zeros(arms, bool), np.zeros(arms)
        self._guess = compiled(_guess, puzzle, seen, chosen)
        self._closest = compiled(_closest, puzzle, seen, weights, chosen, self.rival)
        self._shares = compiled(_shares, self.oracle, seen, chosen, weights)

    def guess(self, seen: Any) -> Flags:
        chosen = np.zeros(self.arms, bool)
        self._guess(self.puzzle, seen, chosen)
        return chosen

    def closest(self, seen: Any, weights: Floats, chosen: Flags) -> float:
        return float(self._closest(self.puzzle, seen, weights, chosen, self.rival))

    def shares(self, seen: Any, chosen: Flags) -> tuple[float, Floats]:
        weights = np.zeros(self.arms)
        return float(self._shares(self.oracle, seen, chosen, weights)), weights


def _guess(puzzle: Puzzle, seen: Any, chosen: Flags) -> None:
    puzzle.guess(seen, chosen)


def _closest(puzzle: Puzzle, seen: Any, weights: Floats, chosen: Flags, rival: Rival) -> float:
    return puzzle.closest(seen, weights, chosen, rival)


def _shares(oracle: Oracle, seen: Any, chosen: Flags, out: Floats) -> float:
    return oracle.shares(seen, chosen, out)


def bound_of(case: Case) -> Bound:
    setup, seen = case.definition.setup, case.seen
    if not all(map(seen.trusts, range(setup.arms if case.decided else 0))):  # a verdict may need nothing of some arms
        return Bound(np.zeros(setup.arms, bool), np.full(setup.arms, 1 / setup.arms), 0.0, 0.0)
    solver = Solver(setup.puzzle(), seen)
    chosen = solver.guess(seen)
    value, weights = solver.shares(seen, chosen)
    several = False
    if setup.epsilon > 0:
        chosen, value, weights, several = _cheapest(solver, seen, setup.epsilon, chosen, value, weights)
    if not value > 1 / LONGEST:
        return Bound(chosen, weights, math.inf, math.inf)
    if value == math.inf or getattr(solver.puzzle, "closed_form", bool)():
        return Bound(chosen, weights, 1 / value, 1 / value, several)
    return Bound(chosen, *certified(solver, seen, chosen, weights), several)


def _cheapest(
    solver: Solver, seen: Any, epsilon: float, chosen: Flags, value: float, weights: Floats
) -> tuple[Flags, float, Floats, bool]:
    """Try the answers that are guessed when one arm is moved by epsilon, the most sampled first, and keep any gain.

    A wrong answer has the value 0. Going through `guess` gives only answers of the right shape.
    """
    truth, moved, several = seen.average.copy(), seen.average.copy(), False
    tries = 1 + _SEARCH // solver.arms // (solver.arms * 30 if isinstance(solver.oracle, Ascent) else 1)
    for _ in range(3):
        before = value
        for arm in np.argsort(-weights, kind="stable")[:tries].tolist():
            seen.average[:] = moved
            seen.average[arm] = shifted = truth[arm] + (-epsilon if chosen[arm] else epsilon)
            other, seen.average[:] = solver.guess(seen), truth
            if np.array_equal(other, chosen):
                continue
            worth, shares = solver.shares(seen, other)
            several |= worth > 1 / LONGEST
            if worth > value * (1 + 1e-9):
                chosen, value, weights, moved[arm] = other, worth, shares, shifted
        if value == before:
            break
    return chosen, value, weights, several


def fixed_size(case: Case, chosen: Flags, power: float) -> float:
    """Samples in all for an even split with one look: a one-sided z-test of each comparison, at δ over their number.

    The closest comparison has this power. After n samples its z² / 2 is about n times the closest rival's cost.
    """
    setup, seen, arms = case.definition.setup, case.seen, case.definition.setup.arms
    if case.decided and not all(map(seen.trusts, range(arms))):
        return float(arms)
    if case.steadier:  # a z-test gains from that
        seen = seen._replace(family=Normal(math.nan), squares=np.maximum(seen.squares, 1e-12 * seen.pulls))
    chances = setup.scene.frequencies if isinstance(setup.scene, Segments) else None
    even = (
        np.full(arms, 1 / arms) if chances is None else np.repeat(chances * len(chances) / arms, arms // len(chances))
    )
    value = call(_closest, setup.puzzle(), seen, even, chosen, new_rival(arms))
    level = setup.goal.delta / max(setup.question.union(setup.model, setup.names).sets, 1)
    z = max(float(ndtri(power) - ndtri(max(level, 1e-308))), 0.0)
    return float(arms * max(math.ceil(z * z / (2 * value) / arms), 1)) if value * arms > 1 / LONGEST else math.inf
