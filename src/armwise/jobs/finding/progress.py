"""A live line of progress on standard error."""

import sys
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext

from rich.console import Console
from rich.progress import Progress, ProgressColumn, SpinnerColumn, Task, TimeElapsedColumn
from rich.progress_bar import ProgressBar
from rich.text import Text


class _StatusColumn(ProgressColumn):
    """Reads the status when Rich redraws, so an evaluation pays nothing for the display."""

    def render(self, task: Task) -> Text:
        return Text(task.fields["status"]())


class _ShareColumn(ProgressColumn):
    def render(self, task: Task) -> ProgressBar:
        return ProgressBar(total=1, completed=task.fields["share"](), width=30)


def live_progress(
    status: Callable[[], str], show: bool | None, share: Callable[[], float] | None = None
) -> AbstractContextManager[object]:
    """Keep `status()` on screen, with a bar for `share()`. With `show=None`, only in a terminal or a notebook."""
    notebook = Console().is_jupyter
    # Rich's own notebook display needs ipywidgets, but every notebook can redraw one line of standard error.
    console = Console(stderr=True, force_jupyter=False, force_terminal=notebook or None)
    if not (notebook or _is_terminal(sys.stderr) if show is None else show):
        return nullcontext()
    progress = Progress(
        _ShareColumn() if share else SpinnerColumn("line"),
        _StatusColumn(),
        TimeElapsedColumn(),
        console=console,
        redirect_stdout=_is_terminal(sys.stdout),  # what the scorer prints to a pipe or a file stays there
        redirect_stderr=not notebook,
    )
    progress.add_task("", total=None, status=status, share=share)
    return progress


def _is_terminal(stream: object) -> bool:
    return bool(getattr(stream, "isatty", bool)())
