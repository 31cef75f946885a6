"""Policies for a finite list of hypotheses."""
