import numba
import pytest


@pytest.fixture
def plain(monkeypatch):
    """Run kernels as plain Python. Compiling takes seconds for each combination of parts, so few tests do it."""
    monkeypatch.setattr(numba.config, "DISABLE_JIT", True)
