"""Verdicts and studies, as users read them."""
