"""Judging the list agent and its baselines on held-out reactions, offline and over visits."""
