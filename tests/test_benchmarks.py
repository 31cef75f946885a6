"""Benchmarks are too slow to run here, but what they import from each other must exist."""

import ast
import runpy
from pathlib import Path

FOLDER = Path(__file__).parents[1] / "benchmarks"


def test_the_shared_helpers_have_every_name_that_is_imported():
    nodes = (node for script in FOLDER.glob("*.py") for node in ast.walk(ast.parse(script.read_text("utf-8"))))
    imports = (node for node in nodes if isinstance(node, ast.ImportFrom) and node.module == "report")
    wanted = {name.name for node in imports for name in node.names}
    assert "show" in wanted
    assert wanted <= runpy.run_path(str(FOLDER / "report.py")).keys()
