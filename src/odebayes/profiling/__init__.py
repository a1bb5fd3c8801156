"""Profiles of the posterior and the likelihood, along parameters and predictions."""
