"""Rule 1 on an export: bets on one pair of arms, settled from each period's totals.

The stakes are fixed, and a period's centre comes from earlier periods, or else from a fixed mixture. So the wealth of a
longer export continues that of a shorter one, and one Ville inequality covers every rerun.
"""

import math
from dataclasses import dataclass, field

import numpy as np

from armwise.evidence.exports.contrast import Contrast
from armwise.evidence.wealth import capped
from armwise.models.cells import Cells
from armwise.numerics.compilation import call
from armwise.numerics.divergences import least_growth, log_add
from armwise.numerics.parts import kernel
from armwise.numerics.state import Floats

# The best stake is the gap over the variance, which for rates is the log odds ratio. Its logarithm gets a Student's t
# prior around 0.15, since most tests are of lifts between 2% and 50%, and any other size must still be seen.
STAKES = 2.0 ** np.arange(-16, 8.1, 0.5)
_DENSITY = (1 + np.log(STAKES / 0.15) ** 2 / 3.6) ** -2
LOG_PRIOR = np.log(_DENSITY / _DENSITY.sum())
_CENTRES = ((0.01, 0.25), (0.08, 0.25), (0.22, 0.18), (0.4, 0.13), (0.6, 0.09), (0.8, 0.06), (0.96, 0.04))
_WARM = 30  # rewards of the pair before their average is trusted as a centre


@dataclass(eq=False)
class PeriodBets(Contrast):
    """`chances` has each arm's probability in each period or, if the cells are weighted, a floor under it."""

    cells: Cells
    chances: Floats
    design: str
    _settled: dict[tuple[int, int], Floats] = field(default_factory=dict)

    def __post_init__(self) -> None:
        cells = self.cells
        thinned = np.zeros((0, *self.chances.shape))
        if cells.weighted is not None:  # the sums of t, tx, t², t²x and t²x², where t = floor / p
            one, d, one_2, d_2, dd_2 = cells.weighted
            origin, unit = cells.origin, cells.unit
            second = origin**2 * one_2 + 2 * origin * unit * d_2 + unit**2 * dd_2
            thinned = np.array([one, origin * one + unit * d, one_2, origin * one_2 + unit * d_2, second])
            thinned *= self.chances ** np.array([1, 1, 2, 2, 2])[:, None, None]
        columns = [cells.counts, cells.averages.clip(0, 1), cells.squares, self.chances, *thinned]
        self._arms = np.ascontiguousarray(np.transpose(columns))  # by arm, then period
        self._draws = cells.counts.sum(axis=1)

    @property
    def assumption(self) -> str:
        return self.design

    def log_wealth(self, high: int, low: int, gap: float) -> float:
        """Its exponential is a supermartingale if the true gap is at most `gap`. It falls as `gap` rises."""
        if (high, low) not in self._settled:
            self._settled[high, low] = np.zeros((2, len(STAKES)))
            call(_settle, self._arms[high], self._arms[low], self._draws, STAKES, self._settled[high, low])
        growth, exposure = self._settled[high, low]
        return float(np.logaddexp.reduce(LOG_PRIOR + growth - gap * exposure))

    def shows(self, high: int, low: int, gap: float, risk: float) -> bool:
        return gap < -1 or self.log_wealth(high, low, gap) >= -math.log(risk)

    def least(self, high: int, low: int, risk: float) -> float:
        shown, step = -1.0, 1.0
        for _ in range(48):
            shown, step = shown + step * self.shows(high, low, shown + step, risk), step / 2
        return shown


def _settle(high: Floats, low: Floats, draws: Floats, stakes: Floats, out: Floats) -> None:
    """Write each stake's log wealth and its exposure. An arm has a row for each period."""
    cold, heard, total = 0, 0.0, 0.0
    while cold < len(draws) and heard < _WARM:
        heard += high[cold, 0] + low[cold, 0]
        total += high[cold, 0] * high[cold, 1] + low[cold, 0] * low[cold, 1]
        cold += 1
    for k in range(len(stakes)):
        out[0, k] = -math.inf
        for centre, weight in _CENTRES:
            growth = math.log(weight)
            for period in range(cold):
                won, exposure = _bet(high, low, period, draws[period], stakes[k], centre, True)
                growth += won
                out[1, k] += weight * exposure  # the same for every centre, and the weights sum to 1
            out[0, k] = log_add(out[0, k], growth)
    for period in range(cold, len(draws)):
        for k in range(len(stakes)):
            won, exposure = _bet(high, low, period, draws[period], stakes[k], (total + 0.5) / (heard + 1), False)
            out[0, k] += won
            out[1, k] += exposure
        heard += high[period, 0] + low[period, 0]
        total += high[period, 0] * high[period, 1] + low[period, 0] * low[period, 1]


@kernel
def _bet(
    high: Floats, low: Floats, period: int, draws: float, stake: float, centre: float, cold: bool
) -> tuple[float, float]:
    """A `cold` stake is capped for any centre, so that the mixture's bets share one exposure."""
    own, other = high[period, 3], low[period, 3]
    if own * other == 0:
        return 0.0, 0.0
    w = own / (own + other)
    stake = capped(capped(stake, w, 0.0), w, 1.0) if cold else capped(stake, w, centre)
    won = _growth(high, period, stake * (1 - w), centre) + _growth(low, period, -stake * w, centre)
    return won, stake * draws * other * w


@kernel
def _growth(arm: Floats, period: int, slope: float, centre: float) -> float:
    n, average, squares = arm[period, 0], arm[period, 1], arm[period, 2]
    if arm.shape[1] > 4 and n > 0:  # each score is drawn towards the centre: c + t(x − c)
        first = arm[period, 5] - centre * arm[period, 4]
        second = arm[period, 8] - 2 * centre * arm[period, 7] + centre * centre * arm[period, 6]
        average, squares = min(max(centre + first / n, 0.0), 1.0), max(second - first * first / n, 0.0)
    return least_growth(n, average, squares, slope, centre)
