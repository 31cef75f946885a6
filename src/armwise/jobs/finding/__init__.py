"""The parts of `find`."""
