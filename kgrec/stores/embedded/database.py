"""A SQLite file that threads and processes share safely."""

from __future__ import annotations

import os
import sqlite3
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, closing, contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from kgrec.errors import WorkspaceError
from kgrec.stores.protocols import FORMAT_VERSION

if TYPE_CHECKING:
    import polars as pl

MAX_PARAMETERS = 990  # under the limit of every SQLite build
NO_SHARED_INDEX = ("SQLITE_IOERR_SHMOPEN", "SQLITE_IOERR_SHMSIZE")


class Database:
    """The base of the embedded stores. Reading a workspace that does not exist yet creates nothing."""

    SCHEMA: Sequence[str] = ()

    def __init__(self, url: str, folder: Path) -> None:
        self.path = folder / url.partition(":")[2]
        self.location = str(self.path.resolve())
        self._local = threading.local()

    def close(self) -> None:
        self._local = threading.local()  # each thread's connection closes as it is dropped

    def lock(self, name: str) -> AbstractContextManager[Any]:
        from filelock import FileLock

        folder = self.path.parent / "locks"
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise WorkspaceError(f"cannot write to {self.path.parent}: {error.strerror}") from error
        return FileLock(folder / name)

    def _read(self, sql: str, parameters: Sequence[Any] = ()) -> list[Any]:
        with self._reading() as connection:
            return connection.execute(sql, parameters).fetchall()

    def _frame(self, schema: Mapping[str, Any], sql: str, keys: Iterable[str] | None = None) -> pl.DataFrame:
        """The rows of `sql`, read in slices so that they are never all Python objects at once."""
        import polars as pl

        with self._reading() as connection:
            rows = select(connection, sql, keys)
            parts = [pl.DataFrame(schema=dict(schema))]
            while batch := list(islice(rows, 50_000)):
                parts.append(pl.DataFrame(batch, schema=dict(schema), orient="row"))
        return pl.concat(parts, rechunk=True)

    @contextmanager
    def _reading(self) -> Iterator[sqlite3.Connection]:
        """A full disk has no room for the file through which connections share a database. Readers then take turns."""
        try:
            try:
                connection = self._connection()
            except sqlite3.OperationalError as error:
                if error.sqlite_errorname not in NO_SHARED_INDEX:
                    raise
                with closing(sqlite3.connect(self.path, 60, isolation_level=None)) as connection:
                    connection.execute("PRAGMA locking_mode=EXCLUSIVE")
                    yield connection
            else:
                yield connection
        except sqlite3.DatabaseError as error:
            raise self._explained(error) from error

    @contextmanager
    def _write(self, scrub: bool = False) -> Iterator[sqlite3.Connection]:
        """A transaction. With `scrub`, the deleted pages also leave the write-ahead log."""
        # SQLite before 3.51.3 can lose a commit that races a checkpoint, so writers take turns.
        try:
            with self.lock(self.path.name):
                connection = self._connection(create=True)
                with connection:
                    connection.execute("BEGIN IMMEDIATE")
                    yield connection
                if scrub:
                    connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        except sqlite3.DatabaseError as error:
            raise self._explained(error) from error

    def _connection(self, create: bool = False) -> sqlite3.Connection:
        if getattr(self._local, "process", None) == os.getpid():
            return self._local.connection
        if not self.path.exists():
            if not create:
                return self._initialised(":memory:")
            # Built aside and renamed, so that no reader meets a file without its tables.
            draft = self.path.with_suffix(".new")
            draft.unlink(missing_ok=True)
            self._initialised(draft).close()
            draft.replace(self.path)
        connection = sqlite3.connect(self.path, timeout=60, isolation_level=None)
        try:
            (version,) = connection.execute("PRAGMA user_version").fetchone()
        except sqlite3.Error:
            connection.close()
            raise
        if version != FORMAT_VERSION:
            raise WorkspaceError(
                f"{self.path} has format version {version}, and this kgrec reads {FORMAT_VERSION}: upgrade kgrec"
            )
        for pragma in ("synchronous=FULL", "secure_delete=ON", "cache_size=-65536"):
            connection.execute(f"PRAGMA {pragma}")
        self._local.connection, self._local.process = connection, os.getpid()
        return connection

    def _initialised(self, path: Path | str) -> sqlite3.Connection:
        connection = sqlite3.connect(path, isolation_level=None)
        tables = ";".join(self.SCHEMA)
        connection.executescript(
            f"BEGIN; {tables}; PRAGMA user_version={FORMAT_VERSION}; COMMIT; PRAGMA journal_mode=WAL"
        )
        return connection

    def _explained(self, error: sqlite3.DatabaseError) -> WorkspaceError:
        is_disk = getattr(error, "sqlite_errorname", "").startswith(("SQLITE_IOERR", "SQLITE_FULL"))
        advice = "; see that the disk has room, and run the command again" * is_disk
        return WorkspaceError(f"{self.path}: {error}{advice}")


def select(connection: sqlite3.Connection, sql: str, keys: Iterable[Any] | None, *before: Any) -> Iterator[Any]:
    """Run `sql` for sorted slices of `keys`, which fill its `{keys}`; with no keys, run it once."""
    if keys is None:
        yield from connection.execute(sql, before)
        return
    ordered = sorted(set(keys))
    for start in range(0, len(ordered), MAX_PARAMETERS):
        batch = ordered[start : start + MAX_PARAMETERS]
        yield from connection.execute(sql.format(keys=",".join("?" * len(batch))), [*before, *batch])


def insert(connection: sqlite3.Connection, sql: str, rows: pl.DataFrame) -> int:
    """Run an INSERT whose `{rows}` takes many rows at a time, twice as fast as one by one. Counts changes."""
    before = connection.total_changes
    size = MAX_PARAMETERS // rows.width * rows.width
    marks = f"({','.join('?' * rows.width)})"
    for part in rows.iter_slices(100_000):
        values = list(chain.from_iterable(zip(*(column.to_list() for column in part), strict=True)))
        for start in range(0, len(values), size):
            batch = values[start : start + size]
            connection.execute(sql.format(rows=",".join([marks] * (len(batch) // rows.width))), batch)
    return connection.total_changes - before
