"""Web pages that stand alone: no script, no network, and every value escaped."""

import functools
import os
from pathlib import Path
from typing import Any

import jinja2

from armwise.errors import ArmwiseError
from armwise.results.wording import counted, label, percent


def render(template_name: str, **values: Any) -> str:
    """Fill in one of armwise's templates. A page extends "base.html", with the blocks `title`, `head` and `content`."""
    page = _environment().get_template(template_name).render(values)
    return page.encode(errors="backslashreplace").decode()  # a name may hold half of a surrogate pair


def write(path: str | os.PathLike[str], text: str) -> None:
    try:
        Path(path).expanduser().write_text(text, encoding="utf-8", errors="backslashreplace", newline="")
    except OSError as error:
        raise ArmwiseError(f"The report cannot be written to {path}: {error.strerror}. Choose another path.") from None


@functools.cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("armwise.results"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(counted=counted, label=label, percent=percent, number="{:,}".format)
    return environment
