"""Training and testing models."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING

from kgrec.workspace.base import Base

if TYPE_CHECKING:
    from kgrec.evaluation.holdout import Split
    from kgrec.evaluation.results import Evaluation
    from kgrec.jobs.learn import LearnReport
    from kgrec.jobs.learned import Skill
    from kgrec.jobs.train import TrainReport


class Modelling(Base):
    def train(self, *models: str, all: bool = False) -> TrainReport:
        from kgrec.jobs.checkpoints import CheckpointFolder
        from kgrec.jobs.train import train
        from kgrec.models import MODELS

        return train(self._context, list(MODELS) if all else models, CheckpointFolder(self.folder))

    def evaluate(
        self, *models: str, split: Split = "time", k: int = 10, report: str | os.PathLike[str] | None = None
    ) -> Evaluation:
        """Test these models, or the default, on held-out events. What is served does not change."""
        from kgrec.jobs.evaluate import evaluate

        return evaluate(self._context, models, split, k, self.folder.name, None if report is None else Path(report))

    def learn(self, skill: Skill, file: str | Path | None = None) -> LearnReport:
        """Learn "names", "relations" or "topics" from labelled text or the workspace, and annotate with the model."""
        from kgrec.jobs.learn import learn

        return learn(self._context, skill, file)

    def unlearn(self, skill: Skill) -> None:
        from kgrec.jobs.learn import unlearn

        unlearn(self._context, skill)
