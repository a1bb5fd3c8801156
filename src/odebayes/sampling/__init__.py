"""Markov chain Monte Carlo over batches of chains, and its diagnostics."""
