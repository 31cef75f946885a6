"""Fill several positions at once."""
