"""Check a batch's totals against the model and against the split that they claim to come from."""

import math
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np

from armwise.errors import ArmwiseError, real_number, whole_number
from armwise.models.belief import Belief
from armwise.models.model import Model
from armwise.numerics.divergences import bernoulli_divergence
from armwise.numerics.state import Floats

MOST_COUNT = 10**12
_FALSE_ALARM = 1e-6  # the most often that honest counts are refused
_ROUNDING = 1e-6  # relative slack for sums that were rounded on their way here


def read_totals(totals: Any, names: Sequence[Hashable], weights: Floats, model: Model) -> Floats:
    """Return rows of each arm's count, total and sum of squares. An arm that is left out had no traffic."""
    if not isinstance(totals, Mapping):
        raise ArmwiseError(f"totals must be like {{'a': (count, total), ...}}, not a {type(totals).__name__}.")
    position = {name: k for k, name in enumerate(names)}
    table = np.zeros((3, len(names)))
    for name, entry in totals.items():
        if name not in position:
            raise ArmwiseError(f"The totals name {name!r}, which is not an arm of this experiment.")
        try:
            table[:, position[name]] = _read_entry(entry, model)
        except ArmwiseError as error:
            raise ArmwiseError(f"The totals of {name!r} are {entry!r}. {error}") from None
    _check_counts(table[0], weights, names)
    return table


def as_batch(table: Floats, model: Model, minimize: bool) -> Belief:
    """The totals as moments of scores."""
    batch, scale = model.belief(table.shape[1], minimize), model.scale(minimize)
    counts, sums, squares = table
    means = sums / np.maximum(counts, 1)
    batch.pulls[:] = counts
    batch.average[:] = np.where(counts > 0, np.clip(scale.score(means), *batch.family.support()), 0)
    spread = np.maximum(squares - sums * means, 0)
    if model.bounded:  # rounding can hide spread, and more spread only weakens the evidence
        spread += 1e-15 * squares * (counts > 1)
    batch.squares[:] = spread / scale.unit / scale.unit
    return batch


def _read_entry(entry: Any, model: Model) -> tuple[float, float, float]:
    ordered = isinstance(entry, Sequence) or getattr(entry, "ndim", 0) == 1
    values = list(entry) if ordered and not isinstance(entry, str | bytes) else []
    if len(values) not in (2, 3):
        raise ArmwiseError("Give (count, total), or (count, total, sum of squares).")
    whole = isinstance(values[0], float | np.floating) and values[0].is_integer()
    count = whole_number("The count", int(values[0]) if whole else values[0], least=0, most=MOST_COUNT)
    total = real_number("The total", values[1])
    low, high = model.limits
    slack = _ROUNDING * count * (high - low) if model.bounded and not model.binary else 0.0
    if not count * low - slack <= total <= count * high + slack:
        raise ArmwiseError(f"Under {model}, {count:,} rewards cannot add up to {total:g}. The count comes first.")
    total = min(max(total, count * low), count * high)
    most = model.implied_squares(count, total)
    if len(values) == 2:
        if most is None:
            raise ArmwiseError(f"Under {model} they need the sum of squares too: (count, total, sum of squares).")
        return count, total, most
    squares, least = real_number("The sum of squares", values[2], least=0, below=1e170), total * total / max(count, 1)
    if model.binary:
        least = total
    if most is None:
        most = math.inf if count > 0 else 0.0
    if not least * (1 - _ROUNDING) <= squares <= most * (1 + _ROUNDING):
        raise ArmwiseError(
            f"Under {model}, no such rewards have squares that sum to {squares:g}. Give the sum of reward², "
            "not a variance."
        )
    if model.estimates_noise and 1e-14 * squares < abs(squares - least) < 10 * _ROUNDING * squares:
        raise ArmwiseError(
            "Their spread is too small beside their mean to survive rounding in a sum of squares. "
            "Subtract a fixed baseline from every reward first."
        )
    return count, total, squares


def _check_counts(counts: Floats, weights: Floats, names: Sequence[Hashable]) -> None:
    """Chernoff's bound on each arm's binomial count."""
    draws = counts.sum()
    if draws == 0:
        return
    surprise = [
        draws * bernoulli_divergence(n / draws, w) for n, w in zip(counts.tolist(), weights.tolist(), strict=True)
    ]
    worst = int(np.argmax(surprise))
    if surprise[worst] > math.log(2 * len(names) / _FALSE_ALARM):
        raise ArmwiseError(
            f"These counts do not match the split: {names[worst]!r} has {counts[worst]:,.0f} of {draws:,.0f} units, "
            f"where its weight of {weights[worst]:.3g} gives about {draws * weights[worst]:,.0f}. Check the "
            "randomiser and the logging. Totals must cover all the traffic that was sent by this split's weights."
        )
