"""Rules for rewards without bounds, on the t statistic of a gap that is fitted within periods."""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from armwise.evidence.exports.contrast import Contrast
from armwise.models.cells import Cells

# Variances of a normal prior on the gap in standard deviations, and their weights.
_SPREADS, _WEIGHTS = 10.0 ** np.arange(-6, 2), np.array([0.03, 0.08, 0.17, 0.27, 0.25, 0.12, 0.05, 0.03])


@dataclass(eq=False)
class SequentialT(Contrast):
    """A mixture of Lai's (1976) scale-free likelihood ratios, which holds at all times."""

    cells: Cells
    design: str

    two_sided = True

    def __post_init__(self) -> None:
        self._moments = np.array([self.cells.counts, self.cells.averages, self.cells.squares])

    @property
    def assumption(self) -> str:
        return self.design

    def least(self, high: int, low: int, risk: float) -> float:
        n, averages, squares = self._moments[:, :, [high, low]][:, (self._moments[0][:, [high, low]] > 0).all(axis=1)]
        freedom = float(n.sum() - len(n) - 1)
        if freedom < 1 or not (self.belief.trusts(high) and self.belief.trusts(low)):
            return self.floor
        sizes, gaps = n.prod(axis=1) / n.sum(axis=1), averages[:, 0] - averages[:, 1]
        size = float(sizes.sum())
        gap = float(sizes @ gaps / size)
        if not math.isnan(self.model.noise_variance):
            return gap - self.quantile(size, math.inf, risk) * math.sqrt(self.model.noise_variance / size)
        pooled = (squares.sum() + sizes @ (gaps - gap) ** 2) / freedom / size
        variances = squares.sum(axis=0) / np.maximum((n - 1).sum(axis=0), 1)
        apart = sizes**2 @ (variances / n).sum(axis=1) / size**2  # Welch's, for arms whose spreads differ
        quantile = self.quantile(size, freedom, risk)
        return self.floor if math.isinf(quantile) else max(gap - quantile * math.sqrt(max(pooled, apart)), self.floor)

    def quantile(self, size: float, freedom: float, risk: float) -> float:
        return _boundary(size, freedom, risk)


def log_mixture(t: float, size: float, freedom: float) -> float:
    """`size` is the variance of one reward over that of the fitted gap."""
    spread = 1 + size * _SPREADS
    if math.isinf(freedom):
        fit = t * t / 2 * (1 - 1 / spread)
    else:
        fit = (freedom + 1) / 2 * (math.log1p(t * t / freedom) - np.log1p(t * t / freedom / spread))
    return float(np.logaddexp.reduce(fit + np.log(_WEIGHTS / np.sqrt(spread))))


@lru_cache(maxsize=64)
def _boundary(size: float, freedom: float, risk: float) -> float:
    low, high = 0.0, 4.0
    while log_mixture(high, size, freedom) < -math.log(risk):
        low, high = high, 2 * high
        if high > 1e9:
            return math.inf
    for _ in range(24):
        middle = (low + high) / 2
        low, high = (middle, high) if log_mixture(middle, size, freedom) < -math.log(risk) else (low, middle)
    return high
