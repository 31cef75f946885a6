"""Policies that settle a question in few samples."""
