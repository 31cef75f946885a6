"""What the commands on a stored experiment share."""

import json
import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from armwise.errors import ArmwiseError

if TYPE_CHECKING:
    from armwise.experiment.experiment import Experiment

VARIABLE = "ARMWISE_STORAGE"

Storage = Annotated[
    str | None, Option(metavar="FILE|URL", help=f"A SQLite file or a database URL.  [default: ${VARIABLE}]")
]
Name = Annotated[str, Option("--name", metavar="NAME", help="The experiment's name.")]
Key = Annotated[str | None, Option(metavar="TEXT", help="Names this request, so that a retry gets the same answer.")]
Force = Annotated[bool, Option("--force", help="Replace the file if it exists.")]


def located(storage: str | None) -> str:
    if found := os.environ.get(VARIABLE) if storage is None else storage:
        return found
    raise ArmwiseError(f"Say where the experiment is stored: give --storage FILE or URL, or set {VARIABLE}.")


def opened(storage: str | None, name: str) -> "Experiment":
    place = located(storage)
    from armwise.experiment.experiment import Experiment
    from armwise.experiment.opening import briefly

    with briefly():
        return Experiment.open(place, name)


def arms_called(experiment: "Experiment", texts: list[str]) -> list[Any]:
    """The arms that print as these texts, since one that was made in Python may be a number or a tuple."""
    everyone = experiment._keeper.core.roster.names
    arms = {str(arm): arm for arm in everyone} | {arm: arm for arm in everyone if isinstance(arm, str)}
    return [arms.get(text, text) for text in texts]


def refuse_to_replace(path: Path, force: bool) -> None:
    if os.path.lexists(path) and not force:
        raise ArmwiseError(f"{path} already exists. Choose another name, or give --force to replace it.")


def answer(as_json: bool, record: Any, text: str) -> None:
    print(json.dumps(record, default=lambda array: array.tolist()) if as_json else text)


def one_line(value: object) -> str:
    """A name in full, with tabs, line breaks and terminal escapes shown and not obeyed."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in str(value))
