"""The columns of a log of decisions: which holds what, and their cells, checked."""

from collections.abc import Collection, Mapping, Sequence
from typing import TYPE_CHECKING

from armwise.errors import ArmwiseError
from armwise.tables import sql
from armwise.tables.reader import ROWS_SAMPLED, Table, listing
from armwise.tables.roles import ARM, Role

if TYPE_CHECKING:
    import pandas as pd

PREFIX = "context."
_OWN = ("id", "arm", "probability", "reward", "state")  # a table with all of these is armwise's own history
_CHANCES = ("probability", "propensity", "propensity_score", "pscore", "prob", "action_prob", "action_probability")
_HEADERS = {
    "arm": (*ARM.headers, "action", "action_id", "arm_id", "item", "item_id", "variation"),
    "reward": ("reward", "click", "clicked", "converted", "conversion", "outcome", "score"),
    "probability": (*_CHANCES, "logging_probability"),
    "position": ("position",),
    "eligible": ("eligible", "eligible_arms"),
    "time": ("time", "timestamp", "asked"),
    "chance": (),
    "choice": (),
}
_NO_CHANCES = 'probability= or, if every arm had the same chance, say probability="uniform"'


def is_own(table: Table) -> bool:
    return set(_OWN) <= set(table.header)


def find_roles(table: Table, named: Mapping[str, str | None]) -> dict[str, int]:
    """The column of each role in `named` that the table fills. A name of None stands for the usual ones."""
    found = {role: table.column(name) for role, name in named.items() if name is not None}
    for role in (role for role in named if role not in found):
        option = _NO_CHANCES if role == "probability" else f"{role}="
        kind = Role("chance" if role == "probability" else role, _HEADERS[role], option)
        search = kind.require if role in ("arm", "reward", "probability") else kind.find
        own = role if role in _OWN and is_own(table) else None
        if (column := search(table, own, taken=tuple(found.values()))) is not None:
            found[role] = column
    for role, column in found.items():
        twins = [other for other in found if found[other] == column]
        if len(twins) > 1 and role not in ("chance", "choice") and not {"chance", "choice"} & set(twins):
            name = table.header[column]
            raise ArmwiseError(f"The column {name!r} cannot be both the {' and the '.join(twins)}. Name another.")
    if is_own(table):
        found |= {name: table.header.index(name) for name in ("id", "state", "count") if name in table.header}
    return found


def find_contexts(table: Table, names: Sequence[str] | None, roles: Mapping[str, int]) -> dict[str, int]:
    """The column of each field. By default they are those that armwise's own history marks as contexts."""
    if names is None:
        names = [name for name in table.header if name.startswith(PREFIX) or (name == "context" and is_own(table))]
    found = {}
    for name in names:
        column = table.column(PREFIX + name if PREFIX + name in table.header else name)
        if clash := [role for role in ("arm", "reward", "probability") if roles.get(role) == column]:
            raise ArmwiseError(
                f"The column {name!r} holds the {clash[0]}, which was not known before the decision. Leave it out "
                "of the context."
            )
        found[name.removeprefix(PREFIX)] = column
    return found


def read_roles(table: Table, roles: Mapping[str, int]) -> dict[str, str]:
    """SQL for each role's cells."""
    numeric = [role for role in ("reward", "probability", "chance", "position", "count", "id") if role in roles]
    cells = dict(zip(numeric, table.numbers([roles[role] for role in numeric]), strict=True))
    cells |= {role: table.text(roles[role]) for role in ("arm", "choice", "eligible", "state") if role in roles}
    cells["arm"] = table.coded(cells["arm"], roles["arm"], most=ROWS_SAMPLED // 2)  # few are fetched faster so
    return cells | ({"time": table.times(roles["time"], ordering=True)} if "time" in roles else {})


def _allowed(table: Table, roles: Mapping[str, int], cells: Mapping[str, str], limits: tuple[float, float]) -> str:
    """SQL that stops at a row that breaks a rule, given its `cells` as k0, k1, ... `limits` are for single rewards."""
    rules = {
        "reward": (
            f"{{count}} = 1 AND NOT {{0}} BETWEEN {limits[0]!r} AND {limits[1]!r}",
            f"is outside the rewards' range, {limits[0]:g} to {limits[1]:g}. Correct it, or widen the range.",
        ),
        "probability": (
            "{0} > 1.000001 OR {0} < 0 OR ({0} < 1e-30 AND coalesce({count}, 0) > 0)",
            "cannot be the chance that the logged arm had. Give a number above 0 and at most 1, as in 0.25 for 25%.",
        ),
        "chance": ("NOT coalesce({0} BETWEEN 0 AND 1.000001, false)", "is not a chance. Give a number from 0 to 1."),
        "position": ("NOT coalesce({0} = round({0}), false)", "is not a position. Give a whole number."),
    }
    read, branches = {role: f"k{k}" for k, role in enumerate(cells)}, []
    for role, (rule, complaint) in rules.items():
        if role in cells:
            broken, bad = (rule.format(names[role], count=names.get("count", 1)) for names in (read, cells))
            branches.append(f"WHEN {broken} THEN {table.refusal(roles[role], bad, complaint)}")
    return f"CASE {' '.join(branches)} ELSE true END"


def read_context(table: Table, column: int, as_text: bool) -> str:
    """SQL for a field: numbers if its first filled cells all are, and otherwise text. Codes such as 007 are text."""
    sample = f"(FROM cells WHERE {sql.filled(f'c{column}')} LIMIT {ROWS_SAMPLED})"
    text, (number,) = table.text(column, required=False), table.numbers([column])
    try:
        query = f"SELECT count({number}), bool_or(regexp_matches({text}, '^0\\d')) FROM {sample}"
        ((numbers, codes),) = [(0, True)] if as_text else table.query(query)
    except ArmwiseError:
        return text
    return number if numbers and not codes else text


def read_cells(
    table: Table,
    roles: Mapping[str, int],
    contexts: Mapping[str, int],
    limits: tuple[float, float],
    texts: Collection[str],
) -> tuple["pd.DataFrame", "pd.DataFrame"]:
    """A column for each role, and a column for each field of the context. The fields in `texts` are categories."""
    if is_own(table) and (rows := [name for name in table.header if name.startswith("features.") or name == "items"]):
        raise ArmwiseError(
            f"In {table.label} the arms are rows or sets that differ between decisions ({listing(rows, 3)}), so "
            "there is no fixed list of arms to backtest on. Compare policies with simulate."
        )
    cells = read_roles(table, roles)
    fields = [read_context(table, column, name in texts) for name, column in contexts.items()]
    chosen = ", ".join(f"{cell} AS k{k}" for k, cell in enumerate([*cells.values(), *fields]))
    frame = table.frame(f"SELECT *, {_allowed(table, roles, cells, limits)} FROM (SELECT {chosen} FROM cells)")
    frame = frame.iloc[:, :-1]
    if is_own(table):  # an export puts an apostrophe before text that looks like a formula
        for name in frame.select_dtypes(exclude="number"):
            guarded = [text for text in frame[name].dropna().unique() if text[:1] == "'" and text[1:2] in "=@+-"]
            if guarded:
                frame[name] = frame[name].astype(object).replace({text: text[1:] or text for text in guarded})
    first, rest = frame.iloc[:, : len(cells)], frame.iloc[:, len(cells) :]
    return first.set_axis(list(cells), axis="columns"), rest.set_axis(list(contexts), axis="columns")
