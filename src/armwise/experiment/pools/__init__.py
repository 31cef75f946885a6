"""Experiments on a pool of candidates."""
