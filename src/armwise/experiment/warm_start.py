"""Steer an experiment by a table of past rewards."""

import hashlib
import unicodedata
from dataclasses import replace
from typing import Any

import numpy as np

from armwise.errors import ArmwiseError, whole_number
from armwise.experiment.core import Core
from armwise.experiment.keeper import Keeper
from armwise.experiment.replay import apply
from armwise.log import Event
from armwise.numerics.state import Floats
from armwise.tables import ARM, open_table
from armwise.tables.reader import listing
from armwise.tables.roles import SCORE


def read_history(core: Core, source: Any, arm: str | None, reward: str | None, most: int) -> Floats:
    """Rows of counts, totals and squares by slot, scaled down so that no arm counts for more than `most` rewards."""
    setup, policy, roster = core.definition.setup, core.definition.policy, core.roster
    if core.staged:
        raise ArmwiseError("warm_start takes arms and rewards alone, which is too little for this experiment.")
    most = whole_number("most", most, most=10**12)
    if setup.model.coded:
        raise ArmwiseError(f"{setup.model} takes what is known as its prior, not as a table.")
    if setup.goal.separate:
        raise ArmwiseError(
            f"{type(setup.goal).__name__} samples each arm until it is settled, so history has nothing to steer. "
            "Leave it out."
        )
    if not setup.earns and policy.design == "free":
        raise ArmwiseError(
            f"The policy {policy.name!r} steers by its evidence, which history is not. Leave the warm start out or, "
            "if rewards have bounds, use Bounded(low, high) with the policy 'auto'."
        )
    slots = {_spelling(name): slot for slot, name in enumerate(roster.names)}
    totals = np.zeros((3, len(roster.names)))
    with open_table(source) as table:
        column = replace(ARM, option="arm=").require(table, arm)
        score = replace(SCORE, name="reward", option="reward=").require(table, reward, taken=(column,))
        name, (value,) = table.text(column), table.numbers([score])
        groups = table.query(f"SELECT {name}, {value}, count(*) FROM cells GROUP BY ALL ORDER BY ALL")
    groups = [(_spelling(name), value, count) for name, value, count in groups]
    if unknown := sorted({group[0] for group in groups} - slots.keys()):
        raise ArmwiseError(f"{table.label} names {listing(unknown)}, and the arms are {listing(list(slots))}.")
    if missing := sum(count for _, value, count in groups if value is None):
        raise ArmwiseError(f"{table.label} has no reward in {missing:,} of its rows. Fill them in, or remove them.")
    names, values, counts = zip(*groups, strict=True)
    rewards, where = setup.model.check_many(values), [slots[name] for name in names]
    for power in range(3):
        np.add.at(totals[power], where, rewards**power * counts)
    totals *= np.minimum(most / np.maximum(totals[0], 1), 1)
    return totals


def steer(keeper: Keeper, totals: Floats) -> None:
    """Log the totals, unless they have been given before."""
    used = totals[:, : np.flatnonzero(totals.any(axis=0)).max(initial=0) + 1]  # an added arm leaves the key as it was
    key = f"warm start {hashlib.sha256(used.round(6).tobytes()).hexdigest()}"
    if keeper.recall(key) is None:
        keeper.state_all()
        core = keeper.core
        core.advance()
        apply(core, Event(core.asked, core.heard, "warm start", {"table": totals}))
        core.keys[key] = 0, 0


def _spelling(arm: Any) -> str:
    """Some programs save an accent apart from its letter."""
    return unicodedata.normalize("NFC", str(arm).strip())
