"""Recommendations that say why, from a knowledge graph."""
