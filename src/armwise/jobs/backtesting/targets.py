"""The policy that is being judged, as its share of each arm on each row of a log."""

from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from armwise.errors import ArmwiseError, real_number
from armwise.jobs.backtesting.grouping import Shares, groups
from armwise.numerics.state import Floats, Ints
from armwise.results.wording import joined, label, listed, quoted
from armwise.tables.decision_log import DecisionLog

MOST_SHARES = 50_000_000


class Arms:
    """The log's arms and then any others, by number. 7, 7.0 and "7" are one arm, unless the log tells them apart."""

    def __init__(self, log: DecisionLog) -> None:
        self.names, self._logged = list(log.arms), len(log.arms)
        self._numbers = {name: number for number, name in enumerate(self.names)}

    def number(self, arm: Any) -> int:
        if (text := str(arm)) not in self._numbers:
            spellings = [text.strip(), f"{text}.0", text.removesuffix(".0")]
            spellings += [text.lower()] if text in ("True", "False") else []
            self._numbers[text] = next((self._numbers[s] for s in spellings if s in self._numbers), len(self.names))
            self.names += [text] * (self._numbers[text] == len(self.names))
        return self._numbers[text]

    def logged(self, arm: Any) -> bool:
        return self.number(arm) < self._logged


@dataclass(frozen=True, eq=False)
class Target:
    """Rows that the target treats alike are a `group`, which has a row of `shares`.

    If only its `chance` of each logged arm is known, there are neither.
    """

    name: str
    arms: list[str]
    chance: Floats
    shares: Shares | None = None
    group: Ints | None = None

    @cached_property
    def mass(self) -> Floats | None:
        """Each arm's share of the target's traffic."""
        if self.group is None or self.shares is None:
            return None
        starts, arms, values = self.shares
        rows = np.repeat(np.bincount(self.group, minlength=len(starts) - 1), np.diff(starts))
        return np.bincount(arms, rows * values, len(self.arms)) / len(self.group)


def tabulated(name: str, log: DecisionLog, arms: Arms, choices: Iterable[Mapping[int, float]], group: Ints) -> Target:
    """The target whose groups have these shares by arm number."""
    numbers: list[int] = []
    values: list[float] = []
    ends = [0]
    for shares in choices:
        numbers += shares
        values += shares.values()
        ends.append(len(numbers))
        if len(numbers) > MOST_SHARES:
            raise ArmwiseError(f"The policy has over {MOST_SHARES:,} shares on this log. Use a sample of its rows.")
    width, starts = len(arms.names), np.array(ends)
    cells = np.repeat(np.arange(len(starts) - 1) * width, np.diff(starts)) + np.array(numbers, int)
    order = np.argsort(cells, kind="stable")
    cells, logged = cells[order], group * width + log.arm
    table, found = Shares(starts, cells % width, np.array(values)[order]), np.searchsorted(cells, logged)
    chance = np.append(table.values, 0.0)[found] * (np.append(cells, -1)[found] == logged)
    return Target(name, list(arms.names), chance, table, group)


def offered(log: DecisionLog, arms: Arms) -> list[set[int]] | list[None]:
    return [None] if log.offers is None else [set(map(arms.number, offer)) for offer in log.offers]


def uniform(log: DecisionLog, arms: Arms) -> Target:
    offers = [offer or range(len(arms.names)) for offer in offered(log, arms)]
    name = f"an even split over {'the eligible' if log.offers else format(len(arms.names), ',')} options"
    return tabulated(name, log, arms, (dict.fromkeys(offer, 1 / len(offer)) for offer in offers), log.offer)


def fixed(log: DecisionLog, arms: Arms, choice: Any) -> Target:
    """One arm, or a mapping of shares."""
    shares = _checked(arms, choice, "The policy")
    if not any(arms.logged(arms.names[number]) for number in shares):
        wanted = listed([arms.names[number] for number in shares])
        raise ArmwiseError(f"{log.label} never names {wanted}. Its arms are {listed(log.arms, 12)}.")
    parts = [f"{100 * share:.3g}% {quoted(arms.names[number])}" for number, share in shares.items()]
    name = f"always {quoted(arms.names[min(shares)])}" if len(shares) == 1 else f"a split of {joined(parts, 'arm', 4)}"
    return tabulated(name, log, arms, (_among(shares, offer) for offer in offered(log, arms)), log.offer)


def chosen(log: DecisionLog, arms: Arms, column: str) -> Target:
    group, first = groups(log.extras["choice"], log.offer)
    offers, picks = offered(log, arms), zip(log.extras["choice"].iloc[first], log.offer[first], strict=True)
    choices = (_among({arms.number(arm): 1.0}, offers[offer]) for arm, offer in picks)
    return tabulated(f"the choices in column {quoted(column)}", log, arms, choices, group)


def called(log: DecisionLog, arms: Arms, function: Callable[[dict[str, Any]], Any]) -> Target:
    """It is called for every row, so it may choose at random."""
    name, offers = f"the function {label(getattr(function, '__name__', type(function).__name__))}", offered(log, arms)
    frame = log.contexts.assign(position=log.position) if log.position.any() else log.contexts

    def choose(context: dict[str, Any], offer: int) -> Mapping[int, float]:
        try:
            choice = function(context)
        except KeyError as error:
            if error.args and isinstance(error.args[0], str) and error.args[0] not in context:
                known = f"The context's fields are {listed(list(context))}" if context else "The context is empty"
                raise ArmwiseError(f"The policy looked up {error}. {known}: name its columns with context=.") from error
            raise
        return _among(_checked(arms, choice, "What the policy returned"), offers[offer])

    return tabulated(name, log, arms, map(choose, records(frame), log.offer.tolist()), np.arange(len(log)))


def records(frame: pd.DataFrame) -> Iterable[dict[Any, Any]]:
    """Each row as a dict, with None for what is missing."""
    names, cells = list(frame), frame.astype(object).where(frame.notna(), None)
    return (dict(zip(names, row[1:], strict=True)) for row in cells.itertuples(name=None))


def _checked(arms: Arms, choice: Any, what: str) -> dict[int, float]:
    if type(choice) is str:
        return {arms.number(choice): 1.0}
    if not isinstance(choice, Mapping | pd.Series):
        if choice is None or not isinstance(choice, Hashable):
            raise ArmwiseError(f"{what} must be an arm or a dict of shares, not {choice!r:.80}.")
        return {arms.number(choice): 1.0}
    shares: dict[int, float] = {}
    for arm, share in choice.items():
        plain = type(share) is float and 0 <= share <= 1
        if (share := share if plain else real_number(f"The share of {quoted(arm)}", share, least=0)) > 0:
            shares[arms.number(arm)] = shares.get(arms.number(arm), 0.0) + share
    if min(abs((total := sum(shares.values())) / whole - 1) for whole in (1, 100)) > 0.011:
        raise ArmwiseError(f"{what} has shares that add up to {total:g}. Make them add up to 1 or to 100.")
    return {number: share / total for number, share in shares.items()}


def _among(shares: dict[int, float], offer: set[int] | None) -> dict[int, float]:
    """The eligible arms take up the shares of the others, in proportion."""
    if offer is None:
        return shares
    total = sum(share for number, share in shares.items() if number in offer)
    return {number: share / total for number, share in shares.items() if number in offer}
