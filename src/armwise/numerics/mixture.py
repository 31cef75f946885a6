"""The mixture of actions with the least information ratio: (expected regret)² / (information gain).

The ratio is convex in the plane of regret and gain, so two actions suffice (Russo and Van Roy 2018, Proposition 6).
Each pass adds the action that lies furthest downhill from the present pair and keeps the best two of the three. A
handful of passes, each linear in the actions, reaches the optimum.
"""

import math
from typing import NamedTuple

import numpy as np

from armwise.numerics.draws import below
from armwise.numerics.parts import inlined, kernel
from armwise.numerics.state import Flags, Floats

_ROUNDING = 1e-9  # actions whose regrets and gains agree this closely are twins, and share a chance equally
_MOST_PASSES = 200


class Mixture(NamedTuple):
    first: int
    second: int
    weight: float  # of the second
    ratio: float  # infinite if there is regret and nothing to learn


@kernel
def best_mixture(regret: Floats, gain: Floats, eligible: Flags) -> Mixture:
    """Regrets and gains are finite and not negative, and some action is eligible. With no gain it is greedy."""
    greedy = -1
    for k in range(len(regret)):
        if eligible[k] and (
            greedy < 0 or regret[k] < regret[greedy] or (regret[k] == regret[greedy] and gain[k] > gain[greedy])
        ):
            greedy = k
    best = _pair(greedy, greedy, regret, gain)
    for _ in range(_MOST_PASSES if best.ratio > 0 else 0):
        cost = regret[best.first] + best.weight * (regret[best.second] - regret[best.first])
        k = _downhill(best.ratio / (2 * cost), regret, gain, eligible)  # the slope of the ratio's level curve
        one, other = _pair(best.first, k, regret, gain), _pair(best.second, k, regret, gain)
        better = one if one.ratio <= other.ratio else other
        if not better.ratio < best.ratio * (1 - 1e-13):
            break
        best = better
    return best


@inlined
def _downhill(price: float, regret: Floats, gain: Floats, eligible: Flags) -> int:
    """The action with the least regret − price · gain."""
    best, least = -1, math.inf
    for k in range(len(regret)):
        value = regret[k] - price * gain[k] if price < math.inf else -gain[k]
        if eligible[k] and (best < 0 or value < least):
            best, least = k, value
    return best


@inlined
def _pair(first: int, second: int, regret: Floats, gain: Floats) -> Mixture:
    if regret[second] < regret[first]:
        first, second = second, first
    cost, learned = float(regret[first]), float(gain[first])
    dearer, richer = float(regret[second]) - cost, float(gain[second]) - learned
    weight = 0.0
    if richer > 0:
        weight = min(max(cost / dearer - 2 * learned / richer, 0.0), 1.0) if dearer > 0 else 1.0
    cost, learned = cost + weight * dearer, learned + weight * richer
    ratio = 0.0 if cost <= 0 else cost / learned * cost if learned > 0 else math.inf
    if weight == 1:
        return Mixture(second, second, 0.0, ratio)
    return Mixture(first, second if weight > 0 else first, weight, ratio)


@inlined
def _twins(one: int, other: int, regret: Floats, gain: Floats) -> bool:
    close = abs(regret[one] - regret[other]) <= _ROUNDING * regret[one]
    return bool(close and abs(gain[one] - gain[other]) <= _ROUNDING * gain[one])


@inlined
def _count_twins(action: int, regret: Floats, gain: Floats, eligible: Flags) -> int:
    count = 0
    for k in range(len(regret)):
        count += 1 if eligible[k] and _twins(action, k, regret, gain) else 0
    return count


@inlined
def _share(action: int, mixture: Mixture, firsts: int, seconds: int, regret: Floats, gain: Floats) -> float:
    share = (1 - mixture.weight) / firsts if _twins(mixture.first, action, regret, gain) else 0.0
    return share + (mixture.weight / seconds if _twins(mixture.second, action, regret, gain) else 0.0)


@kernel
def draw_action(regret: Floats, gain: Floats, eligible: Flags, rng: np.random.Generator) -> tuple[int, float]:
    """An action from the best mixture, and the chance that it had."""
    mixture = best_mixture(regret, gain, eligible)
    firsts = _count_twins(mixture.first, regret, gain, eligible)
    seconds = _count_twins(mixture.second, regret, gain, eligible) if mixture.weight > 0 else firsts
    action, count = (mixture.second, seconds) if rng.random() < mixture.weight else (mixture.first, firsts)
    left = below(count, rng)
    for k in range(len(regret) if count > 1 else 0):
        left -= 1 if eligible[k] and _twins(action, k, regret, gain) else 0
        if left < 0:
            action = k
            break
    return action, _share(action, mixture, firsts, seconds, regret, gain)


@kernel
def write_mixture(regret: Floats, gain: Floats, eligible: Flags, out: Floats) -> float:
    """Write each action's chance under `draw_action`, and return the information ratio."""
    mixture = best_mixture(regret, gain, eligible)
    firsts = _count_twins(mixture.first, regret, gain, eligible)
    seconds = _count_twins(mixture.second, regret, gain, eligible)
    for k in range(len(out)):
        out[k] = _share(k, mixture, firsts, seconds, regret, gain) if eligible[k] else 0.0
    return mixture.ratio
