"""The back ends that need no server: SQLite files in the workspace."""
