"""The edge client: one user's recommendations on their own device, with no network and no torch."""

from kgrec.edge.client import Client, Interests, SyncReport
from kgrec.edge.remote import ServerError

__all__ = ["Client", "Interests", "ServerError", "SyncReport"]
