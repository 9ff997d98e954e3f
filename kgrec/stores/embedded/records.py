"""The record store on SQLite, with snapshots as folders beside it."""

from __future__ import annotations

import os
import shutil
import sqlite3
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec import msgpack

from kgrec.errors import WorkspaceError
from kgrec.stores.embedded.database import Database, insert, select
from kgrec.stores.protocols import EVENT_KEY, LOGGED, TRACES, Change, Event, Kind, live_id

if TYPE_CHECKING:
    import polars as pl

NO_TIME = -(2**63)  # a key cannot hold NULL
EVENT_COLUMNS = f"user, item, action, rating, nullif(timestamp, {NO_TIME})"


class SqliteRecords(Database):
    SCHEMA = (
        "CREATE TABLE records (kind TEXT, id TEXT, value BLOB, PRIMARY KEY (kind, id))",
        """CREATE TABLE events (user TEXT, item TEXT, timestamp INTEGER, action TEXT, rating REAL,
           PRIMARY KEY (user, item, timestamp, action)) WITHOUT ROWID""",
        "CREATE TABLE changes (number INTEGER PRIMARY KEY AUTOINCREMENT, kind TEXT, ids BLOB)",
    )

    def put(self, kind: Kind, values: Mapping[str, Any]) -> list[str]:
        if not values:
            return []
        encoded = {id: msgpack.encode(value, order="sorted") for id, value in values.items()}
        with self._write() as connection:
            stored = dict(_records(connection, kind, encoded))
            changed = [id for id, value in encoded.items() if stored.get(id) != value]
            connection.executemany(
                "INSERT OR REPLACE INTO records VALUES (?, ?, ?)", ((kind, id, encoded[id]) for id in changed)
            )
            if changed and kind in LOGGED:
                _log(connection, kind, changed)
        return changed

    def get(self, kind: Kind, ids: Iterable[str] | None = None) -> dict[str, Any]:
        with self._reading() as connection:
            return {id: msgpack.decode(value) for id, value in _records(connection, kind, ids)}

    def count(self, kind: Kind) -> int:
        return self._read("SELECT count(*) FROM records WHERE kind = ?", [kind])[0][0]

    def delete(self, kind: Kind, ids: Iterable[str]) -> None:
        with self._write() as connection:
            sql = "DELETE FROM records WHERE kind = ? AND id = ?"
            deleted = [id for id in ids if connection.execute(sql, [kind, id]).rowcount]
            if deleted and kind in LOGGED:
                _log(connection, kind, deleted)

    def add_events(self, events: pl.DataFrame, live: bool = False) -> int:
        rows = events.select(*EVENT_KEY, "rating").with_columns(events["timestamp"].fill_null(NO_TIME))
        users, items = (rows[column].unique().sort() for column in ("user", "item"))
        if len(rows) > 1:  # key order makes the B-tree grow at its end, and ranks sort much faster than strings
            order = _rank("user", users) * len(items) + _rank("item", items)
            rows = rows.unique(EVENT_KEY, keep="last").sort(order)
        with self._write() as connection:
            changed = insert(
                connection,
                """INSERT INTO events VALUES {rows}
                   ON CONFLICT DO UPDATE SET rating = excluded.rating WHERE rating IS NOT excluded.rating""",
                rows,
            )
            if live:
                keys = zip(*(events[column] for column in EVENT_KEY), strict=True)
                marks = ((Kind.LIVE, live_id(*key), msgpack.encode(True)) for key in keys)
                connection.executemany("INSERT OR IGNORE INTO records VALUES (?, ?, ?)", marks)
            if changed:
                _log(connection, Kind.USED, items.to_list())
                _log(connection, Kind.HISTORY, users.to_list())
        return changed

    def remove_events(self, events: pl.DataFrame) -> None:
        keys = events.select(EVENT_KEY).with_columns(events["timestamp"].fill_null(NO_TIME))
        with self._write() as connection:
            sql = "DELETE FROM events WHERE user = ? AND item = ? AND timestamp = ? AND action = ?"
            if connection.executemany(sql, keys.iter_rows()).rowcount > 0:
                _log(connection, Kind.HISTORY, keys["user"].unique().sort().to_list())

    def events(self) -> pl.DataFrame:
        from kgrec_ingest.frames import EVENTS

        return self._frame(EVENTS, f"SELECT {EVENT_COLUMNS} FROM events ORDER BY user, item, timestamp, action")

    def histories(self, users: Iterable[str]) -> list[Event]:
        sql = f"SELECT {EVENT_COLUMNS} FROM events WHERE user IN ({{keys}})"
        with self._reading() as connection:
            return list(map(Event._make, select(connection, sql, users)))

    def count_events(self) -> int:
        return self._read("SELECT count(*) FROM events")[0][0]

    def erase(self, kind: Kind, id: str) -> bool:
        with self._write(scrub=True) as connection:
            found = connection.execute(f"DELETE FROM events WHERE {kind.value} = ?", [id]).rowcount
            for related in TRACES[kind]:
                found += connection.execute("DELETE FROM records WHERE kind = ? AND id = ?", [related, id]).rowcount
                entries = "SELECT number, ids FROM changes WHERE kind = ? AND instr(ids, ?)"
                for number, ids in connection.execute(entries, [related, id.encode()]).fetchall():
                    kept = msgpack.encode([other for other in msgpack.decode(ids) if other != id])
                    connection.execute("UPDATE changes SET ids = ? WHERE number = ?", [kept, number])
        return found > 0

    def changes(self, after: int) -> list[Change]:
        rows = self._read("SELECT * FROM changes WHERE number > ? ORDER BY number", [after])
        return [Change(number, kind, msgpack.decode(ids)) for number, kind, ids in rows]

    def last_change(self) -> int:
        return self._read("SELECT coalesce(max(number), 0) FROM changes")[0][0]

    def restore_log(self, changes: Sequence[Change]) -> None:
        with self._write() as connection:
            connection.execute("DELETE FROM changes")
            connection.execute("DELETE FROM sqlite_sequence")
            rows = [(number, kind, msgpack.encode(ids)) for number, kind, ids in changes]
            connection.executemany("INSERT INTO changes VALUES (?, ?, ?)", rows)

    def publish(self, id: str, folder: Path, covers: int) -> None:
        with self.lock("publish"):
            target = self.path.parent / "snapshots" / id
            if target == self.snapshot():
                return
            try:
                target.mkdir(parents=True, exist_ok=True)
                for file in folder.rglob("*"):
                    _copy_durably(file, target / file.relative_to(folder))
                with self._write() as connection:
                    pointer = [Kind.SNAPSHOT, "current", msgpack.encode(id)]
                    connection.execute("INSERT OR REPLACE INTO records VALUES (?, ?, ?)", pointer)
                    connection.execute("DELETE FROM changes WHERE number <= ? OR kind = ?", [covers, Kind.SNAPSHOT])
                    _log(connection, Kind.SNAPSHOT, [id])
            except OSError as error:
                raise WorkspaceError(f"cannot write the snapshot to {target.parent}: {error.strerror}") from error
            finally:  # after a failure it is the new one that goes, which gives a full disk its room back
                for unused in set(target.parent.glob("*")) - {self.snapshot()}:
                    shutil.rmtree(unused, ignore_errors=True)  # readers keep the files that they have mapped

    def snapshot(self) -> Path | None:
        name = self.get(Kind.SNAPSHOT).get("current")
        return self.path.parent / "snapshots" / name if name else None

    def is_empty(self) -> bool:
        return not self._read("SELECT 1 FROM records UNION ALL SELECT 1 FROM events LIMIT 1")

    def clear(self) -> None:
        with self._write(scrub=True) as connection:
            connection.execute("DELETE FROM records WHERE kind != ?", [Kind.STATE])
            connection.execute("DELETE FROM events")
            connection.execute("DELETE FROM changes")
        shutil.rmtree(self.path.parent / "snapshots", ignore_errors=True)


def _records(connection: sqlite3.Connection, kind: Kind, ids: Iterable[str] | None) -> Iterable[Any]:
    only = "" if ids is None else "AND id IN ({keys})"
    return select(connection, f"SELECT id, value FROM records WHERE kind = ? {only} ORDER BY id", ids, kind)


def _rank(column: str, ids: pl.Series) -> pl.Expr:
    import polars as pl

    return pl.col(column).cast(pl.Enum(ids)).to_physical().cast(pl.Int64)


def _log(connection: sqlite3.Connection, kind: Kind, ids: list[str]) -> None:
    connection.execute("INSERT INTO changes (kind, ids) VALUES (?, ?)", [kind, msgpack.encode(ids)])


def _copy_durably(source: Path, target: Path) -> None:
    if source.is_file():
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, target)
        with target.open("r+b") as file:
            os.fsync(file.fileno())
