"""The state of the stores, copies of them, and the workers."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from kgrec.recommend import inspect
from kgrec.stores.protocols import Kind
from kgrec.workspace.base import Base

if TYPE_CHECKING:
    from kgrec.background.client import Background
    from kgrec.evaluation.results import Evaluation


class Upkeep(Base):
    def status(self) -> dict[str, Any]:
        return inspect.status(self.stores)

    def check(self) -> dict[str, str]:
        """What is wrong with each store, and the broker, if anything. It does not wait for a server to come back."""
        from kgrec.background.broker import broker_problems
        from kgrec.stores.health import problems

        return problems(self.folder, self.settings) | broker_problems(self._context)

    def last_evaluation(self) -> Evaluation | None:
        """What the latest `evaluate` found, in any process."""
        from kgrec.evaluation.results import Evaluation

        stored = self.stores.records.get(Kind.STATE, [inspect.LAST_EVALUATION])
        return msgspec.json.decode(stored[inspect.LAST_EVALUATION], type=Evaluation) if stored else None

    def copy(self, folder: str | os.PathLike[str], *, restore: bool = False) -> None:
        """Copy all of this workspace to the empty one in `folder`; or with `restore`, that one to this."""
        from kgrec.jobs.copy import copy

        copy(self._context, self.folder, Path(folder).absolute(), restore)

    @property
    def background(self) -> Background:
        """Ingest and train on the workers, and follow those jobs."""
        from kgrec.background.client import Background

        return Background(self._context)
