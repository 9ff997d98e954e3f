"""The client's one file: the bundle, and the events recorded since it was downloaded."""

import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from kgrec.errors import WorkspaceError
from kgrec.stores.protocols import Event

FORMAT_VERSION = 1
QUEUED, SENT, REFUSED = "queued", "sent", "refused"

_TABLES = (
    "CREATE TABLE device (user TEXT, bundle BLOB)",
    # The key is the server's, so an event that is sent twice is stored there once.
    """CREATE TABLE events (user TEXT, item TEXT, action TEXT, rating REAL, timestamp INTEGER, state TEXT, cause TEXT,
       UNIQUE (item, action, timestamp))""",
)
_SAME_EVENT = "user = ? AND item = ? AND action = ? AND rating IS ? AND timestamp = ?"


class Storage:
    """Each call is one transaction, on disk when it returns. Threads and processes can share the file."""

    def __init__(self, folder: Path, user: str) -> None:
        self._path = folder / "edge.db"
        with self._transaction(create=True) as connection:
            if not (version := connection.execute("PRAGMA user_version").fetchone()[0]):
                for statement in (*_TABLES, f"PRAGMA user_version = {FORMAT_VERSION}"):
                    connection.execute(statement)
                connection.execute("INSERT INTO device VALUES (?, NULL)", [user])
            elif version != FORMAT_VERSION:
                raise WorkspaceError(f"{self._path} has format version {version}: upgrade kgrec")
            if connection.execute("SELECT user FROM device").fetchone()[0] != user:
                raise WorkspaceError(f"{folder} belongs to another user: give each user a folder of their own")

    def bundle(self) -> bytes | None:
        with self._transaction() as connection:
            return connection.execute("SELECT bundle FROM device").fetchone()[0]

    def replace_bundle(self, bundle: bytes, settled: Sequence[Event]) -> None:
        """Also drops those events, for which the new bundle speaks."""
        with self._transaction() as connection:
            connection.execute("UPDATE device SET bundle = ?", [bundle])
            connection.executemany(f"DELETE FROM events WHERE state != '{QUEUED}' AND {_SAME_EVENT}", settled)

    def add(self, event: Event) -> None:
        with self._transaction() as connection:
            connection.execute(f"INSERT OR REPLACE INTO events VALUES (?, ?, ?, ?, ?, '{QUEUED}', '')", event)

    def events(self, *states: str) -> dict[Event, str]:
        """In the order of their recording, each with the cause of its refusal, if any."""
        query = f"SELECT * FROM events WHERE state IN ({', '.join('?' * len(states))}) ORDER BY rowid"
        with self._transaction() as connection:
            return {Event(*fields): cause for *fields, _, cause in connection.execute(query, states)}

    def settle(self, events: Sequence[Event], refused: Mapping[Event, str]) -> None:
        rows = [(REFUSED if event in refused else SENT, refused.get(event, ""), *event) for event in events]
        with self._transaction() as connection:
            connection.executemany(f"UPDATE events SET state = ?, cause = ? WHERE {_SAME_EVENT}", rows)

    @contextmanager
    def _transaction(self, create: bool = False) -> Iterator[sqlite3.Connection]:
        try:
            if create:
                self._path.parent.mkdir(parents=True, exist_ok=True)
                self._path.touch(0o600)
            with closing(sqlite3.connect(self._path, timeout=30)) as connection, connection:
                connection.execute("PRAGMA secure_delete = ON")  # a new bundle leaves nothing of the last
                connection.execute("PRAGMA synchronous = EXTRA")
                connection.execute("BEGIN IMMEDIATE")
                yield connection
        except (sqlite3.Error, OSError) as error:
            raise WorkspaceError(f"{self._path}: {error}") from error
