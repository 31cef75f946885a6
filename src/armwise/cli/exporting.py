"""`armwise report` and `armwise export`: what a stored experiment has found, and its log."""

import tempfile
from pathlib import Path
from typing import Annotated

from typer import Argument

from armwise.cli import options, stored
from armwise.cli.history_files import WRITERS, with_items_in_order
from armwise.cli.output import show, tell_user
from armwise.errors import ArmwiseError


def report(
    file: Annotated[Path | None, Argument(metavar="FILE", help="Also save the page to this .html file.")] = None,
    storage: stored.Storage = None,
    name: stored.Name = "default",
    force: stored.Force = False,
    as_json: options.AsJson = False,
) -> None:
    """Print the verdict so far, and save it as a web page."""
    _check(file, force)
    with stored.opened(storage, name) as experiment:
        result = experiment.result()
        if file is not None:
            result.save(file, title=None if name == "default" else name)
            tell_user(f"Saved the report to {file}.")
    show(result, as_json=as_json)


def export(
    file: Annotated[
        Path | None, Argument(metavar="FILE", help="A .csv, .jsonl or .parquet file.  [default: standard output]")
    ] = None,
    storage: stored.Storage = None,
    name: stored.Name = "default",
    force: stored.Force = False,
    as_json: options.AsJson = False,
) -> None:
    """Write the history: a row for each decision, and for each arm of each split."""
    if file is not None and file.suffix.lower() not in WRITERS:
        raise ArmwiseError(f"The format of {file} is not known. End its name in one of {', '.join(WRITERS)}.")
    _check(file, force)
    with stored.opened(storage, name) as experiment:
        frame = with_items_in_order(experiment.history(times=True))
    if file is None:
        WRITERS[".jsonl" if as_json else ".csv"](frame, None)
        return
    try:
        # A write that fails halfway leaves no part of a file, and does not harm the one being replaced.
        with tempfile.TemporaryDirectory(dir=file.parent, prefix=".armwise-") as folder:
            draft = Path(folder, "history")
            WRITERS[file.suffix.lower()](frame, draft)
            stored.refuse_to_replace(file, force)
            draft.replace(file)
    except OSError as error:
        raise ArmwiseError(f"{file} cannot be written: {error.strerror or error}. Choose another path.") from None
    stored.answer(as_json, {"file": str(file), "rows": len(frame)}, f"Wrote {len(frame):,} rows to {file}.")


def _check(file: Path | None, force: bool) -> None:
    if file is None:
        options.refuse_unused("without a file", force=force)
    else:
        stored.refuse_to_replace(file, force)
