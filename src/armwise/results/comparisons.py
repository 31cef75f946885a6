"""An arm beside the control, and the tables that print such comparisons."""

import math
from collections.abc import Callable
from typing import NamedTuple

from armwise.results.result import Block
from armwise.results.wording import counted, label

HOLDS, BREACHED, UNDECIDED = "holds", "breached", "undecided"
SHOWN = 12  # arms


class Lift(NamedTuple):
    """The arm's mean less the control's, and the same as a share of the control's, each with its interval."""

    arm: str
    difference: float
    difference_low: float
    difference_high: float
    lift: float
    lift_low: float
    lift_high: float
    state: str  # "better", "worse" or "undecided"


class Rail(NamedTuple):
    """The same difference in a guardrail, and the `limit` that it must not pass."""

    guardrail: str
    arm: str
    difference: float
    difference_low: float
    difference_high: float
    limit: float
    state: str


def lift_table(lifts: list[Lift], control: str | None) -> list[Block]:
    header = [f"against {label(control)}", "difference", "interval", "lift", "interval", "state"]
    rows = [
        [label(row.arm), *_span(*row[1:4], signed), *_span(*row[4:7], "{:+.1%}".format), row.state]
        for row in lifts[:SHOWN]
    ]
    return _table(header, rows, len(lifts), "arm")


def rail_table(rails: list[Rail]) -> list[Block]:
    rows = [
        [f"{label(row.guardrail)}, {label(row.arm)}", *_span(*row[2:5], signed), signed(row.limit), row.state]
        for row in leading(rails)
    ]
    return _table(["guardrail", "difference", "interval", "limit", "state"], rows, len(rails), "row")


def leading(rails: list[Rail]) -> list[Rail]:
    """Every guardrail of the leading arms."""
    arms = list(dict.fromkeys(rail.arm for rail in rails))[:SHOWN]
    return [rail for rail in rails if rail.arm in arms]


def signed(difference: float) -> str:
    return f"{difference:+,.0f}" if 1e3 <= abs(difference) < 1e15 else f"{difference:+.3g}"


def _table(header: list[str], rows: list[list[str]], total: int, noun: str) -> list[Block]:
    more = [f"... and {counted(total - len(rows), f'more {noun}')}."] * (total > len(rows))
    return [[header, *rows], *more] if rows else []


def _span(value: float, low: float, high: float, shown: Callable[[float], str]) -> list[str]:
    return [
        shown(value) if math.isfinite(value) else "-",
        f"{shown(low)} to {shown(high)}" if math.isfinite(high - low) else "-",
    ]
