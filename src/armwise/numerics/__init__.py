"""Divergences, roots and compilation: the mathematics that knows nothing of experiments."""
