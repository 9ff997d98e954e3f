"""What models learn from and answer to: the catalogue, histories, queries, splits and metrics."""
