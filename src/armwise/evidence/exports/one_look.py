"""Rules for a test that is over, and whose size did not depend on its results. They hold for one look."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any, cast

import numpy as np

from armwise.evidence.exports.contrast import Contrast
from armwise.evidence.exports.t_tests import SequentialT
from armwise.goals.judge import Judge
from armwise.models.cells import Cells
from armwise.numerics.state import Floats, Ints

_ON_RATES = 0.02  # the share of the risk that turns an odds ratio into a difference


class OneLook(Contrast):
    """Arms' own intervals are Clopper and Pearson's for 0/1 rewards, and otherwise Student's."""

    def own(self, arms: Any, risk: float) -> Floats:
        """Each end is wrong with chance at most `risk`."""
        from scipy import special

        n, average, squares = (column[arms] for column in self.belief[1:4])
        if self.model.binary:
            ones = np.round(n * average)
            ends = [special.betaincinv(ones, n - ones + 1, risk), 1 - special.betaincinv(n - ones, ones + 1, risk)]
            return np.asarray(np.where(np.transpose([ones > 0, ones < n]), np.transpose(ends), (0.0, 1.0)))
        known, n = self.model.noise_variance, np.maximum(n, 1)
        spread = squares / np.maximum(n - 1, 1) if math.isnan(known) else known
        radius = -special.stdtrit(n - 1 if math.isnan(known) else math.inf, risk) * np.sqrt(spread / n)
        radius = np.where([self.belief.trusts(arm) for arm in arms], radius, math.inf)
        return np.asarray(np.transpose([average - radius, average + radius]).clip(*self.belief.family.support()))

    def ends(self, arms: Ints, delta: float) -> Floats:
        return self.own(arms, delta / (2 * len(arms)))

    def judge(self, delta: float, sets: float, rank: int) -> Judge:
        if rank > 1:
            return super().judge(delta, sets, rank)
        ends = self.own(np.arange(len(self.belief.pulls)), delta / sets)

        def against(arm: int, mean: float, seen: Any) -> bool:
            return not ends[arm, 0] <= mean <= ends[arm, 1]

        return cast(Judge, SimpleNamespace(against=against, level=lambda: 1, last=SimpleNamespace(blocker=0)))


class StudentT(OneLook, SequentialT):
    two_sided = False

    def quantile(self, size: float, freedom: float, risk: float) -> float:
        from scipy import special

        return float(-special.stdtrit(freedom, risk))


@dataclass(eq=False)
class Fisher(OneLook):
    """The exact test of 0/1 rewards given each period's successes, turned into a bound on the odds ratio."""

    cells: Cells
    design: str

    def __post_init__(self) -> None:
        self._tables = np.round([self.cells.counts, self.cells.counts * self.cells.averages])

    @property
    def assumption(self) -> str:
        return self.design

    def shows(self, high: int, low: int, gap: float, risk: float) -> bool:
        if gap != 0:
            return super().shows(high, low, gap, risk)
        counts, ones = self._tables[:, :, [high, low]]
        return _tail(counts, ones, risk)[1](0.0) <= (1 - _ON_RATES) * risk

    def least(self, high: int, low: int, risk: float) -> float:
        counts, ones = self._tables[:, :, [high, low]]
        odds = least_odds(counts, ones, (1 - _ON_RATES) * risk)
        above, below = self.own(np.array([high, low]), _ON_RATES * risk / 4)
        gap = max(_least_gap(odds, *below), _least_gap(odds, *(1 - above[::-1])))
        return max(gap, math.ulp(0)) if odds > 1 else gap


def _least_gap(odds: float, low: float, high: float) -> float:
    """The least gain over a rate between `low` and `high` that this odds ratio gives."""
    if odds == 0:
        return -high
    rates = (low, high, min(max(1 / (1 + math.sqrt(odds)), low), high))
    return min(odds * rate / (1 - rate + odds * rate) - rate for rate in rates)


def least_odds(counts: Floats, ones: Floats, risk: float) -> float:
    """The odds ratio under which the first arm gets at least its successes with chance `risk`. A row is a period."""
    tilt, tail = _tail(counts, ones, risk)
    low, step = tilt - 128, 128.0
    if tail(low) > risk:
        return 0.0
    for _ in range(40):
        low, step = low + step * (tail(low + step) <= risk), step / 2
    return math.exp(low)


def _tail(counts: Floats, ones: Floats, risk: float) -> tuple[float, Callable[[float], float]]:
    """A likely log odds ratio, and for any other the chance that the first arm gets at least its successes."""
    totals = ones.sum(axis=1)
    fewest, most = np.maximum(totals - counts[:, 1], 0), np.minimum(totals, counts[:, 0])
    counts, ones, totals, fewest, most = (column[fewest < most] for column in (counts, ones, totals, fewest, most))
    if ones[:, 0].sum() == fewest.sum():
        return 0.0, lambda log_odds: 1.0
    depth = min(80 - 4 * math.log(risk), 700)  # chances this far below the greatest cannot matter
    for_, against = (ones * (counts - ones)[:, ::-1] / counts.sum(axis=1, keepdims=True)).sum(axis=0)
    tilt = math.log((for_ + 0.1) / (against + 0.1))  # about Mantel and Haenszel's estimate, to keep sums in range
    laws = [_law(n, m, total, tilt, depth) for (n, m), total in zip(counts, totals, strict=True)]
    while len(laws) > 1:
        pairs = zip(laws[::2], laws[1::2], strict=False)
        joined = [_trimmed(a + b, np.convolve(one, other), depth) for (a, one), (b, other) in pairs]
        laws = joined + laws[2 * len(joined) :]
    ((first, chances),) = laws
    excess, logs = first + np.arange(len(chances)) - ones[:, 0].sum(), np.log(chances)

    def tail(log_odds: float) -> float:
        tilted = np.exp((shifted := logs + (log_odds - tilt) * excess) - shifted.max())
        return float(tilted[excess >= 0].sum() / tilted.sum())

    return tilt, tail


def _law(n: float, m: float, total: float, tilt: float, depth: float) -> tuple[float, Floats]:
    """Fisher's noncentral hypergeometric law: its first value, and chances in proportion."""
    k = np.arange(fewest := max(total - m, 0), min(total, n))
    logs = np.cumsum(np.r_[0, tilt + np.log((n - k) * (total - k) / ((k + 1) * (m - total + k + 1)))])
    return _trimmed(fewest, np.exp(logs - logs.max()), depth)


def _trimmed(first: float, chances: Floats, depth: float) -> tuple[float, Floats]:
    kept = np.flatnonzero(chances > chances.max() * math.exp(-depth))
    return first + kept[0], chances[kept[0] : kept[-1] + 1] / chances.max()
