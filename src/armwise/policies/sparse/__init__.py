"""Policies for when few features matter."""
