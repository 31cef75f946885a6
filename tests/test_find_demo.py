"""The demo and the guide run as they are written."""

import re
import runpy
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


@pytest.mark.filterwarnings("error::UserWarning")
def test_the_demo_prints_its_result_and_nothing_else(capsys):
    runpy.run_path(str(ROOT / "examples/demo.py"), run_name="__main__")
    out, err = capsys.readouterr()
    assert "'support vector machine' is best" in out
    assert err == ""


def test_the_guide_runs():
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs/finding.md").read_text(encoding="utf-8"), re.DOTALL)
    assert blocks
    exec("\n".join(blocks), {})
