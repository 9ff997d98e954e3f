"""Comparing models on held-out events, and the report of that."""
