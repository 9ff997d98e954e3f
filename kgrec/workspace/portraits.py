"""Who the readers are."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING

from kgrec.workspace.base import Base

if TYPE_CHECKING:
    from kgrec.portraits.results import Gallery


class Portraits(Base):
    def portraits(
        self, k: int | None = None, *, report: str | os.PathLike[str] | None = None, keep: bool = True
    ) -> Gallery:
        """Sort the users into k portraits, or as many as the data proposes, and describe each.

        With `keep`, these become the portraits that `recommend` knows as groups.
        """
        from kgrec.jobs.portraits import portraits

        return portraits(self._context, self._live, k, keep, self.folder.name, None if report is None else Path(report))
