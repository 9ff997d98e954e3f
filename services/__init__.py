"""Real servers on 127.0.0.1 without Docker, for development and tests. Run `python -m services --help`."""
