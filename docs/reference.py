"""Write docs/reference.md from the signatures, docstrings and options. Run: python docs/reference.py"""

import inspect
import re
from dataclasses import fields, is_dataclass
from pathlib import Path

import typer

import armwise as aw
from armwise.cli import app
from armwise.experiment.readings import Readings
from armwise.policies.policy import Strategy

# The classes whose methods users call. The rest are settings, or plain records.
WITH_METHODS = ("Experiment", "Result", "Analysis", "Backtest", "Plan", "Study", "Policy", "Ellipsoid", "Decisions")


def signature(thing):
    """Without annotations, and without defaults whose text depends on the machine."""
    try:
        parameters = inspect.signature(thing).parameters.values()
    except ValueError:
        return ""
    shown = [one.replace(annotation=one.empty) for one in parameters if one.name != "self" and one.name[0] != "_"]
    return re.sub(r"<[^>]*>", "...", str(inspect.Signature(shown)))


def described(thing):
    """The docstring, with its Args, Returns and Attributes as lists."""
    text = inspect.cleandoc(thing.__doc__ or "")
    text = re.sub(r"^(Args|Attributes|Returns|Raises):$", r"\1:\n", text, flags=re.MULTILINE)
    return re.sub(
        r"^    ([\w, ]+): ", r"- `\1`: ", re.sub(r"^ {8}(?=\S)", "  ", text, flags=re.MULTILINE), flags=re.MULTILINE
    )


def entry(prefix, name, thing):
    made = name in (*WITH_METHODS, "Problem") and name not in ("Experiment", "Policy")
    lines = [f"### {prefix}.{name}", ""]
    if not (made or (inspect.isclass(thing) and issubclass(thing, Exception))):
        called = f' or `"{thing.name}"`' if inspect.isclass(thing) and issubclass(thing, Strategy) else ""
        lines += [f"`{name}{signature(thing)}`{called}", ""]
    lines += [described(thing), ""]
    own = {field.name for field in fields(thing)} if is_dataclass(thing) else set()
    members = vars(thing) | (vars(Readings) if name == "Experiment" else {}) if name in WITH_METHODS else {}
    for key, member in members.items():
        member = getattr(member, "fget", getattr(member, "__func__", member))
        if key[0] != "_" and key not in own and inspect.isfunction(member) and member.__doc__:
            call = "" if isinstance(members[key], property) else signature(getattr(thing, key))
            lines += [f"**`{key}{call}`** {described(member)}", ""]
    return lines


def command(name, found):
    lines = [f"### armwise {name}", "", inspect.cleandoc(found.help), "", "| option | meaning |", "|---|---|"]
    for option in found.params:
        flag = option.opts[0] if option.opts[0].startswith("-") else ""
        usage = f"{flag} {option.metavar or ''}".strip().replace("|", "\\|")
        lines.append(f"| `{usage}` | {' '.join((option.help or '').split())} |")
    return [*lines, ""]


def page():
    lines = [
        "# Reference",
        "",
        "Every public name and command. `python docs/reference.py` writes this page from the code.",
        "",
    ]
    for prefix, module in (
        ("aw", aw),
        ("aw.policies", aw.policies),
        ("aw.problems", aw.problems),
        ("aw.complexity", aw.complexity),
    ):
        lines += [f"## {prefix}", ""]
        for name in sorted(module.__all__, key=lambda name: (name[0].isupper(), name)):
            if not inspect.ismodule(thing := getattr(module, name)):
                lines += entry(prefix, name, thing)
    lines += ["## Commands", ""]
    for name, found in sorted(typer.main.get_command(app).commands.items()):
        lines += command(name, found)
    return "\n".join(lines)


if __name__ == "__main__":
    Path(__file__).with_suffix(".md").write_text(page(), "utf-8")
