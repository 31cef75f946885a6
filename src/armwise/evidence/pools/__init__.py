"""Rules for a pool of candidates."""
