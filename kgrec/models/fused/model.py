"""Serving `fused`."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from numpy import ndarray

from kgrec.arrays.lazy import lazy
from kgrec.arrays.rows import Rows
from kgrec.data.queries import Groups, Queries
from kgrec.models.aggregation import Aggregation
from kgrec.models.base import Cause, Model, Training
from kgrec.models.fused.groups import GroupRanker, GroupSources
from kgrec.models.fused.network import Network
from kgrec.models.fused.panel import ALL, USUAL_DEPTH, Hearing, Panel
from kgrec.models.fused.ranker import Evidence, Ranker, as_scores
from kgrec.models.fused.signals import Signal
from kgrec.models.fused.tracing import Tracer
from kgrec.models.interest_graph import InterestGraph
from kgrec.models.scores import Scores

STATED_WEIGHT = 1.5  # of stated interests, beside a history. Validation cannot learn it: few users state any.
STATED_ALONE = 8.0


@dataclass
class Fused(Model):
    panel: Panel
    ranker: Ranker
    kind: str  # network, blend or best source
    groups: GroupRanker | None = None
    uses_embeddings = True
    parts = (Panel, Signal, Ranker, Network, GroupRanker, GroupSources)

    @classmethod
    def fit(cls, training: Training) -> Self:
        from kgrec.models.fused.training import fit_groups, fit_panel

        model = cls(*fit_panel(training))
        return replace(model, groups=fit_groups(training, model))

    def describe(self) -> str:
        return f"a {self.kind} over {', '.join(map(str, self.panel.signals))}"

    def score(self, queries: Queries) -> Scores:
        return FusedScores(queries, self.ranker, Hearing(self.panel, queries))

    def causes(self, query: Queries, scores: Scores, row: int, items: ndarray) -> list[list[Cause]]:
        assert isinstance(scores, FusedScores)
        return Tracer(self.panel, query, items).causes(scores.effects(row, items))

    def rank_groups(self, groups: Groups, aggregation: Aggregation, n: int) -> Rows:
        if self.groups is None or aggregation.strategy != "consensus":
            return super().rank_groups(groups, aggregation, n)
        return self.groups.rank(groups, lambda depth: Model.rank_groups(self, groups, aggregation, depth), n)

    def group_causes(self, group: Groups, aggregation: Aggregation, items: ndarray) -> list[list[Cause]]:
        of_members = super().group_causes(group, aggregation, items)
        if self.groups is None or aggregation.strategy != "consensus":
            return of_members
        found = self.groups.causes(group, lambda depth: Model.rank_groups(self, group, aggregation, depth), items)
        return [[cause] if cause else theirs for cause, theirs in zip(found, of_members, strict=True)]


class Verdict(NamedTuple):
    """The candidates of a batch, and what the ranker made of them."""

    evidence: Evidence
    features: ndarray
    logits: ndarray
    scores: Rows


@dataclass
class FusedScores(Scores):
    ranker: Ranker
    hearing: Hearing
    depth: int = 0  # of the longest list asked for so far, whose candidates are kept

    def top(self, n: int) -> Rows:
        return self._verdict(n).scores.top(n)

    def at(self, cells: Rows) -> ndarray:
        own = self._verdict(1)
        logits = self._logits(cells, self.ranker.features(self.hearing.evidence(cells, own.evidence.best)))
        # On the scale of the query's own candidates, whose best has the highest of both.
        ahead = logits - cells.spread(own.scores.reduce(np.maximum, own.logits))
        return cells.spread(own.scores.reduce(np.maximum)) * np.exp(np.minimum(ahead, 10) / 2)

    def effects(self, row: int, items: ndarray) -> ndarray:
        """For some of one query's candidates, what each signal added; and last, what its stated interests did."""
        own = self._verdict(1)
        span = own.scores.span(row)
        places = own.scores.columns[span].searchsorted(items)
        effects = np.zeros((len(items), len(self.ranker.sizes) + 1), np.float32)
        if self.queries.liked.starts[row] < self.queries.liked.starts[row + 1]:
            effects[:, :-1] = self.ranker.effects(own.features[span], places)
        if self._stated is not None:
            effects[:, -1] = self._stated_logits(own.scores)[span][places]
        return effects

    def _verdict(self, n: int) -> Verdict:
        if n > self.depth:
            self.depth = max(n, USUAL_DEPTH)
            proposals = self.hearing.proposals(n)
            stated = [] if self._stated is None else [self._stated.top(self.depth)]
            evidence = self.hearing.evidence(Rows.union([*proposals.values(), *stated]))
            if ALL in proposals:  # an item that no source speaks for is left to the fallback
                backed = evidence.scores.max(axis=1, initial=0) > 0
                evidence = evidence.where(backed | (stated[0].at(evidence.cells) > 0) if stated else backed)
            features = self.ranker.features(evidence)
            logits = self._logits(evidence.cells, features)
            self._kept = Verdict(evidence, features, logits, as_scores(evidence.cells, logits))
        return self._kept

    def _logits(self, cells: Rows, features: ndarray) -> ndarray:
        logits = self.ranker.network.scores(features)
        if self._stated is None:
            return logits
        # The ranker has never seen an empty history, so it only breaks ties there.
        return logits * cells.spread(np.where(self.queries.liked.lengths > 0, 1, 0.1)) + self._stated_logits(cells)

    @lazy
    def _stated(self) -> Scores | None:
        queries = self.queries
        return InterestGraph().score(queries.liking(Rows.empty(len(queries)))) if any(queries.keywords) else None

    def _stated_logits(self, cells: Rows) -> ndarray:
        assert self._stated is not None
        best = np.maximum(self._stated.top(1).reduce(np.maximum), 1e-9)
        weights = np.where(self.queries.liked.lengths > 0, STATED_WEIGHT, STATED_ALONE) / best
        return self._stated.at(cells) * cells.spread(weights)
