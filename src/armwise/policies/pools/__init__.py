"""Policies for candidates that are too many to try."""
