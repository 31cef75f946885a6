"""How rewards arise, and what is believed so far."""
