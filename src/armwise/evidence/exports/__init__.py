"""Rules for the sums of an export. docs/analyzing-rules.md has their proofs."""
