"""What samples say about a Markov decision process."""
