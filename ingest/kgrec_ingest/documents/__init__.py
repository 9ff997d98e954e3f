"""Documents in, items out."""
