"""Sparse rows, id maps and their files: plain NumPy, so that serving starts quickly."""
