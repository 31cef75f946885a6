"""Definitions and arms as JSON. Nothing is pickled, so reading stored data runs no code from it."""

import dataclasses
import importlib
from typing import Any

from armwise.arms.values import plain as plain
from armwise.arms.values import restored as restored
from armwise.errors import ArmwiseError
from armwise.experiment.roster import Roster
from armwise.goals.catalog import Goal
from armwise.models.model import Model
from armwise.policies.catalog import POLICIES
from armwise.policies.policy import Strategy

OWN = "own"  # stands for a part from outside armwise, which the user passes again


def roster_record(roster: Roster) -> dict[str, Any]:
    return {"names": plain(list(roster.names)), "retired": sorted(roster.retired), "positions": roster.positions}


def roster_from(record: dict[str, Any]) -> Roster:
    return Roster(tuple(restored(record["names"])), frozenset(record["retired"]), record.get("positions", 1))


def part_record(part: Any) -> dict[str, Any]:
    """A goal, model or policy."""
    kind = type(part)
    if isinstance(part, Strategy) and POLICIES.get(part.name) is kind:
        label = part.name
    elif isinstance(part, Goal | Model) and getattr(importlib.import_module("armwise"), kind.__name__, None) is kind:
        label = kind.__name__
    else:
        return {"kind": OWN, "name": getattr(part, "name", kind.__name__)}
    fields = (field.name for field in dataclasses.fields(part) if field.init)
    return {"kind": label, "settings": {name: plain(getattr(part, name)) for name in fields}}


def part_from(record: dict[str, Any]) -> Any:
    label, settings = record["kind"], {name: restored(value) for name, value in record["settings"].items()}
    kind: Any = POLICIES.get(label) or getattr(importlib.import_module("armwise"), label, None)
    known = isinstance(kind, type) and issubclass(kind, Goal | Model | Strategy)
    if not known or not settings.keys() <= {field.name for field in dataclasses.fields(kind)}:
        raise ArmwiseError(f"This experiment uses {label!r} as only a newer armwise has it. Upgrade armwise.")
    return kind(**settings)
