"""Check a user's hypotheses, and lay them out for compiled code."""

import math
from collections.abc import Callable, Hashable, Mapping
from typing import Any, NamedTuple

import numpy as np

from armwise.errors import ArmwiseError, real_number
from armwise.models.finite.coded import Layout, frozen, some, tupled
from armwise.models.model import LARGEST_REWARD
from armwise.numerics.state import Floats, Ints

Pairs = tuple[tuple[Any, Any], ...]  # a mapping that is hashable, and whose keys survive JSON

_ROUNDING = 1e-6  # by which the chances of an action's outcomes may miss 1


class Likelihood(NamedTuple):
    """The outcomes that can happen. Those of action a under hypothesis h run from start[a, h] to start[a, h + 1]."""

    start: Ints
    outcome: Ints
    chance: Floats
    means: Floats  # rewards, by hypothesis and action


def pairs(what: str, value: Any, read: Callable[[str, Any], Any]) -> Pairs:
    """A mapping or a list of pairs, as pairs with plain names and with values that `read` has checked."""
    items = list(value.items()) if isinstance(value, Mapping) else value
    listed = isinstance(items, list | tuple)
    if not listed or not items or not all(isinstance(item, list | tuple) and len(item) == 2 for item in items):
        raise ArmwiseError(f"{what} must be a dict with at least one entry, not {value!r:.200}.")
    names = [tupled(name) for name, _ in items]
    for name in names:
        if not _is_plain(name):
            raise ArmwiseError(f"{what} has the key {name!r}. Use text, finite numbers or tuples of them.")
    if len(set(names)) < len(names):
        raise ArmwiseError(f"{what} repeats a key among {some(names)}. Give each once.")
    return tuple((name, read(f"{what}[{name!r}]", item[1])) for name, item in zip(names, items, strict=True))


def _is_plain(name: Any) -> bool:
    if isinstance(name, tuple):
        return all(map(_is_plain, name))
    return isinstance(name, str | int) or (isinstance(name, float) and math.isfinite(name))


def read_weight(what: str, value: Any) -> float:
    return real_number(what, value, least=0, below=LARGEST_REWARD)


def read_actions(what: str, value: Any) -> Pairs:
    return pairs(what, value, _read_distribution)


def _read_distribution(what: str, value: Any) -> Pairs:
    chances = pairs(what, value, read_weight)
    total = math.fsum(chance for _, chance in chances)
    if abs(total - 1) > _ROUNDING:
        raise ArmwiseError(f"{what} has chances that sum to {total:.8g}. List every outcome, so that they sum to 1.")
    return chances


def read_rewards(what: str, value: Any) -> Any:
    return pairs(what, value, _read_reward) if isinstance(value, Mapping | list | tuple) else _read_reward(what, value)


def _read_reward(what: str, value: Any) -> float:
    return real_number(what, value, above=-LARGEST_REWARD, below=LARGEST_REWARD)


def tabulate(hypotheses: Pairs, rewards: Pairs | None) -> tuple[Layout, Likelihood]:
    tables = [dict(table) for _, table in hypotheses]
    actions = tuple(tables[0])
    for (name, _), table in zip(hypotheses, tables, strict=True):
        if odd := [action for action in (*actions, *table) if action not in table or action not in tables[0]]:
            raise ArmwiseError(
                f"Only one of the hypotheses {hypotheses[0][0]!r} and {name!r} has {some(odd)}. "
                "Give every action under every hypothesis."
            )
    cells = [table[action] for action in actions for table in tables]
    codes: dict[Hashable, int] = {}
    entries = [
        (cell, codes.setdefault(outcome, len(codes)), chance)
        for cell, chances in enumerate(cells)
        for outcome, chance in chances
    ]
    cell, outcome, chance = map(np.array, zip(*(entry for entry in entries if entry[2] > 0), strict=True))
    chance = chance / np.bincount(cell, chance)[cell]
    arm, count = cell // len(tables), len(tables)
    payoff = _payoff(actions, tuple(codes), np.unique(arm * len(codes) + outcome), rewards)
    means = np.bincount(cell, chance * payoff[arm, outcome]).reshape(len(actions), count).T
    start = np.searchsorted(cell, count * np.arange(len(actions))[:, None] + np.arange(count + 1))
    likelihood = Likelihood(frozen(start, np.int64), frozen(outcome, np.int64), frozen(chance), frozen(means))
    return Layout(actions, tuple(codes), frozen(payoff)), likelihood


def _payoff(actions: tuple[Any, ...], outcomes: tuple[Any, ...], possible: Ints, rewards: Pairs | None) -> Floats:
    shared = {outcome: reward for outcome, reward in rewards or () if isinstance(reward, float)}
    own = {action: dict(table) for action, table in rewards or () if isinstance(table, tuple)}
    if unknown := [*(shared.keys() - set(outcomes)), *(own.keys() - set(actions))]:
        raise ArmwiseError(
            f"rewards names {some(unknown)}, which no hypothesis has. "
            "Give {outcome: reward}, or {action: {outcome: reward}}."
        )
    payoff = np.full((len(actions), len(outcomes)), math.nan)
    for arm, code in zip(*np.divmod(possible, len(outcomes)), strict=True):
        action, outcome = actions[arm], outcomes[code]
        reward = own.get(action, {}).get(outcome, shared.get(outcome, outcome if rewards is None else None))
        if not isinstance(reward, int | float):
            raise ArmwiseError(f"The outcome {outcome!r} of {action!r} has no reward. Give it one in rewards=.")
        payoff[arm, code] = _read_reward(f"The reward of {action!r}", reward + 0)
    if np.nanmin(payoff) == np.nanmax(payoff):
        raise ArmwiseError(f"Every outcome has the reward {np.nanmin(payoff):g}. Give rewards that differ.")
    return payoff
