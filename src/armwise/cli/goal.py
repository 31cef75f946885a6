"""Any goal from `--goal NAME[:VALUE]` and `--set SETTING=VALUE`. A goal's fields say what it takes."""

import dataclasses
import re
from collections.abc import Hashable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from armwise.cli.options import from_json, given, refuse_unused
from armwise.errors import ArmwiseError

GoalName = Annotated[
    str | None,
    Option(
        "--goal",
        metavar="NAME[:VALUE]",
        help="best (the default), earn, top:K, better-than:ARM, above:X, best-quantile:LEVEL, best-move:@FILE and "
        "so on. VALUE is the goal's first setting.",
    ),
]
Settings = Annotated[
    list[str] | None,
    Option(
        "--set", metavar="SETTING=VALUE", help="Another setting of the goal, such as margin=0.01. @FILE reads JSON."
    ),
]


def make_goal(text: str | None, settings: list[str] | None, arms: Iterable[Any] = (), **options: object) -> Any:
    """`options` are the settings that have an option of their own. An arm is named as it prints."""
    from armwise.server.parts import KINDS, build, frozen

    goals = {re.sub(r"(?<=[a-z])(?=[A-Z].)|(?=Policy)", "-", name).lower(): name for name in KINDS["goal"]}
    name, colon, first = (text or "best").partition(":")
    label = next((label for key, label in goals.items() if name.lower() in (key, label.lower())), None)
    if label is None:
        raise ArmwiseError(f"There is no goal called {name!r:.80}. Give --goal one of: {', '.join(sorted(goals))}.")
    fields = {field.name: field for field in dataclasses.fields(KINDS["goal"][label]) if field.init}
    needed = [key for key, field in fields.items() if field.default is field.default_factory is dataclasses.MISSING]
    if colon and not needed:
        raise ArmwiseError(f"The goal {name} takes no value after a colon. Give --goal {name}.")
    values = given(**options)
    refuse_unused(f"with --goal {name}", **{setting: values[setting] for setting in values if setting not in fields})
    for entry in ([f"{needed[0]}={first}"] if colon else []) + (settings or []):
        setting, equals, value = entry.partition("=")
        if not equals or (setting := setting.strip().replace("-", "_")) not in fields:
            raise ArmwiseError(f"--set {entry!r:.80} must be SETTING=VALUE. The goal {name} has: {', '.join(fields)}.")
        if setting in values:
            raise ArmwiseError(f"The goal's {setting} is given twice. Give it once.")
        values[setting] = frozen(_value(setting, value, fields[setting].type, arms))
    if missing := [setting for setting in needed if setting not in values]:
        how = f"--goal {name}:VALUE" if missing[0] == needed[0] else f"--set {missing[0]}=VALUE"
        raise ArmwiseError(f"The goal {name} needs its {missing[0]}. Give {how}.")
    return build("goal", label, values)


def read_json(path: str) -> Any:
    try:
        return from_json(f"The file {path}", Path(path).expanduser().read_bytes())
    except OSError as error:
        raise ArmwiseError(f"Cannot read {path}: {error.strerror}. Check the path.") from None


def _value(setting: str, text: str, kind: object, arms: Iterable[Any]) -> Any:
    if kind is Hashable:
        return next((arm for arm in arms if str(arm) == text), text)
    if text.startswith("@"):
        return read_json(text[1:])
    if text.lstrip().startswith(("[", "{")) or text in ("true", "false", "null"):
        return from_json(f"The goal's {setting}", text)
    if setting == "contexts":
        return text.split(",")
    return number_or_text(text)


def number_or_text(text: str) -> Any:
    for number in (int, float):
        with suppress(ValueError):
            return number(text)
    return text
