"""Reader portraits: labels, factors and clusters, and their description in words."""

FEWEST = 5  # people: nothing is said of fewer, and no portrait has fewer
