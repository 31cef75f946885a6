"""Policies that collect reward from independent arms."""
