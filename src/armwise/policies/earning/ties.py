"""Arms that tie for the highest index have equal chances."""

import numpy as np

from armwise.board import Board
from armwise.models.independent.posterior import Posterior
from armwise.numerics.draws import below
from armwise.numerics.factor import fill
from armwise.numerics.parts import inlined
from armwise.numerics.state import Floats, Ints


@inlined
def twins(one: int, other: int, posterior: Posterior, board: Board) -> bool:
    """Whether two arms have the same data, and so the same index under any rule."""
    return bool(
        posterior.pulls[one] == posterior.pulls[other]
        and posterior.average[one] == posterior.average[other]
        and posterior.moments.squares[one] == posterior.moments.squares[other]
        and board.pending[one] == board.pending[other]
    )


@inlined
def draw_tied(tied: Ints, ties: int, board: Board, rng: np.random.Generator) -> int:
    board.now.probability = 1 / ties
    return int(tied[below(ties, rng) if ties > 1 else 0])


@inlined
def share_tied(tied: Ints, ties: int, out: Floats) -> None:
    fill(out, 0.0)
    for k in range(ties):
        out[tied[k]] = 1 / ties
