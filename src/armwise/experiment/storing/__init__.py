"""Keep an experiment in a database."""
