"""What one more reward of an independent arm tells about which arm is best."""

import math
from typing import NamedTuple, Protocol

from armwise.models.independent.grid import MEAN, SD
from armwise.models.independent.quadrature import Quadrature
from armwise.numerics.panels import dot
from armwise.numerics.parts import inlined, kernel, part
from armwise.numerics.special import ndtr
from armwise.numerics.state import Floats

_FAINT = 1e-12  # below this chance, a mean given that the arm is best is mostly rounding
_MATCHED = 0.55  # up to this share of signal in a reward's variance, two moments give the gain to within 2%
_REWARDS, _WIDEST = 96, 6.0  # otherwise it is summed over so many rewards, within so many standard deviations


@part
class Rivals(NamedTuple):
    """Arms are counted by their place among the grid's contenders."""

    wins: Floats  # the chance that the arm is best, with its mean at each node
    curve: Floats  # room for a value at each node
    chance: Floats
    shift: Floats  # of the appraised arm's mean, given that each arm is best
    spare: Floats


class Measure(Protocol):
    def gain(self, quadrature: Quadrature, rivals: Rivals, place: int, noise: float) -> float: ...


@inlined
def write_shifts(quadrature: Quadrature, rivals: Rivals, place: int, lag: Floats, out: Floats) -> None:
    """Write E[h(θ) | each arm is best] for one arm's θ, from `lag` = E[h(θ) | θ < x], where E h(θ) = 0."""
    contenders, reach, total = quadrature.grid.contenders, quadrature.reach, 0.0
    for k in range(quadrature.grid.extent.contenders):
        if k != place:
            moment = dot(rivals.wins[k], lag, min(reach[contenders[k]], reach[contenders[place]]))
            out[k], total = moment / rivals.chance[k] if rivals.chance[k] > _FAINT else 0.0, total + moment
    out[place] = -total / rivals.chance[place] if rivals.chance[place] > _FAINT else 0.0


@part
class Spread(NamedTuple):
    """The variance form."""

    unused: bool = False  # a part needs a field

    def gain(self, quadrature: Quadrature, rivals: Rivals, place: int, noise: float) -> float:
        total = 0.0
        for k in range(quadrature.grid.extent.contenders):
            total += rivals.chance[k] * rivals.shift[k] * rivals.shift[k]
        return total


@part
class Coin(NamedTuple):
    """Mutual information for a reward of 0 or 1. Any other reward in [0, 1] with that mean tells at least as much."""

    unused: bool = False

    def gain(self, quadrature: Quadrature, rivals: Rivals, place: int, noise: float) -> float:
        grid, total = quadrature.grid, 0.0
        ones = grid.outline[grid.contenders[place], MEAN]
        zeros = max(1 - ones, 1e-16)
        for k in range(grid.extent.contenders):
            shift = rivals.shift[k]
            total += rivals.chance[k] * (ones * _surprise(shift / ones) + zeros * _surprise(-shift / zeros))
        return total


@inlined
def _surprise(t: float) -> float:
    """(1 + t) ln(1 + t) − t. The series is quicker, and keeps its digits after millions of rewards."""
    if abs(t) < 0.1:
        return t * t * (1 / 2 - t * (1 / 6 - t * (1 / 12 - t * (1 / 20 - t * (1 / 30 - t / 42)))))
    return (1 + t) * math.log(1 + t) - t if t > -1 else 1.0


@part
class Bell(NamedTuple):
    """Mutual information for a normal posterior and normal noise.

    Once the noise outweighs the doubt, a reward given the best arm is nearly normal, and its two moments suffice.
    """

    unused: bool = False

    def gain(self, quadrature: Quadrature, rivals: Rivals, place: int, noise: float) -> float:
        grid = quadrature.grid
        arm = grid.contenders[place]
        mean, doubt = grid.outline[arm, MEAN], grid.outline[arm, SD] ** 2
        if doubt > _MATCHED * (doubt + noise):
            return _summed(quadrature, rivals, place, noise)
        lag, total, precision = quadrature.lag[arm], 0.0, 1 / (doubt + noise)
        for node in range(quadrature.reach[arm]):
            rivals.curve[node] = lag[node] * (grid.value[node] - mean)  # E[(θ − mean)² − doubt | θ < x]
        write_shifts(quadrature, rivals, place, rivals.curve, rivals.spare)
        for k in range(grid.extent.contenders):
            moved = rivals.shift[k] * rivals.shift[k] * precision
            t = max(rivals.spare[k] * precision - moved, -_MATCHED)  # the relative change in the reward's variance
            reshaped = t * t * (1 / 2 - t * (1 / 3 - t * (1 / 4 - t / 5))) if abs(t) < 0.05 else t - math.log(1 + t)
            total += rivals.chance[k] * (moved + reshaped) / 2
        return total


@kernel
def _summed(quadrature: Quadrature, rivals: Rivals, place: int, noise: float) -> float:
    """The mean divergence of the chances after a reward from those before it."""
    grid, total = quadrature.grid, 0.0
    arm, step = grid.contenders[place], 2 * _WIDEST / _REWARDS
    mean, sd, reach = grid.outline[arm, MEAN], grid.outline[arm, SD], quadrature.reach[arm]
    signal, left = sd * sd / math.sqrt(sd * sd + noise), sd * math.sqrt(noise / (sd * sd + noise))
    for n in range(_REWARDS):
        z = (n + 0.5) * step - _WIDEST
        for node in range(reach):
            rivals.curve[node] = ndtr((grid.value[node] - mean - signal * z) / left) / quadrature.below[arm, node] - 1
        write_shifts(quadrature, rivals, place, rivals.curve, rivals.spare)
        for k in range(grid.extent.contenders):
            total += math.exp(-z * z / 2) * rivals.chance[k] * _surprise(rivals.spare[k])
    return total * step / math.sqrt(2 * math.pi)
