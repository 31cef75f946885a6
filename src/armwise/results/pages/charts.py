"""The geometry of a page's charts, in percent of their boxes. Labels are HTML, so they keep their size on a phone."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from armwise.numerics.state import Floats


class Series(NamedTuple):
    name: str
    colour: str  # a class of the style sheet
    values: Floats


@dataclass(frozen=True)
class Axis:
    low: float
    high: float
    ticks: list[tuple[float, str]]  # position and label

    def place(self, values: Any) -> Any:
        return np.round(np.clip(100 * (values - self.low) / (self.high - self.low), 0, 100), 2)


@dataclass(frozen=True)
class Chart:
    title: str
    caption: str
    across: str  # what the horizontal axis counts
    x: Axis
    y: Axis
    paths: list[tuple[Series, str]]
    filled: bool = False


def axis(low: float, high: float, show: Callable[[float], str], steps: int = 4, least_step: float = 0.0) -> Axis:
    """An axis with round ticks."""
    if not high - low > 1e-12 * abs(high):
        high = low + (abs(low) or 1.0)
    power = 10.0 ** math.floor(math.log10((high - low) / steps))
    step = max(least_step, next(power * k for k in (1, 2, 5, 10, 20) if power * k * (steps + 1) > high - low))
    values = [k * step for k in range(math.ceil(low / step - 1e-9), math.floor(high / step + 1e-9) + 1)]
    return Axis(low, high, [(round(100 * (value - low) / (high - low), 2), show(value)) for value in values])


def count_axis(high: float) -> Axis:
    return axis(0, high, _short, least_step=1)


SHARES = Axis(0, 1, [(share, f"{share}%") for share in range(0, 101, 25)])


def lines(title: str, caption: str, samples: Floats, series: Sequence[Series], y: Axis) -> Chart:
    x, paths = count_axis(samples[-1]), []
    for one in series:
        known = np.isfinite(one.values)
        if known.any():
            paths.append((one, _path(x.place(samples[known]), y.place(one.values[known]))))
    return Chart(title, caption, "Results received", x, y, paths)


def stacked(title: str, caption: str, edges: Floats, series: Sequence[Series]) -> Chart:
    """Shares that add up to 1 between each pair of edges."""
    x, floor, paths = count_axis(edges[-1]), np.zeros(len(edges) - 1), []
    across = x.place(np.repeat(edges, 2)[1:-1])
    for one in series:
        outline = np.r_[np.repeat(floor + one.values, 2), np.repeat(floor, 2)[::-1]]
        paths.append((one, _path(np.r_[across, across[::-1]], SHARES.place(outline)) + "Z"))
        floor = floor + one.values
    return Chart(title, caption, "Traffic so far", x, SHARES, paths, filled=True)


def _path(across: Floats, up: Floats) -> str:
    return "M" + " ".join(f"{x:g},{100 - y:.4g}" for x, y in zip(across, up, strict=True))


def _short(count: float) -> str:
    for size, suffix in ((1e12, "T"), (1e9, "B"), (1e6, "M"), (1e3, "k")):
        if count >= size:
            return f"{count / size:g}{suffix}"
    return f"{count:g}"
