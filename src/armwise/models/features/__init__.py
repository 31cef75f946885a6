"""Regressions on rows of features."""
