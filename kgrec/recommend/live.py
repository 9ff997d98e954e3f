"""The snapshot, with all that has happened since applied on top."""

from __future__ import annotations

import threading
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import msgspec
import numpy as np
from numpy import ndarray

from kgrec.data.dataset import Dataset, attribute_lines
from kgrec.data.histories import Feedback, Histories, Log
from kgrec.data.profiles import Profiles
from kgrec.data.queries import Queries
from kgrec.errors import WorkspaceError
from kgrec.models.snapshot import Snapshot
from kgrec.settings import Settings
from kgrec.stores.protocols import Change, Event, Kind, RecordStore


class Memberships:
    """Who is in which group, read when first needed."""

    def __init__(self, records: RecordStore) -> None:
        self._records = records

    @cached_property
    def members(self) -> dict[str, list[str]]:
        return self._records.get(Kind.GROUP)

    @cached_property
    def groups(self) -> dict[str, list[str]]:
        groups = defaultdict(list)
        for group, members in self.members.items():
            for member in members:
                groups[member].append(group)
        return dict(groups)


@dataclass(frozen=True)
class View:
    """The workspace at one entry of the change log. A request keeps one view throughout."""

    records: RecordStore
    snapshot: Snapshot
    data: Dataset
    position: int
    memberships: Memberships
    forgotten_items: tuple[int, ...] = ()
    changed_users: set[str] = field(default_factory=set)  # only grows, so later views share it

    def queries(self, ids: Sequence[str], allowed: ndarray | None) -> Queries:
        """For users or groups: from the snapshot, or from the store if they have changed since."""
        queries = Queries.of(self.data, self.data.users.lookup(ids), allowed)
        changed = sorted(self.changed_users.intersection(ids))
        if not changed:
            return queries
        fresh = {id: len(ids) + row for row, id in enumerate(changed)}
        picks = np.array([fresh.get(id, row) for row, id in enumerate(ids)])
        histories = self.histories(changed, self.records.histories(changed))
        histories = Histories.stacked([queries.histories, histories]).take(picks)
        users = self.records.get(Kind.USER, changed)
        keywords, attributes = list(queries.keywords), list(queries.attributes or ())
        for row, id in enumerate(ids):
            if id in fresh:
                user = users.get(id, {"interests": [], "attributes": {}})
                keywords[row], attributes[row] = user["interests"], attribute_lines(user["attributes"])
        return replace(queries, histories=histories, keywords=keywords, barred=histories.seen, attributes=attributes)

    def histories(self, ids: Sequence[str], events: Sequence[Event]) -> Histories:
        data, rows = self.data, {id: row for row, id in enumerate(ids)}
        users, items, actions, ratings, times = zip(*events, strict=True) if events else [()] * 5
        owners = np.array([rows[user] for user in users], int)
        log = Log.of(owners, data.catalogue.items.lookup(items), data.feedback.numbers(actions), ratings, times)
        return Histories.of(log[log.items >= 0], data.feedback, len(ids), len(data.catalogue))

    def knows(self, user: str) -> bool:
        return user in self.data.users or user in self.changed_users or user in self.memberships.groups

    def after(self, changes: list[Change]) -> View:
        view = replace(self, position=changes[-1].number)
        changed: dict[str, set[str]] = defaultdict(set)
        for change in changes:
            changed[change.kind].update(change.ids)
        # Forgetting comes first: it strikes an id from the log, so any other entry with that id is later.
        for marker in changed[Kind.FORGOTTEN]:
            view = view._forgetting(*marker.split(":"))
        view.changed_users.update(changed[Kind.HISTORY], changed[Kind.USER])
        if changed[Kind.GROUP]:
            view = replace(view, memberships=Memberships(self.records))
        catalogue = view.data.catalogue.including(changed[Kind.USED])
        if changed[Kind.PROFILE]:
            stored = msgspec.convert(
                list(self.records.get(Kind.PROFILE, changed[Kind.PROFILE]).values()), list[Profiles]
            )
            entities = {entity.iri: entity for profiles in stored for entity in profiles.entities}
            items = [item for profiles in stored for item in profiles.items]
            catalogue = catalogue.updated(Profiles(items, list(entities.values())))
        return replace(view, data=replace(view.data, catalogue=catalogue))

    def _forgetting(self, kind: str, digest: str) -> View:
        data = self.data
        if kind == Kind.ITEM:
            numbers = data.catalogue.items.with_digest(int(digest))
            catalogue = replace(data.catalogue, items=data.catalogue.items.without(numbers))
            forgotten = (*self.forgotten_items, *numbers)
            return replace(self, data=replace(data, catalogue=catalogue), forgotten_items=forgotten)
        numbers = data.users.with_digest(int(digest))
        present = np.ones(len(data.users), bool) if data.present is None else data.present.copy()
        present[numbers] = False
        return replace(self, data=replace(data, users=data.users.without(numbers), present=present))


class Live:
    """Follows the change log, whichever process writes to it."""

    def __init__(self, records: RecordStore, settings: Settings) -> None:
        self._records, self._settings = records, settings
        self._view: View | None = None
        self._lock = threading.Lock()

    def view(self) -> View:
        with self._lock:
            view = self._view or self._load()
            changes = self._records.changes(view.position)
            while any(change.kind == Kind.SNAPSHOT and change.ids != [view.snapshot.id] for change in changes):
                view = self._load()
                changes = self._records.changes(view.position)
            self._view = view.after(changes) if changes else view
            return self._view

    def _load(self) -> View:
        snapshot = Snapshot.published(self._records)
        if snapshot is None:
            raise WorkspaceError("nothing has been trained in this workspace yet: ingest, then run `kgrec train`")
        trained = snapshot.data.feedback
        # An action added to the settings since training counts at once; the others keep their numbers.
        weights = dict(zip(trained.actions, trained.weights, strict=True)) | self._settings.action_weights
        data = replace(snapshot.data, feedback=Feedback.of(weights, trained.rating_scale))
        return View(self._records, snapshot, data, snapshot.covers, Memberships(self._records))
