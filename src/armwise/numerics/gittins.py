"""Gittins indices by calibration: the sure reward λ at which pulling, with the right to stop, gains nothing."""

import functools
import math
from collections.abc import Iterator

import numpy as np

from armwise.numerics.parts import inlined, kernel
from armwise.numerics.state import Floats

MOST_DISCOUNT = 0.999
_DEPTH = 5  # learning is followed until the discount has fallen to exp(−5); the mean then stays as it is
_LOG_FEWEST, _LOG_MOST, _KNOTS = -10.0, 18.0, 1400  # the Gaussian table's range in ln n


def _depth(discount: float) -> int:
    return math.ceil(_DEPTH / (1 - discount)) + 5


def beta_workspace(discount: float) -> Floats:
    return np.zeros((2, _depth(discount) + 2))


@kernel
def beta_index(a: float, b: float, discount: float, workspace: Floats) -> float:
    """The index of 0/1 rewards under Beta(a, b), by Newton's method: the gain is convex and falls as λ rises."""
    mean, sd = a / (a + b), math.sqrt(a * b / (a + b + 1)) / (a + b)
    bonus = min(0.5 * sd * math.log1p(math.sqrt(2 / ((a + b + 1) * (1 - discount)))), (1 - mean) / 2)
    for _ in range(40):
        step = _correction(a, b, mean + bonus, discount, workspace[0], workspace[1])
        bonus += step
        if abs(step) <= 1e-3 * bonus:
            break
    return mean + bonus


@kernel
def _correction(a: float, b: float, sure: float, discount: float, gain: Floats, time: Floats) -> float:
    """The best gain over `sure` from one pull or more, divided by the discounted time that it takes.

    Only a band of successes around the mean `sure` is in doubt. Below it one stops, and above it one never does.
    """
    depth, forever = len(gain) - 2, 1 / (1 - discount)
    under, over = 2 + int(0.7 * math.sqrt(forever)), 3 + int(2 * math.sqrt(forever))
    for wins in range(depth + 1):
        _settle(wins, (a + wins) / (a + b + depth) - sure, forever, gain, time)
    for pulls in range(depth - 1, 0, -1):
        even, share = math.floor(sure * (a + b + pulls) - a), 1 / (a + b + pulls)
        low, high = min(max(even - under, 0), pulls), min(max(even + over, 0), pulls)
        gains, times = gain[low:], time[low:]  # a loop from zero compiles to vector instructions
        for k in range(high - low + 1):
            p = (a + low + k) * share
            more = p - sure + discount * (gains[k] + p * (gains[k + 1] - gains[k]))
            longer = 1 + discount * (times[k] + p * (times[k + 1] - times[k]))
            gains[k], times[k] = (more, longer) if more > 0 else (0.0, 0.0)
        if low > 0:
            gain[low - 1] = time[low - 1] = 0.0
        _settle(high + 1, (a + high + 1) * share - sure, forever, gain, time)
    p = a / (a + b)
    more = p - sure + discount * (gain[0] + p * (gain[1] - gain[0]))
    return float(more / (1 + discount * (time[0] + p * (time[1] - time[0]))))


@inlined
def _settle(wins: int, lead: float, forever: float, gain: Floats, time: Floats) -> None:
    gain[wins], time[wins] = (lead * forever, forever) if lead > 0 else (0.0, 0.0)


@inlined
def normal_index(mean: float, sd: float, noise_variance: float, table: Floats) -> float:
    """The index of Gaussian rewards under N(mean, sd²), from `normal_table`."""
    n = min(max(noise_variance / (sd * sd), 1e-300), 1e300)
    place = min(max((math.log(n) - _LOG_FEWEST) / (_LOG_MOST - _LOG_FEWEST), 0.0), 1.0) * _KNOTS
    knot = min(int(place), _KNOTS - 1)
    return float(mean + sd / math.sqrt(n + 1) * (table[knot] + (place - knot) * (table[knot + 1] - table[knot])))


@functools.lru_cache(maxsize=32)
def normal_table(discount: float) -> Floats:
    """The index's lead over the mean, in standard deviations of the mean's next move, for a belief worth n rewards."""
    from scipy.interpolate import PchipInterpolator  # slow to load, and most programs never need it

    span = math.ceil(1 / (1 - discount))
    starts = [(1.0, 6 * span), *((n, 1) for n in (4e-5, 1e-3, 0.01, 0.04, 0.1, 0.25, 0.5))]
    starts += [(0.7, 2), (1.4, 2), *((float(span * times), 1) for times in (12, 30, 100, 10_000))]
    found = {math.log(n): lead for first, count in starts for n, lead in _leads(first, count, discount)}
    # Close neighbours would pass their rounding on to the slopes.
    logs = sorted({round(8 * log): log for log in sorted(found, reverse=True)}.values())
    knots = np.clip(np.linspace(_LOG_FEWEST, _LOG_MOST, _KNOTS + 1), logs[0], logs[-1])
    table: Floats = PchipInterpolator(logs, [found[log] for log in logs])(knots)
    table.flags.writeable = False
    return table


def _leads(first: float, count: int, discount: float) -> Iterator[tuple[float, float]]:
    """(n, lead) for `count` whole steps from n = `first`, by backward induction on a grid of means less λ.

    The grid only ever drops every other point, so nothing is interpolated on the way.
    """
    forever, last = 1 / (1 - discount), count + _depth(discount)
    spacing, gain = 1 / (6 * (first + last)), np.zeros(1)
    for k in range(last, -1, -1):
        n = first + k
        move = 1 / math.sqrt(n * (n + 1))
        while move > spacing * (12 if n > 30 else 48):
            spacing, gain = 2 * spacing, gain[len(gain) // 2 % 2 :: 2]
        half, reach = int((5 + 3 * math.sqrt(forever)) * move / spacing), int(6 * move / spacing)
        means = spacing * np.arange(-half - reach, half + reach + 1)
        later, kept = forever * np.maximum(means, 0), min(len(gain) // 2, half + reach)
        later[half + reach - kept : half + reach + kept + 1] = gain[len(gain) // 2 - kept : len(gain) // 2 + kept + 1]
        weights = np.exp(-((np.arange(-reach, reach + 1) * spacing / move) ** 2) / 2)
        means = means[reach:-reach]
        pulled = means + np.convolve(later, weights * (discount / weights.sum()), "valid")
        gain = np.maximum(pulled, 0)
        if k < count:
            yield n, -float(np.interp(0, pulled, means)) / move
