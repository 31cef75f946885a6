"""Wealth that is granted to one answer, and so is not divided by the union.

A wrong answer needs only one false duel to be counted. So a grant that is made before the draws can be staked in full
on each of the answer's duels at once, and proves nothing of any other answer. It also starts without the losses that
a pair made while it was misjudged.
"""

import math
from typing import NamedTuple

import numpy as np

from armwise.numerics.divergences import log_add
from armwise.numerics.draws import same
from armwise.numerics.factor import fill
from armwise.numerics.parts import part
from armwise.numerics.state import Flags, Floats, scalars

_PACE = 1.5  # while a guess stays clear, the reserve falls as this power of the draws
_LARGEST_GRANT = 0.5  # of the reserve, as one batch may dwarf all before it


class Fund:
    reserve: float  # in units of the wealth that a pair starts with
    draws: float  # when a grant was last considered


@part
class Backing(NamedTuple):
    fund: Fund
    favourite: Flags  # the answer whose grants are kept
    bonus: Floats  # [row, other arm]: what they add to the pair's log wealth

    def due(self, draws: float) -> float:
        """The grant that the draws since the last call allow."""
        before, self.fund.draws = self.fund.draws, draws
        return self.fund.reserve * min(1 - math.pow(before / draws, _PACE), _LARGEST_GRANT) if draws > before else 0.0

    def spend(self, grant: float, chosen: Flags) -> None:
        """Take a grant for this answer out of the reserve. Those of any other are lost."""
        self.fund.reserve -= grant
        if same(chosen, self.favourite):
            return
        for arm in range(len(chosen)):
            self.favourite[arm] = chosen[arm]
        for row in range(len(self.bonus)):
            fill(self.bonus[row], 0.0)

    def stake(self, row: int, other: int, grant: float, log: float) -> None:
        """Let the grant follow the bets on a pair whose own log wealth is now `log`."""
        if math.isfinite(log) and math.isfinite(self.bonus[row, other]):
            self.bonus[row, other] = log_add(self.bonus[row, other], math.log(grant) - log)


def new_backing(reserve: float, rows: int, arms: int) -> Backing:
    return Backing(scalars(Fund, reserve=reserve), np.zeros(arms, bool), np.zeros((rows, arms)))
