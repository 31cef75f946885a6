"""What a search may spend, and what it has spent."""

import math
from fractions import Fraction

from armwise.errors import ArmwiseError, real_number, whole_number


def as_written(amount: float) -> Fraction:
    """The decimal that `amount` prints as, so that three costs of 0.1 fit a budget of 0.3 and sums never drift."""
    return Fraction(repr(amount))


class Budget:
    """A limit on calls or, given `max_cost`, on the cost that they report.

    A call is charged the most that it could cost before it starts, and refunded once it reports less. So `spent`
    covers calls that are running, have failed or were abandoned, and no call can take it past the limit.
    """

    def __init__(self, limit: float | None, max_cost: float | None) -> None:
        self.max_cost = None if max_cost is None else real_number("max_cost", max_cost, above=0)
        self.limit: Fraction | int | None = None
        self.spent: Fraction | int = 0
        self._charge = 1 if self.max_cost is None else as_written(self.max_cost)
        if limit is not None and self.max_cost is None:
            self.limit = whole_number("Without max_cost the budget counts calls, so budget", limit)
        elif limit is not None:
            self.limit = as_written(real_number("budget", limit, above=0))
        if not self.allows_call():
            raise ArmwiseError(f"budget={limit} cannot pay for one call at max_cost={max_cost}. Raise the budget.")

    @property
    def calls(self) -> int | None:
        """How many the limit is sure to pay for."""
        return None if self.limit is None else min(int(self.limit // self._charge), 2**60)

    def allows_call(self) -> bool:
        return self.limit is None or self.spent + self._charge <= self.limit

    def charge(self) -> None:
        self.spent += self._charge

    def settle(self, cost: float) -> bool:
        """Replace a call's charge with its real cost, and say whether that was within `max_cost`."""
        if not math.isclose(cost, self._charge, rel_tol=1e-12):  # 3 * 0.1 is not above 0.3
            self.spent += as_written(cost) - self._charge
            return cost < self._charge
        return True

    def __str__(self) -> str:
        limit = "" if self.limit is None else f" of {float(self.limit):,.10g}"
        return f"{float(self.spent):,.10g}{limit} {'calls' if self.max_cost is None else 'spent'}"
