"""What users do, and forgetting."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import TYPE_CHECKING, Any, Literal

from kgrec.errors import InputError
from kgrec.recommend import inspect
from kgrec.recommend.news import Follower
from kgrec.workspace.base import Base, Id, optional

if TYPE_CHECKING:
    import polars as pl

    from kgrec.jobs.report import IngestReport
    from kgrec.recommend.directory import Named


class People(Base):
    def record(
        self,
        user: Id,
        item: Id,
        action: str = "",
        *,
        rating: float | None = None,
        timestamp: datetime | float | str | None = None,
    ) -> None:
        """Store one event durably. It counts in the next call, from any process."""
        event = {"user": user, "item": item, "action": action, "rating": rating, "timestamp": timestamp}
        for refusal in self.record_many([event]).refusals:
            raise InputError(refusal.cause)

    def record_many(self, events: Iterable[Mapping[str, Any]], *, user: Id | None = None) -> IngestReport:
        """Store events, with `record`'s keys, in one write. With `user`: only theirs, on items that they may see."""
        from kgrec.jobs.record import record

        return record(self._context, self._live, events, optional(user))

    def set_interests(self, user: Id, keywords: Iterable[str]) -> None:
        """Replace a user's interest keywords."""
        from kgrec.jobs.record import set_interests

        set_interests(self._context, str(user), [keywords] if isinstance(keywords, str) else keywords)

    def profile(self, id: Id) -> inspect.Profile:
        """A user's or a group's interests, groups and latest events, with nothing about anyone else."""
        return inspect.profile(self.stores, str(id))

    def people(self, text: str = "", k: int = 10) -> list[Named]:
        """Up to k groups and k users whose ids hold the text."""
        from kgrec.recommend.directory import people

        return people(self._live.view(), text, k)

    def follow(self) -> Follower:
        """Its `news()` says whose lists may have changed since the last call, by any process."""
        return Follower(self.stores.records)

    def events(self) -> pl.DataFrame:
        return inspect.events(self.stores)

    def forget(self, kind: Literal["user", "item"], id: Id) -> bool:
        """Remove a user (or group) or an item from every store and list. Returns whether it was there."""
        from kgrec.background.forgetting import forget_in_jobs
        from kgrec.jobs.checkpoints import CheckpointFolder
        from kgrec.jobs.forget import forget_item, forget_user

        if kind not in ("user", "item"):
            raise InputError(f"kgrec forgets a 'user' or an 'item', not a '{kind}'")
        CheckpointFolder(self.folder).clear()  # a killed training's weights were learned from them
        if kind == "item":
            return forget_item(self._context, str(id))
        return forget_user(self._context, str(id)) | forget_in_jobs(self.stores.records, str(id))
