"""Options for arms that are rows of features, and for means that differ by context."""

from typing import Annotated, Any

from typer import Option

from armwise.cli.options import from_json, given, number_list, refuse_unused
from armwise.cli.output import tell_user

Features = Annotated[
    str | None, Option(metavar="FILE", help="The arms as a table of numbers with a header. Arm 0 is its first row.")
]
Theta = Annotated[str | None, Option(metavar="X,Y,...", help="The true coefficient of each of those features.")]
Frequencies = Annotated[
    str | None, Option(metavar="X,Y,...", help="For best-per-context, how often each context arrives.")
]


def read_features(file: str, named: bool = False) -> Any:
    import numpy as np

    from armwise.tables import open_table

    with open_table(file) as table:
        cells = table.numbers(range(len(table.header)), advice=" Every column must be a feature.")
        rows = np.array(table.query(f"SELECT {', '.join(cells)} FROM cells"), float)
        kept = [k for k, name in enumerate(table.header) if name or not np.isnan(rows[:, k]).all()]  # a last separator
        for k in kept:
            if np.isnan(rows[:, k]).any():
                table.refuse(k, f"({cells[k]}) IS NULL", "has no value. Give every arm every feature.")
    tell_user(*table.notes)
    if not named:
        return rows[:, kept]
    import pandas as pd

    return pd.DataFrame(rows[:, kept], columns=[table.header[k] for k in kept])


def linear_problem(file: str, theta: str | None, noise_sd: float | None) -> Any:
    from armwise import problems

    return problems.linear(read_features(file), **given(theta=number_list("theta", theta), noise_sd=noise_sd))


def by_context(problem: Any, goal: Any, frequencies: str | None) -> Any:
    """For best-per-context, take the problem's arms as one context's after another's."""
    from armwise.problems.segmented import divided

    if not goal.segments:
        refuse_unused("without --goal best-per-context", frequencies=frequencies)
        return problem
    return divided(problem, len(goal.segments), number_list("frequencies", frequencies))


def context_called(goal: Any, text: str | None) -> Any:
    """A listed context is given as it prints. Any other is JSON."""
    if text is None or not goal.segments:
        return from_json("--context", text)
    return next((context for context in goal.segments if str(context) == text), text)
