"""The record store on MongoDB."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec import msgpack
from pymongo import DeleteOne, ReplaceOne
from pymongo.database import Database
from pymongo.errors import BulkWriteError

from kgrec.stores.protocols import EVENT_KEY, LOGGED, TRACES, Change, Event, Kind, live_id
from kgrec.stores.servers.address import Address
from kgrec.stores.servers.change_log import ChangeLog, id_batches
from kgrec.stores.servers.mongo import DUPLICATE_KEY, Mongo
from kgrec.stores.servers.server import batches
from kgrec.stores.servers.snapshots import Snapshots

if TYPE_CHECKING:
    import polars as pl

LARGEST_RECORD = 16_000_000  # bytes
EVENTS_AT_ONCE = 20_000


class MongoRecords(Mongo):
    """A collection for each kind. Values are MessagePack, since users' column names cannot be field names."""

    def __init__(self, address: Address, folder: Path, retry_seconds: float) -> None:
        super().__init__(address, folder, retry_seconds)
        self._log = ChangeLog(self)
        self._snapshots = Snapshots(self, folder / "snapshot-cache")
        with suppress(OSError):  # the workspace exists on the server, so its folder should on every machine
            folder.mkdir(parents=True, exist_ok=True)

    def put(self, kind: Kind, values: Mapping[str, Any]) -> list[str]:
        encoded = {id: msgpack.encode(value, order="sorted") for id, value in values.items()}
        if not encoded:
            return []
        if max(len(id.encode()) + len(value) for id, value in encoded.items()) > LARGEST_RECORD:
            raise self.error(f"cannot hold a record of over {LARGEST_RECORD:,} bytes, as one {kind} would need")
        with self._log.turn() if kind in LOGGED else nullcontext():
            stored = self._encoded(kind, encoded)
            if changed := [id for id, value in encoded.items() if stored.get(id) != value]:
                if kind in LOGGED:
                    self._log.announce({kind: changed})
                writes = [ReplaceOne({"_id": id}, {"value": encoded[id]}, upsert=True) for id in changed]
                self.run(lambda db: db.records[kind].bulk_write(writes))
        return changed

    def get(self, kind: Kind, ids: Iterable[str] | None = None) -> dict[str, Any]:
        return {id: msgpack.decode(value) for id, value in sorted(self._encoded(kind, ids).items())}

    def count(self, kind: Kind) -> int:
        return self.run(lambda db: db.records[kind].count_documents({}))

    def delete(self, kind: Kind, ids: Iterable[str]) -> None:
        with self._log.turn() if kind in LOGGED else nullcontext():
            present = list(self._encoded(kind, ids))
            if present and kind in LOGGED:
                self._log.announce({kind: present})
            self.run(lambda db: [db.records[kind].delete_many(part) for part in _selections("_id", present)])

    def add_events(self, events: pl.DataFrame, live: bool = False) -> int:
        rows = events.unique(EVENT_KEY, keep="last").sort(EVENT_KEY)
        if live:  # first, so that no sync finds the event without its mark
            self.put(Kind.LIVE, {live_id(*key): True for key in rows.select(EVENT_KEY).iter_rows()})
        # The items narrow the search when one event is added to a long history.
        items = {"item": {"$in": rows["item"].to_list()}} if len(rows) < 100 else {}
        with self._log.turn():
            stored = self._event_frame([part | items for part in _selections("user", rows["user"])])
            changed = rows.join(stored, on=[*EVENT_KEY, "rating"], how="anti", nulls_equal=True)
            if len(changed):
                self._log.announce(
                    {Kind.USED: sorted(rows["item"].unique()), Kind.HISTORY: sorted(rows["user"].unique())}
                )
                self.run(lambda db: _upsert_events(db, changed))
        return len(changed)

    def remove_events(self, events: pl.DataFrame) -> None:
        def delete(db: Database[Any]) -> None:
            for part in events.select(EVENT_KEY).iter_slices(EVENTS_AT_ONCE):
                db.events.bulk_write([DeleteOne(key) for key in part.to_dicts()], ordered=False)

        if len(events):
            with self._log.turn():
                self._log.announce({Kind.HISTORY: sorted(events["user"].unique())})
                self.run(delete)

    def events(self) -> pl.DataFrame:
        return self._event_frame([{}]).sort(EVENT_KEY)

    def histories(self, users: Iterable[str]) -> list[Event]:
        parts, order = _selections("user", users), [(field, 1) for field in EVENT_KEY]
        return self.run(
            lambda db: [Event(**event) for part in parts for event in db.events.find(part, {"_id": 0}, sort=order)]
        )

    def count_events(self) -> int:
        return self.run(lambda db: db.events.count_documents({}))

    def erase(self, kind: Kind, id: str) -> bool:
        with self._log.turn():
            places = {"events": {kind.value: id}} | {f"records.{related}": {"_id": id} for related in TRACES[kind]}
            found = self.run(lambda db: any(db[name].find_one(where) for name, where in places.items()))
            self.run(lambda db: [db[name].delete_many(where) for name, where in places.items()])
            self._log.strike(TRACES[kind], id)
        return found

    def changes(self, after: int) -> list[Change]:
        return self._log.read(after)

    def last_change(self) -> int:
        return self._log.last()

    def restore_log(self, changes: Sequence[Change]) -> None:
        with self._log.turn():
            self._log.restore(changes)

    def publish(self, id: str, folder: Path, covers: int) -> None:
        with self.lock("publish"):
            if self._log.snapshot() != id:
                self._snapshots.upload(id, folder)
                with self._log.turn():
                    self._log.announce({Kind.SNAPSHOT: [id]})
            self._log.trim(covers)
            self._snapshots.keep_only(id)

    def snapshot(self) -> Path | None:
        return self._snapshots.local(self._log.snapshot)

    def is_empty(self) -> bool:
        return self.run(lambda db: not any(db[name].find_one() for name in _data_collections(db)))

    def clear(self) -> None:
        self.restore_log([])
        self._snapshots.keep_only(None)
        self.run(lambda db: [db[name].delete_many({}) for name in _data_collections(db) - {f"records.{Kind.STATE}"}])

    def _encoded(self, kind: Kind, ids: Iterable[str] | None) -> dict[str, bytes]:
        parts = [{}] if ids is None else _selections("_id", ids)
        return self.run(lambda db: {r["_id"]: r["value"] for part in parts for r in db.records[kind].find(part)})

    def _event_frame(self, selections: list[dict[str, Any]]) -> pl.DataFrame:
        import polars as pl

        from kgrec_ingest.frames import EVENTS

        def read(db: Database[Any]) -> list[pl.DataFrame]:
            found = (event for part in selections for event in db.events.find(part, {"_id": 0}))
            return [pl.DataFrame(batch, EVENTS) for batch in batches(found, EVENTS_AT_ONCE)]

        return pl.concat([EVENTS.to_frame(), *self.run(read)], rechunk=True)


def _selections(field: str, ids: Iterable[str]) -> list[dict[str, Any]]:
    return [{field: {"$in": batch}} for batch in id_batches(sorted(set(ids)))]


def _data_collections(db: Database[Any]) -> set[str]:
    return {name for name in db.list_collection_names() if name == "events" or name.startswith("records.")}


def _upsert_events(db: Database[Any], events: pl.DataFrame) -> None:
    """Inserting is several times as fast as upserting, and nearly every event is new."""
    for part in events.iter_slices(EVENTS_AT_ONCE):
        try:
            db.events.insert_many(part.to_dicts(), ordered=False)
        except BulkWriteError as error:
            failures = error.details["writeErrors"]
            if {failure["code"] for failure in failures} != {DUPLICATE_KEY}:
                raise
            present = part[[failure["index"] for failure in failures]].to_dicts()
            db.events.bulk_write([ReplaceOne({name: event[name] for name in EVENT_KEY}, event) for event in present])
