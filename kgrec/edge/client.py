"""What a program on the user's device calls."""

from __future__ import annotations

import math
import os
import threading
import time
from collections.abc import Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

import msgspec

from kgrec.edge.offline import Offline, Standing
from kgrec.edge.remote import Remote
from kgrec.edge.storage import QUEUED, REFUSED, SENT, Storage
from kgrec.errors import InputError, WorkspaceError
from kgrec.recommend.results import Recommendation
from kgrec.stores.protocols import Event
from kgrec_ingest.microseconds import to_microseconds

BATCH = 100  # events in a request
MAX_ID_BYTES = 1000  # the server's limit
MAX_TEXT = 200_000  # characters


class Interests(NamedTuple):
    """The strongest first."""

    stated: list[str]
    terms: list[tuple[str, float]]
    entities: list[tuple[str, float]]  # by label


class SyncReport(NamedTuple):
    sent: int
    refused: dict[Event, str]  # with the server's causes


class Client:
    """One user's bundle and events, kept in `folder`. Only `download` and `sync` use the network."""

    def __init__(
        self, folder: str | os.PathLike[str], user: str | int, server: str | None = None, token: str | None = None
    ) -> None:
        self.user = _id(user, "user")
        self._storage = Storage(Path(folder).absolute(), self.user)
        self._remote = Remote(server, token) if server else None
        self._state: tuple[Offline, Standing] | None = None
        self._lock, self._last_time = threading.RLock(), 0

    def download(self) -> None:
        """Fetch a new bundle. Queued events stay queued, and go on counting."""
        settled = list(self._storage.events(SENT, REFUSED))
        self._install(self._server().bundle(self.user), settled)

    def install(self, bundle: bytes) -> None:
        """Take a bundle that came by another way, from `Workspace.edge_bundle`."""
        self._install(bundle, [])

    def record(
        self,
        item: str | int,
        action: str = "",
        *,
        rating: float | None = None,
        timestamp: datetime | float | str | None = None,
    ) -> None:
        """Queue one event on disk. It counts in the next call."""
        with self._lock:
            offline, _ = self._opened()
            item, action, limits = _id(item, "item"), action.strip().lower(), offline.bundle.rating_limits
            if action not in offline.bundle.actions:
                known = ", ".join(filter(None, offline.bundle.actions))
                raise InputError(f"unknown action '{action}'; the server knows: {known}")
            rating = None if rating is None else _rating(rating, limits)
            self._last_time = max(time.time_ns() // 1000, self._last_time + 1)  # or a coarse clock would merge two
            moment = self._last_time if timestamp is None else _microseconds(timestamp)
            self._storage.add(Event(self.user, item, action, rating, moment))
            self._catch_up(offline)

    def recommend(self, k: int = 10, *, texts: Mapping[str, str] | None = None) -> list[Recommendation]:
        """The best of the bundle's candidates, and of any new `texts`, which are given by id."""
        if k < 1:
            raise InputError(f"k must be at least 1, not {k}")
        offline, standing = self._opened()
        return offline.recommend(standing, k, {_id(id, "text"): _text(text) for id, text in (texts or {}).items()})

    def interests(self, n: int = 20) -> Interests:
        offline, standing = self._opened()
        shelf, query = offline.bundle.shelf, standing.whole
        terms = [(shelf.terms[term], weight) for term, weight in query.interests.row(0).items()]
        entities = [(shelf.labels[entity], weight) for entity, weight in query.follows.row(0).items()]
        return Interests([*offline.bundle.keywords], terms[:n], entities[:n])

    def classify(self, text: str) -> list[tuple[str, float]]:
        """The labels of the topics that the LSTM is confident of, with their probabilities. There may be none."""
        offline, _ = self._opened()
        if offline.reader is None:
            raise WorkspaceError(
                "the bundle has no topic classifier: run `kgrec learn topics` on the server, and download again"
            )
        labels, entities = offline.catalogue.labels, offline.catalogue.entities
        return [(labels[entities.number(iri)], chance) for iri, chance in offline.reader.predict(_text(text))]

    def queued(self) -> list[Event]:
        return list(self._storage.events(QUEUED))

    def refused(self) -> dict[Event, str]:
        """The events that the server has refused since the last download, with its causes."""
        return self._storage.events(REFUSED)

    def sync(self) -> SyncReport:
        """Send the queue. An event leaves it only once the server has answered for it, so a failure loses none."""
        server, queued = self._server(), self.queued()
        refused: dict[Event, str] = {}
        try:
            for start in range(0, len(queued), BATCH):
                batch = queued[start : start + BATCH]
                refused |= server.send(batch)
                self._storage.settle(batch, refused)
        finally:
            with self._lock:
                if self._state:
                    self._catch_up(self._state[0])
        return SyncReport(len(queued) - len(refused), refused)

    def _install(self, bundle: bytes, settled: list[Event]) -> None:
        offline = Offline(bundle)
        if offline.bundle.user != self.user:
            raise InputError(f"the bundle is not for '{self.user}'")
        with self._lock:
            self._storage.replace_bundle(bundle, settled)
            self._catch_up(offline)

    def _opened(self) -> tuple[Offline, Standing]:
        if self._state:
            return self._state
        with self._lock:
            if (bundle := self._storage.bundle()) is None:
                raise WorkspaceError("the client has no bundle yet: call `download()` while online")
            return self._catch_up(Offline(bundle))

    def _catch_up(self, offline: Offline) -> tuple[Offline, Standing]:
        self._state = offline, offline.after(list(self._storage.events(QUEUED, SENT)))
        return self._state

    def _server(self) -> Remote:
        if self._remote is None:
            raise InputError("the client has no server: make it with `server=URL`")
        return self._remote


def _id(given: str | int, kind: str) -> str:
    """As the server would store it."""
    id = str(given).strip()
    has_control = any(character < " " or "\ud800" <= character <= "\udfff" for character in id)
    if not isinstance(given, str | int) or not id or has_control or len(id.encode()) > MAX_ID_BYTES:
        raise InputError(f"the {kind}'s id must be one line of 1 to {MAX_ID_BYTES} bytes, not {given!r:.60}")
    return id


def _rating(given: float, limits: tuple[float, float] | None) -> float:
    try:
        rating = float(given)
    except (TypeError, ValueError):
        rating = math.nan
    if not math.isfinite(rating):
        raise InputError(f"the rating {given!r} is not a plain number such as 4.5")
    if limits and not limits[0] <= rating <= limits[1]:
        raise InputError(f"the rating {rating:g} is outside the scale {limits[0]:g} to {limits[1]:g}")
    return rating


def _microseconds(timestamp: datetime | float | str) -> int:
    try:
        moment = msgspec.convert(timestamp, datetime, strict=False)
        moment = moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC)
    except (ValueError, OverflowError) as error:
        raise InputError(
            f"cannot read the time {timestamp!r}; give a datetime, 2021-03-04T17:30:00+01:00 or seconds since 1970"
        ) from error
    return to_microseconds(moment)


def _text(text: str) -> str:
    if len(text) > MAX_TEXT:
        raise InputError(f"a text may have {MAX_TEXT:,} characters, and this has {len(text):,}: give a part of it")
    return text
