"""What `analyze` and `backtest` share: options that name columns, traffic shares, and files to save."""

from pathlib import Path
from typing import Any

from typer import Option

from armwise.cli import options, stored
from armwise.errors import ArmwiseError


def column(description: str) -> Any:
    return Option(metavar="COLUMN", help=description)


def words(text: str) -> list[str]:
    return [word.strip() for word in text.split(",") if word.strip()]


def arm_shares(option: str, text: str) -> Any:
    """Read a=90,b=10, a=90%,b=10% or a JSON object."""
    if text.lstrip().startswith("{"):
        return options.from_json(option, text)
    pairs = [entry.rpartition("=") for entry in words(text)]
    try:
        shares = {arm.strip(): float(share.rstrip("%")) / (100 if "%" in share else 1) for arm, _, share in pairs}
    except ValueError:
        shares = {}
    if "" in shares or not 0 < len(shares) == len(pairs):
        raise ArmwiseError(f"{option} must name each arm once with its share, as in a=90,b=10, not {text!r:.80}.")
    return shares


def check_output(path: Path | None, force: bool, *endings: str) -> None:
    """Refuse a file that could not be saved, before the work is done."""
    if path is not None:
        if path.suffix.lower() not in endings:
            raise ArmwiseError(f"The name {path} must end in {endings[0]}.")
        stored.refuse_to_replace(path, force)
