"""Entities: what a graph names, where texts mention it, and which names are one thing."""
