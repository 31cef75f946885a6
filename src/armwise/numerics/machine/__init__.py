"""All that touches Numba. Nothing imports it until machine code is needed."""
