"""Files in, typed records out. Knows nothing of stores."""
