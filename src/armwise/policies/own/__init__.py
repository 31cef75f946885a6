"""A user's own policy, and how the engine runs it."""
