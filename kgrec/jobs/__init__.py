"""The work that changes a workspace, as plain functions. Each can be killed and run again."""
