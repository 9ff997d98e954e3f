"""The three stores. Each owns its data, and moves it in batches.

An embedded store writes each call whole or not at all. On a server, a call that is killed may be part done, and
making it again completes it.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from kgrec.arrays.strings import digest

if TYPE_CHECKING:
    import polars as pl

FORMAT_VERSION = 1


class Kind(StrEnum):
    """What a record, or an entry of the change log, is about."""

    ITEM = "item"
    USER = "user"
    GROUP = "group"
    PROFILE = "profile"  # an item changed since training, as a reader needs it
    FORGOTTEN = "forgotten"  # markers, under hashed ids
    WITHDRAWN = "withdrawn"  # the record that an item had before a sync withdrew it
    ORIGIN = "origin"  # the export that something came from, under a hashed id
    LIVE = "live"  # marks on the events that no export brought, under hashed ids
    CACHE = "cache"  # costly work, under the hash of its input
    STATE = "state"  # facts about the workspace itself
    JOB = "job"  # background jobs, by number
    STAGED = "staged"  # chunks of what a job's tasks hand on
    # These three are only ever logged.
    HISTORY = "history"  # users with new events
    USED = "used"  # items with new events
    SNAPSHOT = "snapshot"


LOGGED = frozenset({Kind.USER, Kind.GROUP, Kind.PROFILE, Kind.FORGOTTEN})
ONLY_LOGGED = frozenset({Kind.HISTORY, Kind.USED, Kind.SNAPSHOT})
# The kinds under which a user's or an item's id appears.
TRACES = {Kind.USER: (Kind.USER, Kind.HISTORY), Kind.ITEM: (Kind.ITEM, Kind.PROFILE, Kind.USED, Kind.WITHDRAWN)}
EVENT_KEY = ["user", "item", "timestamp", "action"]


def marker_id(kind: Kind, id: str) -> str:
    """The id of the FORGOTTEN or ORIGIN record for a user or an item."""
    return f"{kind}:{digest(id)}"


def live_id(user: str, item: str, timestamp: int | None, action: str) -> str:
    """The id of an event's LIVE record."""
    return str(digest(f"{user}\n{item}\n{timestamp}\n{action}"))


class Change(NamedTuple):
    """An entry of the change log. It names what changed; the values are in the store."""

    number: int
    kind: str
    ids: list[str]


class Event(NamedTuple):
    user: str
    item: str
    action: str
    rating: float | None
    timestamp: int | None  # microseconds since 1970, UTC


class Store(Protocol):
    location: str  # its file, or its URL without credentials

    def is_empty(self) -> bool: ...

    def clear(self) -> None:
        """Remove everything. The record store keeps its STATE records, which say what is under way."""

    def close(self) -> None: ...


class RecordStore(Store, Protocol):
    """Instances, events, snapshots and the change log. A value is anything that MessagePack can hold."""

    def put(self, kind: Kind, values: Mapping[str, Any]) -> list[str]:
        """Upsert, and return the ids that changed. For a kind in LOGGED, log them in the same step."""

    def get(self, kind: Kind, ids: Iterable[str] | None = None) -> dict[str, Any]:
        """The records with these ids, or all, in the order of their ids."""

    def count(self, kind: Kind) -> int: ...

    def delete(self, kind: Kind, ids: Iterable[str]) -> None: ...

    def add_events(self, events: pl.DataFrame, live: bool = False) -> int:
        """Upsert on EVENT_KEY, log the change, and return how many rows changed. With `live`, put their marks too."""

    def remove_events(self, events: pl.DataFrame) -> None:
        """Remove those with these keys, and log the change."""

    def events(self) -> pl.DataFrame:
        """Every event, by user, item, time and action."""

    def histories(self, users: Iterable[str]) -> list[Event]: ...

    def count_events(self) -> int: ...

    def erase(self, kind: Kind, id: str) -> bool:
        """Remove a user or an item, its events and its traces in the log and on disk. Was it there?"""

    def changes(self, after: int) -> list[Change]: ...

    def last_change(self) -> int: ...

    def restore_log(self, changes: Sequence[Change]) -> None:
        """Make these the whole log, numbers and all, as the snapshot that was copied with them expects."""

    def publish(self, id: str, folder: Path, covers: int) -> None:
        """Make these files the snapshot, and log it. Drop the log up to `covers`, and all of older snapshots."""

    def snapshot(self) -> Path | None:
        """A local folder that holds the published snapshot."""

    def lock(self, name: str) -> AbstractContextManager[Any]:
        """Exclude every other holder of this name, in any process. A dead holder lets go."""


class GraphStore(Store, Protocol):
    """RDF triples, each with its source, in frames of `frames.STATEMENTS`."""

    def replace(self, sources: Iterable[str], statements: pl.DataFrame) -> None:
        """Withdraw all that these sources and those of `statements` stated, and store its distinct rows."""

    def statements(self, sources: Iterable[str] | None = None) -> pl.DataFrame: ...

    def about(self, nodes: Iterable[str]) -> pl.DataFrame:
        """The statements with one of these nodes as their subject or object."""

    def count(self) -> int:
        """Distinct triples, whatever their sources."""

    def erase(self, node: str, sources: Iterable[str]) -> None:
        """Remove all that is said about a node, or by these sources, from the disk too."""


class AnnotationStore(Store, Protocol):
    """Documents (item, title, text), and annotations (item, entity, relation, similarity)."""

    def put_documents(self, documents: pl.DataFrame) -> None: ...

    def documents(self, items: Iterable[str] | None = None) -> pl.DataFrame:
        """These items' documents, or all, in the order of their ids."""

    def replace(self, items: Iterable[str], annotations: pl.DataFrame) -> None:
        """Make `annotations` the only ones of these items."""

    def annotations(self, items: Iterable[str] | None = None) -> pl.DataFrame:
        """These items' annotations, or all, by item and entity."""

    def annotated_with(self, entities: Iterable[str]) -> pl.DataFrame: ...

    def search(self, words: str, limit: int) -> list[tuple[str, float]]:
        """The best (item, score) for any of these words. The words are text, never query syntax."""

    def count(self) -> int:
        """Annotations."""

    def erase(self, item: str) -> None:
        """Remove a document and its annotations, from the disk too."""
