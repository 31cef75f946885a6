"""How one report writes its arms and numbers, so that its sections agree."""

import math
from collections import Counter

import numpy as np

from armwise.numerics.state import Floats
from armwise.results.ranking import Ranking
from armwise.results.wording import label

COLOURED = 6  # the leading arms that have a colour of their own


class Style:
    def __init__(self, ranking: Ranking, estimates: Floats) -> None:
        self._ranking, self.rates = ranking, ranking.setup.model.binary
        self._labels = [label(name) for name in ranking.names]
        self._uses = Counter(self._labels)
        self.leaders: list[int] = ranking.order[:COLOURED].tolist()
        known = estimates[np.isfinite(estimates)] * (100 if self.rates else 1)
        self._size = float(np.abs(known).max(initial=0))
        spread = float(np.ptp(known)) if len(known) else 0.0
        self._digits = max(1 - math.floor(math.log10(spread or self._size or 1.0)), 0)
        self._digits = max(self._digits, 2 - math.floor(math.log10(self._size or 1.0)))

    def name(self, arm: int) -> str:
        """Arms whose short labels are the same are told apart by their place in the user's list."""
        text = self._labels[arm]
        return text if self._uses[text] == 1 else f"#{arm + 1} {text}"

    def quoted(self, arm: int) -> str:
        return f"“{self.name(arm)}”" if isinstance(self._ranking.names[arm], str) else f"option {self.name(arm)}"

    def colour(self, arm: int) -> str:
        """Colours follow the user's order, so that a few arms keep theirs when the lead changes."""
        return f"c{sorted(self.leaders).index(arm)}" if arm in self.leaders else "rest"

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
