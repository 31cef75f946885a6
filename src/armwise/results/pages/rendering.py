"""Web pages that stand alone: no script, no network, and every value escaped."""

import functools
from typing import Any

import jinja2

from armwise.results.wording import counted, label, percent


def render(template_name: str, **values: Any) -> str:
    """Fill in one of armwise's templates. A page extends "base.html", with the blocks `title`, `head` and `content`."""
    page = _environment().get_template(template_name).render(values)
    return page.encode(errors="backslashreplace").decode()  # a name may hold half of a surrogate pair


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
