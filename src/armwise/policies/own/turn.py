"""What a user's own policy sees. Nothing in it can be written to."""

from typing import NamedTuple, TypeVar

from armwise.board import Board
from armwise.models.independent.laws import Law
from armwise.models.independent.posterior import Posterior
from armwise.numerics.parts import OPTIONS, extension, part
from armwise.numerics.state import Flags, Floats, Ints

A = TypeVar("A", Flags, Floats, Ints)


@part
class Beliefs(NamedTuple):
    """In scores: higher is better, and bounded rewards are scaled to [0, 1]."""

    pulls: Floats  # scores heard from each arm; with a half-life, their weight
    average: Floats
    source: Posterior

    def of(self, arm: int) -> Law:
        """The distribution of the arm's mean, with `mean()`, `sd()`, `sample(rng)`, `quantile(q)` and `tail(x)`."""
        if not 0 <= arm < len(self.pulls):
            raise IndexError("posterior.of(arm) needs an arm from 0 to turn.arms - 1.")
        return self.source.of(arm)


@part
class Turn(NamedTuple):
    arms: int
    round: int  # decisions so far
    horizon: float  # infinite if the goal has none
    posterior: Beliefs
    pending: Ints  # asks of each arm whose rewards have not come
    eligible: Flags


def new_turn(posterior: Posterior, board: Board, horizon: float) -> Turn:
    beliefs = Beliefs(_read_only(posterior.pulls), _read_only(posterior.average), posterior)
    pending, eligible = _read_only(board.pending), _read_only(board.eligible)
    return Turn(len(pending), int(board.now.rounds), horizon, beliefs, pending, eligible)


def _read_only(array: A) -> A:
    view = array.view()
    view.flags.writeable = False
    return view


@extension
def _register() -> None:
    from numba import types
    from numba.extending import lower_builtin, register_jitable, type_callable

    register_jitable(inline="always", **OPTIONS)(new_turn)  # a compiled call cannot return a posterior's record
    type_callable(_read_only)(lambda context: lambda array: array.copy(readonly=True))
    lower_builtin(_read_only, types.Array)(lambda context, builder, signature, values: values[0])
