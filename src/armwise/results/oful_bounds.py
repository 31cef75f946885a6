"""OFUL's bounds on regret (Abbasi-Yadkori, Pál and Szepesvári 2011, Theorems 3 to 5), for any Gaussian prior."""

import math
from typing import Any, NamedTuple

import numpy as np


class OFULBounds(NamedTuple):
    """While the ellipsoid holds θ, a round's regret is at most 2 · radius · sd · √(1 + `switch`).

    With u = sd² / noise variance, Σ ln(1 + u) is the log volume, and u ≤ ln(1 + u) · leverage / ln(1 + leverage). That
    bounds the sum of squared regrets by some Q. So regret is at most √(tQ), and at most Q / gap.
    """

    dimension: int
    noise_variance: float
    leverage: float  # the greatest u under the prior
    price: float
    bias: float
    switch: float
    gap: float | None  # the least regret of a row that is not best, if every run has the same

    def lines(self, rounds: Any) -> dict[str, Any]:
        volume = self.dimension * np.log1p(rounds * self.leverage / self.dimension)
        variances = self.noise_variance * volume * self.leverage / math.log1p(self.leverage)
        squares = 4 * (np.sqrt(volume + self.price) + self.bias) ** 2 * (1 + self.switch) * variances
        return {"oful_bound": np.sqrt(rounds * squares)} | ({"oful_gap_bound": squares / self.gap} if self.gap else {})
