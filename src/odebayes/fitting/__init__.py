"""Bounded least squares from many starts."""
