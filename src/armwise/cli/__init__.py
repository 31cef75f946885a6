"""The command line: parse, call, format.

Each command is a function in its own file, registered below. To keep `--help` fast, a command's file imports the
rest of armwise only inside its functions.
"""

import atexit
import gc
import io
import sys
from functools import partial
from typing import Annotated

import typer

from armwise.cli import deciding, directory, exporting
from armwise.cli.analyze import analyze
from armwise.cli.backtest import backtest
from armwise.cli.find import find
from armwise.cli.help import Command
from armwise.cli.options import with_spellings
from armwise.cli.output import BAD_INPUT, tell_user
from armwise.cli.plan import plan
from armwise.cli.serve import serve
from armwise.cli.simulate import simulate
from armwise.cli.warmup import warmup
from armwise.errors import ArmwiseError

# Help is plain text: loading Rich to format it would take longer than everything else together.
app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
_command = partial(app.command, cls=Command)
_command()(find)
_command(context_settings={"ignore_unknown_options": True})(plan)  # a mean may be negative
_command()(backtest)
_command()(analyze)
_command()(serve)
_command()(simulate)
_command()(directory.create)
_command()(deciding.ask)
_command(context_settings={"ignore_unknown_options": True})(deciding.tell)
_command()(deciding.cancel)
_command()(deciding.allocate)
_command()(deciding.totals)
_command()(exporting.report)
_command()(exporting.export)
_command()(warmup)
_command("list")(directory.list_experiments)


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"armwise {version('armwise')}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version and exit.")
    ] = False,
) -> None:
    """Bandits and adaptive experiments: what to try next, and when you can stop."""


def main(arguments: list[str] | None = None) -> None:
    """Run a command. Bad input ends in one message on standard error and exit status 2."""
    if arguments is None:  # the process is ours, and most objects come from imports and live to its end
        gc.set_threshold(200_000)
        atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # an arm's name must not cost the user the result
    try:
        app(arguments, prog_name="armwise")
    except ArmwiseError as error:
        tell_user(f"Error: {with_spellings(str(error))}")
        sys.exit(BAD_INPUT)
