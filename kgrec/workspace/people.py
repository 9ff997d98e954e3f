"""What users do, and forgetting."""

from __future__ import annotations

from datetime import datetime
from typing import TYPE_CHECKING, Literal

from kgrec.errors import InputError
from kgrec.recommend import inspect
from kgrec.workspace.base import Base, Id

if TYPE_CHECKING:
    import polars as pl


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
        from kgrec.jobs.record import record

        record(self._context, user, item, action, rating, timestamp)

    def events(self) -> pl.DataFrame:
        return inspect.events(self.stores)

    def forget(self, kind: Literal["user", "item"], id: Id) -> bool:
        """Remove a user (or group) or an item from every store and list. Returns whether it was there."""
        from kgrec.background.forgetting import forget_in_jobs
        from kgrec.jobs.forget import forget_item, forget_user

        if kind not in ("user", "item"):
            raise InputError(f"kgrec forgets a 'user' or an 'item', not a '{kind}'")
        if kind == "item":
            return forget_item(self._context, str(id))
        return forget_user(self._context, str(id)) | forget_in_jobs(self.stores.records, str(id))
