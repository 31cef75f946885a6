"""Mix the bets against a CVaR. Leaving a term out only lowers a mixture, so just those near the best are added up."""

import math

from armwise.models.tails.bets import Stakes
from armwise.models.tails.sketch import GREATEST, LEAST
from armwise.models.tails.values import CASH, STAKE_WEIGHTS
from armwise.numerics.divergences import log_add
from armwise.numerics.parts import kernel
from armwise.numerics.state import Floats

_DEPTHS = 24


@kernel
def wealth_under(stakes: Stakes, bins: Floats, claim: float) -> float:
    """Against c < claim: the least wealth over every z, since the bet that counts is the one at the true quantile.

    While z is between two bins' least values, the lower bin is taken to pay nothing. The log wealth at each stake is
    then concave in 1 / (claim − z), so the two ends bound it. Past the last bin below the claim it only rises.
    """
    least, first, start = math.inf, 0, -math.inf
    boldest = 0.9 * min(2 * math.sqrt(stakes.mass), 1.0)
    for k in range(len(bins) + 1):
        last = k == len(bins) or bins[k, LEAST] >= claim
        end = start if last else bins[k, LEAST]
        least = min(least, _between(stakes, claim, start, end, first, boldest, least))
        if last or least <= CASH:
            break
        first, start = first + (2 if bins[k, GREATEST] > bins[k, LEAST] else 1), end
    return least


@kernel
def _between(
    stakes: Stakes, claim: float, start: float, end: float, first: int, boldest: float, enough: float
) -> float:
    stakes.offer_under(claim, start, first)
    best = stakes.best_stake()
    stakes.offer_under(claim, end, first)
    nearest, mixed = _nearest(boldest, min(best, stakes.best_stake())), CASH
    for turn in range(5):
        k = nearest + (turn + 1) // 2 * (1 if turn % 2 else -1)
        if 0 <= k < len(STAKE_WEIGHTS) and mixed < enough:
            stakes.offer_under(claim, start, first)
            growth = stakes.growth(boldest * 2 ** (-k / 2))
            stakes.offer_under(claim, end, first)
            mixed = log_add(mixed, STAKE_WEIGHTS[k] + min(growth, stakes.growth(boldest * 2 ** (-k / 2))))
    return mixed


@kernel
def wealth_over(stakes: Stakes, claim: float, z: float, bottom: float, top: float) -> float:
    """Against c > claim, where any z will do: those nearest to the best one on ever finer halvings of the range."""
    if z >= top:
        return CASH
    if stakes.order:  # the further the point where the asset is worthless, the smaller the stake
        most, far = best_far(stakes, claim, z, top, 0.3)
        stake = top / far
    else:
        stakes.offer_over(claim, z)
        stake = stakes.best_stake()
        most = stakes.growth(stake)
    mixed, nearest = CASH, _nearest(1.0, stake)
    for depth in range(_DEPTHS):
        cells = 2.0 ** (depth + 2)
        weight, cell = math.log(4 / ((depth + 4) * (depth + 5)) / cells), (z - bottom) / (top - bottom) * cells // 1
        if weight + most < mixed + 1:  # finer ones would add next to nothing
            break
        for step in range(-1, 3):
            if 0 <= cell + step < cells:
                point = bottom + (cell + step) / cells * (top - bottom)
                mixed = log_add(mixed, weight + _over_stakes(stakes, claim, point, top, nearest))
    return mixed


@kernel
def _over_stakes(stakes: Stakes, claim: float, z: float, top: float, nearest: int) -> float:
    if not stakes.order:
        stakes.offer_over(claim, z)
    mixed = -math.inf
    for k in range(max(nearest - 2, 0), min(nearest + 3, len(STAKE_WEIGHTS))):
        growth = stakes.heavy_growth(claim, z, top * 2 ** (k / 2)) if stakes.order else stakes.growth(2 ** (-k / 2))
        mixed = log_add(mixed, STAKE_WEIGHTS[k] + growth)
    return mixed


@kernel
def best_far(stakes: Stakes, claim: float, z: float, top: float, precision: float) -> tuple[float, float]:
    """The greatest growth of a heavy-tailed bet that a pattern search finds, and its far point."""
    surplus = stakes.mass * (claim - z)
    for k in range(stakes.laid.points):
        surplus -= stakes.counts[k] / stakes.laid.n * max(stakes.points[k] - z, 0.0)
    if surplus <= 0:
        return 0.0, math.inf
    reach = min(math.log(stakes.laid.bound / surplus) / (stakes.order - 1), math.log(top) + 60)
    far = max(math.exp(reach), top, 1.001 * z / (1 - 1 / stakes.order))
    best, step = stakes.heavy_growth(claim, z, far), -0.7
    for _ in range(200):
        growth = stakes.heavy_growth(claim, z, far * math.exp(step))
        if growth > best:
            best, far = growth, far * math.exp(step)
        elif step < 0:
            step = -step
        elif step > precision:
            step /= -2
        else:
            break
    return max(best, 0.0), far


@kernel
def _nearest(boldest: float, stake: float) -> int:
    return int(min(max(2 * math.log2(boldest / max(stake, 1e-30)) + 0.5, 0.0), len(STAKE_WEIGHTS) - 1))
