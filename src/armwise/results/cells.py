"""Cells of CSV files that people open in a spreadsheet."""

import re

_FORMULA = re.compile(r"\s*[=@+-]")


def as_text_cell(value: object) -> object:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value
