"""Whole jobs, built on experiments."""
