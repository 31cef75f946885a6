"""A policy for means with a known shape, and the game that it plays."""
