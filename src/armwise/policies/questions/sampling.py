"""What the sampling rules of questions share."""

import math
from typing import Any

from armwise.board import Board, Setup
from armwise.goals.above import Bar
from armwise.goals.duels import Duels
from armwise.goals.question import Puzzle
from armwise.goals.shares import Oracle
from armwise.numerics.draws import normalise
from armwise.numerics.factor import fill
from armwise.numerics.parts import kernel
from armwise.numerics.state import Flags, Floats


@kernel
def count_asks(seen: Any, board: Board, out: Floats) -> float:
    """Write each arm's asks, heard or pending, and return their sum."""
    total = 0.0
    for arm in range(len(out)):
        out[arm] = seen.pulls[arm] + board.pending[arm]
        total += out[arm]
    return total


@kernel
def rarest(asks: Floats, eligible: Flags) -> int:
    found = -1
    for arm in range(len(asks)):
        found = arm if eligible[arm] and (found < 0 or asks[arm] < asks[found]) else found
    return found


@kernel
def all_trusted(seen: Any) -> bool:
    for arm in range(len(seen.pulls)):  # noqa: SIM110 (Numba has no generators here)
        if not seen.trusts(arm):
            return False
    return True


@kernel
def starved(seen: Any, board: Board, asks: Floats, floor: float) -> int:
    """The rarest arm that is not trusted, or else the rarest if it has no more than `floor` asks; otherwise −1.

    An arm whose pending asks outnumber its rewards may need no more, so then all arms are taken in turn.
    """
    found, waiting = -1, False
    for arm in range(len(asks)):
        if not seen.trusts(arm):
            waiting = True
            if board.eligible[arm] and board.pending[arm] <= seen.pulls[arm] and (found < 0 or asks[arm] < asks[found]):
                found = arm
    if found >= 0:
        return found
    found = rarest(asks, board.eligible)
    return found if waiting or asks[found] <= floor else -1


@kernel
def least_asks(arms: int, asks: float) -> float:
    """An arm with no more than this, √t − K/2, is forced on the sampler (Garivier and Kaufmann 2016)."""
    return math.sqrt(asks) - arms / 2


@kernel
def least_share(arms: int, draws: float) -> float:
    """The share that gives every arm about √t samples."""
    return 0.5 / math.sqrt(arms * arms + draws)


@kernel
def catch_up(asks: Floats, shares: Floats) -> None:
    """Turn shares into those of a batch that would bring the counts in line with them, if it doubled the counts."""
    total = 0.0
    for arm in range(len(asks)):
        total += asks[arm] if shares[arm] > 0 else 0.0
    for arm in range(len(asks)):
        shares[arm] = max((2 * total + len(asks)) * shares[arm] - asks[arm], 0.0)
    normalise(shares)


@kernel
def optimal_split(puzzle: Puzzle, oracle: Oracle, seen: Any, board: Board, chosen: Flags, out: Floats) -> None:
    """A batch's way to the optimal shares or, while an arm is not trusted, to even ones. Every arm gets some."""
    arms = len(out)
    fill(out, 1 / arms)
    if all_trusted(seen):
        puzzle.guess(seen, chosen)
        oracle.shares(seen, chosen, out)
    floor = least_share(arms, count_asks(seen, board, board.shares))
    catch_up(board.shares, out)
    for arm in range(arms):
        out[arm] = floor + (1 - arms * floor) * out[arm]


def compares_pairs(setup: Setup) -> bool:
    return setup.model.independent and isinstance(setup.puzzle(), Duels)


def judges_arms(setup: Setup) -> bool:
    """Whether each arm is judged on its own rewards, against other arms or a threshold."""
    return setup.model.independent and isinstance(setup.puzzle(), Duels | Bar)
