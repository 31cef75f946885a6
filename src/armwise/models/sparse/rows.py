"""A sparse posterior whose arms are the fixed rows of a matrix."""

from typing import NamedTuple

from armwise.models.belief import Belief
from armwise.models.sparse.chains import Chains
from armwise.numerics.parts import part
from armwise.numerics.state import Flags, Floats


@part
class SparseRows(NamedTuple):
    regression: Chains
    columns: Floats
    sign: float  # −1 when minimising, as θ is on the scale of scores
    moments: Belief

    def hear(self, arm: int, score: float) -> bool:
        self.regression.fade(1.0)
        self.moments.learn(arm, score)
        self.regression.note(self.columns[:, arm], arm, score, 1.0, 0.0, 1 / self.moments.pulls[arm])
        self.regression.follow()
        return True

    def hear_totals(self, batch: Belief) -> None:
        self.regression.fade(batch.draws())
        for arm in range(len(batch.pulls)):
            n, average, squares = batch.pulls[arm], batch.average[arm], batch.squares[arm]
            if n > 0:
                self.moments.merge(arm, n, average, squares)
                self.regression.note(self.columns[:, arm], arm, average, n, squares, n / self.moments.pulls[arm])
        self.regression.follow()

    def rows_change(self) -> bool:
        return False

    def favourite(self, guess: int, out: Flags, estimate: Floats) -> int:
        return guess
