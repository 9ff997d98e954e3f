"""What the stores hold that one user may see."""

from collections.abc import Iterable
from typing import Any

from kgrec.arrays.lazy import lazy
from kgrec.recommend.live import Memberships
from kgrec.stores.protocols import Kind, RecordStore


class Audience:
    """Of a user or a group. With neither, only public items are in it."""

    def __init__(self, records: RecordStore, user: str | None) -> None:
        self._records, self._user = records, user

    def items(self, ids: Iterable[str]) -> dict[str, dict[str, Any]]:
        """The records of those that exist and may be seen."""
        stored = self._records.get(Kind.ITEM, ids).items()
        return {id: item for id, item in stored if not item["audience"] or self._groups.intersection(item["audience"])}

    @lazy
    def _groups(self) -> set[str]:
        if self._user is None:
            return set()
        memberships = Memberships(self._records)
        return {*memberships.groups.get(self._user, ()), *({self._user} & memberships.members.keys())}
