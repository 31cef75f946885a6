"""The best policy of a Markov decision process."""
