"""Decisions, rewards and the log that holds them."""
