"""The eluder dimension of a finite class, by branch and bound over sets of actions."""

import math
from typing import Any

import numpy as np

from armwise.complexity.counts import ROUNDING, Budget, Count, checked_effort, read_table
from armwise.errors import real_number
from armwise.numerics.state import Floats, Ints

_MOST_CELLS = 1_000_000  # pairs of hypotheses times actions; past it, only some hypotheses are searched
_FIRST_LEVELS = 16  # that get a greedy descent before any is searched in full


def eluder_dimension(functions: Any, epsilon: float = 0.0, *, effort: float = 1.0) -> Count:
    """The longest sequence of actions that are each ε′-independent of those before, for one ε′ ≥ `epsilon`.

    An action is ε′-independent of others if two hypotheses' means differ there by more than ε′, although the root of
    their summed squared differences over the others is at most ε′ (Russo and Van Roy 2013).

    Args:
        functions: An `aw.Hypotheses`, or a matrix of means with a row for each hypothesis.
        epsilon: In units of reward.
        effort: Scales the work done before settling for bounds. 1 is usually under a second, and the most is 100.
    """
    epsilon, effort = real_number("epsilon", epsilon, least=0), checked_effort(effort)
    table = read_table(functions)
    widths = np.ptp(table.means, axis=0)
    scale = float(widths.max())
    columns = np.flatnonzero(widths - ROUNDING * scale >= epsilon)
    if scale == 0 or not len(columns):
        return Count(0, 0, ())
    means, count = table.means[:, columns], len(table.means)
    kept = min(count, max(2, math.isqrt(2 * _MOST_CELLS // len(columns))))
    gaps = _gaps(means[np.linspace(0, count - 1, kept).astype(int)] if kept < count else means, scale)
    sequence, upper = _longest(gaps, epsilon / scale, effort)
    if kept < count:  # neither an action nor the pair that it separates can serve twice
        upper = min(len(columns), math.comb(count, 2))
    witness = tuple(table.actions[columns[action]] for action in sequence or [int(widths[columns].argmax())])
    return Count(len(witness), max(upper, len(witness)), witness)


def _gaps(means: Floats, scale: float) -> Floats:
    """Each pair's differences, without repeated rows."""
    first, second = np.triu_indices(len(means), 1)
    return np.unique((abs(means[first] - means[second]) / scale).round(12), axis=0)


def _longest(gaps: Floats, epsilon: float, effort: float) -> tuple[list[int], int]:
    """The longest sequence found, and a length that none exceeds.

    A sequence stays independent as ε′ rises towards its smallest gap, so only levels just under a gap are tried.
    """
    levels = np.unique(gaps) - ROUNDING
    levels, squares = levels[levels >= epsilon] ** 2, gaps**2
    best: list[int] = []
    budget = Budget(effort / 2)
    for level in levels[:: len(levels) // _FIRST_LEVELS + 1]:
        best, _ = _search(squares, level, best, budget, greedy=True)
    budget, by_action, by_pair = Budget(effort), squares.max(axis=0), squares.max(axis=1)
    for level in levels:
        ceiling = int(min((by_action > level).sum(), (by_pair > level).sum()))  # also holds at every higher level
        if ceiling <= len(best):
            break
        best, finished = _search(squares, level, best, budget, greedy=False)
        if not finished:
            return best, ceiling
    return best, len(best)


def _ceiling(squares: Floats, level: float) -> int:
    """The kth action needs a pair of its own, which stays within the level over k − 1 other actions."""
    places = (np.sort(squares, axis=1).cumsum(axis=1) <= level).sum(axis=1) + 1
    ranks = np.arange(len(places) - 1, -1, -1)
    return int((np.sort(places) + ranks).min(initial=len(places)))


def _search(squares: Floats, level: float, best: list[int], budget: Budget, greedy: bool) -> tuple[list[int], bool]:
    """Improve on `best` at one squared ε′, and say whether the search ended within the budget.

    What can follow a sequence does not depend on its order, so each set of actions is visited once.
    """
    if not budget.spend(4 * squares.size):
        return best, False
    squares = squares[squares.max(axis=1) > level]
    ceiling, seen = _ceiling(squares, level), {0}
    stack: list[tuple[list[int], int, Ints, Floats]] = [([], 0, np.arange(len(squares)), np.zeros(len(squares)))]
    while stack and len(best) < ceiling:
        sequence, taken, pairs, spent = stack.pop()
        if not budget.spend((len(pairs) + 100) * squares.shape[1]):
            return best, False
        if sequence:
            spent = spent + squares[pairs, sequence[-1]]
            pairs, spent = pairs[spent <= level], spent[spent <= level]
        best, rows = max(best, sequence, key=len), squares[pairs]
        actions = np.flatnonzero((rows > level).any(axis=0))
        if len(sequence) + min(len(actions), len(pairs)) <= (len(sequence) if greedy else len(best)):
            continue
        survivors = (rows <= (level - spent)[:, None]).sum(axis=0)[actions]
        order = actions[survivors.argsort(kind="stable")].tolist()  # the one that leaves most pairs is popped first
        order = order[-1:] if greedy else order
        if not budget.spend(len(order) * (len(sequence) + squares.shape[1])):
            return best, False
        for action in order:
            if (after := taken | 1 << action) not in seen:
                seen.add(after)
                stack.append(([*sequence, action], after, pairs, spent))
    return best, True
