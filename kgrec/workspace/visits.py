"""The list agent: judging it on visits, and letting it learn on."""

from __future__ import annotations

from typing import TYPE_CHECKING

from kgrec.workspace.base import Base

if TYPE_CHECKING:
    from kgrec.evaluation.visits.results import VisitEvaluation
    from kgrec.jobs.adapt import AdaptReport
    from kgrec.models.agent.environment import VisitEnv


class Visits(Base):
    def adapt(self) -> AdaptReport:
        """Let the trained `actor-critic` go on learning from new events. The other models stay as they are."""
        from kgrec.jobs.adapt import adapt

        return adapt(self._context)

    def evaluate_visits(self) -> VisitEvaluation:
        """Test `actor-critic` and four baselines on held-out reactions. What is served does not change."""
        from kgrec.jobs.visits import evaluate_visits

        return evaluate_visits(self._context)

    def simulator(self) -> VisitEnv:
        """Simulated visits by this workspace's users, as a Gymnasium environment."""
        from kgrec.jobs.visits import simulator

        return simulator(self._context)
