"""A finite list of hypotheses, and its exact posterior."""
