"""The HTTP API, push and the explorer: a thin layer over the Python API."""
