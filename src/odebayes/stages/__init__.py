"""The public stages and their results."""
