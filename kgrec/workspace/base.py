"""What every part of the Python API shares: the settings, the stores and the live view."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any, Self

from kgrec.jobs.context import Context, Progress, silent
from kgrec.recommend.live import Live
from kgrec.settings import load_settings
from kgrec.stores import Stores

Id = str | int


def optional(id: Id | None) -> str | None:
    return None if id is None else str(id)


class Base:
    def __init__(self, folder: str | os.PathLike[str], progress: Progress | None, settings: dict[str, Any]) -> None:
        self.folder = Path(folder).absolute()
        self.settings = load_settings(self.folder, settings)
        self.stores = Stores(self.folder, self.settings)
        self._context = Context(self.stores, self.settings, progress or silent)
        self._live = Live(self.stores.records, self.settings)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self.stores.close()
