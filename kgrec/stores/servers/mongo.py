"""The connection to MongoDB, and locks that are held there."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any
from urllib.parse import urlencode
from uuid import uuid4

from pymongo import MongoClient, ReturnDocument, errors
from pymongo.database import Database

from kgrec.errors import WorkspaceError
from kgrec.stores.protocols import FORMAT_VERSION
from kgrec.stores.servers.server import CONNECT_SECONDS, REQUEST_SECONDS, Server, T

LEASE_SECONDS = 20.0
RENEW_SECONDS = 2.0

DUPLICATE_KEY = 11000
# The server is stopping or has restarted, or its replica set is electing another primary.
TRANSIENT_CODES = {6, 7, 43, 89, 91, 189, 262, 9001, 10107, 11600, 11602, 13435, 13436}


class Mongo(Server):
    """A workspace is a database."""

    NAME, ERRORS = "MongoDB", (errors.PyMongoError,)

    def run(self, work: Callable[[Database[Any]], T]) -> T:
        return self.call(lambda client: work(client[self.address.workspace]))

    @contextmanager
    def lock(self, name: str) -> Iterator[None]:
        mine = {"_id": name, "holder": uuid4().hex}
        self.run(lambda db: _acquire(db, mine))
        released = threading.Event()
        threading.Thread(target=self._renew, args=[mine, released], daemon=True).start()
        try:
            yield
            if not self.run(lambda db: db.locks.find_one(mine)):
                raise self.error(f"gave the lock '{name}' to another process while this one stalled: run it again")
        finally:
            released.set()
            with suppress(WorkspaceError):  # then the lease runs out
                self.run(lambda db: db.locks.delete_one(mine))

    def _renew(self, mine: dict[str, str], released: threading.Event) -> None:
        while not released.wait(RENEW_SECONDS):
            with suppress(WorkspaceError):
                self.run(lambda db: db.locks.update_one(mine, {"$inc": {"renewals": 1}}))

    def _connect(self) -> MongoClient[Any]:
        address = self.address
        defaults = {
            "serverSelectionTimeoutMS": CONNECT_SECONDS * 1000,
            "connectTimeoutMS": CONNECT_SECONDS * 1000,
            "socketTimeoutMS": REQUEST_SECONDS * 1000,
        }
        credentials: dict[str, Any] = {"username": address.user, "password": address.password} if address.user else {}
        url = f"{address}?{urlencode(defaults | address.options)}"
        # Each write is on disk before the next is sent, so that a crash never keeps a later one alone.
        return MongoClient(url, w="majority", journal=True, readPreference="primary", **credentials)

    def _prepare(self, client: MongoClient[Any]) -> int:
        db = client[self.address.workspace]
        if not (stored := db.workspace.find_one("format")):
            db.events.create_index(["user", "item", "timestamp", "action"], unique=True)
            db.changes.create_index("kind")
            db.changes.create_index("pending", sparse=True)
            stored = _insert_or_find(db.workspace, {"_id": "format", "version": FORMAT_VERSION})
        return stored["version"]

    def _is_transient(self, error: Exception) -> bool:
        if isinstance(error, errors.BulkWriteError):
            failures = error.details["writeErrors"] + error.details["writeConcernErrors"]
            return any(failure["code"] in TRANSIENT_CODES for failure in failures)
        return isinstance(error, errors.ConnectionFailure) or getattr(error, "code", None) in TRANSIENT_CODES


def _acquire(db: Database[Any], mine: dict[str, str]) -> None:
    """A lease has run out once a waiter has watched it go unrenewed, so no clocks have to agree.

    An outage starts this function again, which gives the holder time to come back too.
    """
    watched, since, pause = None, 0.0, 0.002
    while (held := _insert_or_find(db.locks, mine | {"renewals": 0}))["holder"] != mine["holder"]:
        if held != watched:
            watched, since = held, time.monotonic()
        elif time.monotonic() - since > LEASE_SECONDS:
            db.locks.delete_one(held)
        time.sleep(pause)
        pause = min(2 * pause, 0.1)


def _insert_or_find(collection: Any, document: dict[str, Any]) -> dict[str, Any]:
    return collection.find_one_and_update(
        {"_id": document["_id"]}, {"$setOnInsert": document}, upsert=True, return_document=ReturnDocument.AFTER
    )
