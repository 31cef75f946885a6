"""Policies that collect reward under a regression."""
