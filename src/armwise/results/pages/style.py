"""How one report writes its arms and numbers, so that its sections agree."""

import math
from collections import Counter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from armwise.numerics.state import Floats, Ints
from armwise.results.pages.ranking import Ranking
from armwise.results.wording import excerpt, shared_start, written

COLOURED = 6  # the leading arms that have a colour of their own
_SHORT = 44  # characters of a name


class Style:
    def __init__(self, ranking: Ranking, estimates: Floats, names: NDArray[Any], slots: Ints) -> None:
        self._ranking, self.rates = ranking, ranking.setup.model.binary
        self.labels, self._slots = _labels([written(name) for name in names]), slots
        self.leaders: list[int] = ranking.order[:COLOURED].tolist()
        known = estimates[np.isfinite(estimates)] * (100 if self.rates else 1)
        self._size = float(np.abs(known).max(initial=0))
        spread = float(np.ptp(known)) if len(known) else 0.0
        self._digits = max(1 - math.floor(math.log10(spread or self._size or 1.0)), 0)
        self._digits = max(self._digits, 2 - math.floor(math.log10(self._size or 1.0)))

    def name(self, arm: int) -> str:
        return self.labels[int(self._slots[arm])]

    def shortened(self, arm: int) -> bool:
        return self.name(arm) != written(self._ranking.names[arm])

    def quoted(self, arm: int) -> str:
        if self.shortened(arm):
            return f"option #{self._slots[arm] + 1}"
        return f"“{self.name(arm)}”" if isinstance(self._ranking.names[arm], str) else f"option {self.name(arm)}"

    def colour(self, arm: int) -> str:
        """If every arm has a colour, it keeps it when the lead changes."""
        order = sorted(self.leaders) if self._ranking.setup.arms <= COLOURED else self.leaders
        return f"c{order.index(arm)}" if arm in order else "rest"

    def value(self, reward: float) -> str:
        if not math.isfinite(reward):
            return "–"
        if self.rates:
            return f"{100 * reward:.{min(self._digits, 8)}f}%"
        return f"{reward:,.{self._digits}f}" if self._size < 1e15 and self._digits < 10 else f"{reward:.6g}"

    def tick(self, reward: float) -> str:
        return f"{100 * reward:.6g}%" if self.rates else f"{reward:,.10g}"

    def gap(self, reward: float) -> str:
        if not self.rates:
            return f"{reward:,.10g}"
        return f"{100 * reward:.6g} percentage point{'' if math.isclose(reward, 0.01) else 's'}"


def _labels(names: list[str]) -> list[str]:
    """A name that cannot be shown whole gets its number in the user's list. Prompts are cut to where they differ."""
    uses, start = Counter(names), shared_start([name for name in names if len(name) > _SHORT])

    def cut(name: str) -> str:
        return excerpt(name, start if len(name) > _SHORT else 0, _SHORT, "…")

    return [
        name if len(name) <= _SHORT and uses[name] == 1 and cut(name) == name else f"#{slot + 1} {cut(name)}"
        for slot, name in enumerate(names)
    ]
