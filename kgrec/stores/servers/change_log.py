"""The change log on MongoDB, which has no transactions on a standalone server.

Writers take turns. Each adds its entries as pending, writes its data, and then confirms every pending entry. Readers
stop at the first pending one. So an entry is seen only after its data and after all earlier entries, and what a
killed writer changed is logged by the next writer, under the numbers that it already had.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import takewhile
from typing import Any

from pymongo import UpdateOne

from kgrec.stores.protocols import Change, Kind
from kgrec.stores.servers.mongo import Mongo
from kgrec.stores.servers.server import batches

ID_BYTES = 8_000_000  # in one request or entry: half of the most that a document can hold


def id_batches(ids: Sequence[str]) -> Iterator[list[str]]:
    return batches(ids, ID_BYTES, lambda id: len(id.encode()) + 16)


class ChangeLog:
    def __init__(self, mongo: Mongo) -> None:
        self._mongo = mongo

    @contextmanager
    def turn(self) -> Iterator[None]:
        """Held around `announce` and the write that follows."""
        with self._mongo.lock("change log"):
            yield
            self.confirm()

    def announce(self, entries: Mapping[Kind, Sequence[str]]) -> None:
        parts = [(kind, batch) for kind, ids in entries.items() for batch in id_batches(ids)]
        first = self._last({}) + 1
        self._store([Change(number, *part) for number, part in enumerate(parts, first)], pending=True)

    def confirm(self) -> None:
        self._mongo.run(lambda db: db.changes.update_many({"pending": True}, {"$unset": {"pending": ""}}))

    def read(self, after: int) -> list[Change]:
        stored = self._mongo.run(lambda db: list(db.changes.find({"_id": {"$gt": after}}, sort=[("_id", 1)])))
        changes = [Change(e["_id"], e["kind"], e["ids"]) for e in takewhile(lambda e: "pending" not in e, stored)]
        replaced = [change.number for change in changes if change.kind == Kind.SNAPSHOT][:-1]  # not trimmed yet
        return [change for change in changes if change.number not in replaced]

    def last(self) -> int:
        return self._last({"pending": None})

    def snapshot(self) -> str | None:
        """The published snapshot's id. Its entry is all that says so, which makes publishing one step."""
        published = {"kind": Kind.SNAPSHOT, "pending": None}
        entry = self._mongo.run(lambda db: db.changes.find_one(published, sort=[("_id", -1)]))
        return entry["ids"][0] if entry else None

    def trim(self, covers: int) -> None:
        old = {"$or": [{"_id": {"$lte": covers}}, {"kind": Kind.SNAPSHOT}]}
        earlier = {"_id": {"$lt": self._last({"kind": Kind.SNAPSHOT})}}
        self._mongo.run(lambda db: db.changes.delete_many(old | earlier))

    def strike(self, kinds: Sequence[Kind], id: str) -> None:
        self._mongo.run(lambda db: db.changes.update_many({"kind": {"$in": kinds}, "ids": id}, {"$pull": {"ids": id}}))

    def restore(self, changes: Sequence[Change]) -> None:
        self._mongo.run(lambda db: db.changes.delete_many({}))
        self._store(changes)

    def _last(self, matching: dict[str, Any]) -> int:
        entry = self._mongo.run(lambda db: db.changes.find_one(matching, ["_id"], sort=[("_id", -1)]))
        return entry["_id"] if entry else 0

    def _store(self, changes: Sequence[Change], **flags: bool) -> None:
        # Matching on the whole entry makes a retry harmless, and refuses to overwrite another writer's.
        entries = [{"_id": number, "kind": kind, "ids": ids} for number, kind, ids in changes]
        if writes := [UpdateOne(entry, {"$setOnInsert": flags}, upsert=True) for entry in entries]:
            self._mongo.run(lambda db: db.changes.bulk_write(writes))
