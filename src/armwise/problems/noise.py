"""Worlds that scatter rewards round a mean."""

import math
from typing import NamedTuple

from armwise.numerics.draws import locate
from armwise.numerics.parts import inlined, kernel, part
from armwise.numerics.state import Floats
from armwise.problems.problem import Streams, uniform


@inlined
def coin(chance: float, streams: Streams, k: int) -> float:
    return 1.0 if uniform(streams, k) < chance else 0.0


@inlined
def normal(mean: float, sd: float, streams: Streams, k: int) -> float:
    return mean + sd * (math.sqrt(-2 * math.log(uniform(streams, k))) * math.cos(2 * math.pi * uniform(streams, k)))


@part
class Coins(NamedTuple):
    unused: bool = False  # a part needs a field

    def pay(self, arm: int, mean: float, step: int, lap: int, streams: Streams) -> float:
        return coin(mean, streams, arm)


@part
class Bells(NamedTuple):
    noise_sd: float

    def pay(self, arm: int, mean: float, step: int, lap: int, streams: Streams) -> float:
        return normal(mean, self.noise_sd, streams, arm)


@inlined
def bell_or_coin(noise_sd: float, arm: int, mean: float, streams: Streams) -> float:
    """A reward with Gaussian noise or, if `noise_sd` is NaN, of 0 or 1."""
    return coin(mean, streams, arm) if math.isnan(noise_sd) else normal(mean, noise_sd, streams, arm)


@part
class Events(NamedTuple):
    """Poisson counts or, if `waiting`, exponential times."""

    waiting: bool

    def pay(self, arm: int, mean: float, step: int, lap: int, streams: Streams) -> float:
        if self.waiting:
            return -mean * math.log(uniform(streams, arm))
        return _small_count(mean, uniform(streams, arm)) if mean < 10 else _large_count(mean, streams, arm)


@part
class Dice(NamedTuple):
    values: Floats
    cumulative: Floats  # a row for each arm

    def pay(self, arm: int, mean: float, step: int, lap: int, streams: Streams) -> float:
        return float(self.values[locate(self.cumulative[arm], uniform(streams, arm))])


@kernel
def _small_count(mean: float, luck: float) -> float:
    count, chance = 0.0, math.exp(-mean)
    while luck > chance > 1e-18:  # rounding may leave a little luck that no chance covers
        luck, count = luck - chance, count + 1
        chance *= mean / count
    return count


@kernel
def _large_count(mean: float, streams: Streams, arm: int) -> float:
    """Hörmann's (1993) transformed rejection, for a mean of at least 10."""
    b = 0.931 + 2.53 * math.sqrt(mean)
    a = 0.02483 * b - 0.059
    while True:
        u, v = uniform(streams, arm) - 0.5, uniform(streams, arm)
        edge = 0.5 - abs(u)
        count = ((2 * a / edge + b) * u + mean + 0.43) // 1
        if edge >= 0.07 and v <= 0.9277 - 3.6224 / (b - 2):
            return count
        height = v * (1.1239 + 1.1328 / (b - 3.4)) / (a / (edge * edge) + b)
        if count >= 0 and math.log(height) <= count * math.log(mean) - mean - math.lgamma(count + 1):
            return count
