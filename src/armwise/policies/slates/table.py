"""Fill a slate with any policy, in compiled code.

A policy chooses again and again among the arms that are left. Thompson sampling instead ranks by one draw, so its
choices are those of a greedy policy on that draw.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from armwise.board import Board
from armwise.numerics.parts import part
from armwise.numerics.state import Floats, Ints
from armwise.policies.earning.earner import Earner


@part
class Table(NamedTuple):
    """`chooser` fills the slate: it is `policy` or, under Thompson sampling, a greedy one on the deck's draw."""

    deck: Any
    chooser: Any
    policy: Earner
    belief: Any
    board: Board
    sorts: bool  # the policy has one order for the arms, whichever are eligible, and breaks ties evenly
    rng: np.random.Generator
    spare: np.random.Generator  # for rehearsals, which must not change later choices
    slate: Ints
    chances: Floats

    def deal(self, slate: Ints, chances: Floats, rng: np.random.Generator) -> None:
        """Write a slate, and the chances that the choices themselves reveal. From the first that they do not, NaN.

        A choice's own probability is the marginal one if all above it were certain. Under a policy that `sorts`, m arms
        that tie fill m positions whatever their order, and each has a chance of 1/m at each.
        """
        board, last, chance = self.board, 1.0, 1.0
        self.deck.shuffle(self.belief, board, rng)
        for p in range(len(slate)):
            slate[p] = self.chooser.choose(self.belief, board, rng)
            board.eligible[slate[p]], own = False, board.now.probability
            if last == 1:
                chance = chance if math.isnan(chance) else own
            elif not (self.sorts and abs(1 / last - 1 / own - 1) < 0.5):
                chance = math.nan
            chances[p], last = chance, own
        for arm in slate:
            board.eligible[arm] = True
