"""The best move of a game tree."""
