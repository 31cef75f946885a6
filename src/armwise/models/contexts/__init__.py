"""Regressions for named arms whose rewards depend on a context."""
