"""A user's states and actions, and the truth that they suppose, checked."""

import numbers
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np

from armwise.errors import ArmwiseError, whole_number
from armwise.numerics.state import Floats, Ints

MOST_STATES = 100
MOST_PAIRS = 2000


@dataclass(frozen=True, repr=False)
class Layout:
    states: tuple[Hashable, ...]
    actions: tuple[tuple[Hashable, ...], ...]  # of each

    def __repr__(self) -> str:
        return f"{dict(zip(self.states, self.actions, strict=True))!r:.200}"

    @cached_property
    def pairs(self) -> tuple[tuple[Hashable, Hashable], ...]:
        return tuple((state, action) for state, own in zip(self.states, self.actions, strict=True) for action in own)

    @cached_property
    def places(self) -> dict[Hashable, int]:
        return {state: place for place, state in enumerate(self.states)}

    def place(self, state: Any) -> int:
        try:
            return self.places[state]
        except (KeyError, TypeError):
            raise ArmwiseError(
                f"The next state {state!r:.80} is not one of {list(self.states)!r:.200}. List every state in the "
                "goal's actions, a terminal one with none."
            ) from None

    def owners(self) -> Ints:
        """The state of each pair, and then the terminal states."""
        sizes = np.array([len(own) for own in self.actions])
        owners = np.r_[np.repeat(np.arange(len(sizes)), sizes), np.flatnonzero(sizes == 0)]
        owners.flags.writeable = False
        return np.asarray(owners)


def read_layout(actions: Any) -> Layout:
    if not isinstance(actions, Mapping | list | tuple | np.ndarray) or getattr(actions, "ndim", 1) == 0:
        raise ArmwiseError(
            f"actions must map each state to its actions, as in {{'worn': ['run', 'fix']}}, not {actions!r:.80}."
        )
    if len(actions) > MOST_STATES:
        raise ArmwiseError(f"There are {len(actions):,} states, past the limit of {MOST_STATES}. Merge some.")
    given = actions if isinstance(actions, Mapping) else dict(enumerate(actions))
    layout = Layout(tuple(map(_plain, given)), tuple(_actions(state, own) for state, own in given.items()))
    if len(layout.pairs) > MOST_PAIRS:
        raise ArmwiseError(f"There are more than {MOST_PAIRS:,} pairs of state and action, the limit. Merge some.")
    if max(map(len, layout.actions), default=0) < 2:
        raise ArmwiseError("No state has two actions, so there is no policy to choose. Give one at least two.")
    return layout


def _plain(name: Any) -> Any:
    return name.item() if isinstance(name, np.generic) else name


def _actions(state: Hashable, own: Any) -> tuple[Hashable, ...]:
    what = f"The actions of the state {state!r:.80}"
    if isinstance(own, numbers.Integral):
        return tuple(range(whole_number(what, own, least=0, most=MOST_PAIRS)))
    if isinstance(own, str | bytes) or not isinstance(own, Iterable):
        raise ArmwiseError(f"{what} must be a list of names or their number, not {own!r:.80}.")
    names = tuple(
        map(_plain, islice(sorted(own, key=repr) if isinstance(own, set | frozenset) else own, MOST_PAIRS + 1))
    )
    try:
        distinct = len(set(names)) == len(names)
    except TypeError:
        distinct = False
    if not distinct:
        raise ArmwiseError(f"{what} are {list(names)!r:.200}. Give each once, as a string or a number.")
    return names


def read_truth(layout: Layout, truth: Any) -> tuple[list[Any], Floats]:
    """From a (mean reward, chances of next states) for each pair, in order: the means, and the chances."""
    try:
        means, rows = zip(*truth, strict=True)
        chances = np.array([_by_place(layout, row) for row in rows], float)
    except (TypeError, ValueError, OverflowError):
        means, chances = (), np.zeros(0)
    if chances.shape != (len(layout.pairs), len(layout.states)):
        raise ArmwiseError(
            f"This goal needs, for each of its {len(layout.pairs):,} pairs of state and action, a mean reward and the "
            f"chances of its {len(layout.states):,} states. Give an aw.problems.mdp(rewards, transitions) of that size."
        )
    return list(means), checked_chances(chances)


def _by_place(layout: Layout, row: Any) -> Any:
    if not isinstance(row, Mapping):
        return row
    placed = {layout.place(state): chance for state, chance in row.items()}
    return [placed.get(place, 0.0) for place in range(len(layout.states))]


def checked_chances(chances: Floats) -> Floats:
    sums = chances.sum(axis=1)
    for row in np.flatnonzero(~((chances >= 0).all(axis=1) & (abs(sums - 1) <= 1e-6)))[:1]:
        raise ArmwiseError(
            f"The next states of pair {row} have the chances {chances[row].tolist()!r:.200}. None may be negative, and "
            "they must sum to 1."
        )
    return np.asarray(chances / sums[:, None])
