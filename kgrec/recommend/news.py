"""Whose lists may have changed, whichever process changed them."""

from typing import NamedTuple

from kgrec.recommend.live import Memberships
from kgrec.stores.protocols import Kind, RecordStore

PERSONAL = (Kind.HISTORY, Kind.USER)
GENERAL = (Kind.PROFILE, Kind.SNAPSHOT, Kind.GROUP, Kind.FORGOTTEN)


class News(NamedTuple):
    ids: set[str]  # users with new events or interests, and their groups
    everyone: bool  # items, memberships or the snapshot have changed


class Follower:
    """Follows the change log from the moment when it is made."""

    def __init__(self, records: RecordStore) -> None:
        self._records, self._position, self._memberships = records, records.last_change(), Memberships(records)

    def news(self) -> News:
        """Since the last call. It does not wait."""
        changes = self._records.changes(self._position)
        if everyone := any(change.kind in GENERAL for change in changes):
            self._memberships = Memberships(self._records)
        users = {id for change in changes if change.kind in PERSONAL for id in change.ids}
        groups = {group for user in users for group in self._memberships.groups.get(user, ())}
        self._position = changes[-1].number if changes else self._position
        return News(users | groups, everyone)
