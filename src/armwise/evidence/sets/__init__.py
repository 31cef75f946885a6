"""Rules for an answer that is a set of arms."""
