"""What a model tells information-directed sampling about each action."""

from typing import Any, NamedTuple, Protocol

import numpy as np

from armwise.numerics.parts import part
from armwise.numerics.state import Flags, Floats, Ints


@part
class Appraisal(NamedTuple):
    """Finite and never negative. "Best" means best of the eligible actions; the others' entries are ignored."""

    regret: Floats  # expected, in scores
    gain: Floats  # about which action is best: nats, or for the variance form squared scores
    chance: Floats  # of being best


class Appraiser(Protocol):
    def appraise(self, posterior: Any, pending: Ints, eligible: Flags, out: Appraisal) -> None:
        """Fill in `out`. What it keeps for later may save time, but must not change the figures.

        `pending` asks of an action have had no reward yet. They must lower its gain, so that a batch spreads out.
        """


def new_appraisal(arms: int) -> Appraisal:
    return Appraisal(*np.zeros((3, arms)))
