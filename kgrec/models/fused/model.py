"""Serving `fused`."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy import ndarray

from kgrec.arrays.lazy import lazy
from kgrec.arrays.rows import Rows
from kgrec.data.queries import Groups, Queries
from kgrec.models.aggregation import Aggregation
from kgrec.models.base import TRACEABLE, Basis, Cause, Model, Training
from kgrec.models.fused.groups import GroupRanker
from kgrec.models.fused.panel import USUAL_DEPTH, Hearing, Panel
from kgrec.models.fused.ranker import Evidence, Ranker, as_scores
from kgrec.models.fused.signals import view_weights
from kgrec.models.interest_graph import InterestGraph
from kgrec.models.scores import Scores

STATED_WEIGHT = 1.5  # of stated interests, beside a history. Validation cannot learn it: few users state any.
STATED_ALONE = 8.0
SECOND_CAUSE = 0.7  # the least effect, as a share of the main cause's, that is also given as a reason


@dataclass
class Fused(Model):
    panel: Panel
    ranker: Ranker
    kind: str  # network, blend or best source
    groups: GroupRanker | None = None
    uses_embeddings = True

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
        effects = scores.effects(row, items)
        signals, sources = self.panel.signals, self.panel.sources
        bases = [sources[signal.source].basis for signal in signals] + [Basis.GRAPH]
        brought: dict[str, ndarray] = {}
        parts: dict[int, list[int]] = {}

        def cause(signal: int, item: int) -> Cause:
            if bases[signal] not in TRACEABLE:
                return Cause(bases[signal])
            if signal not in parts:
                name, weights = "", np.zeros(len(query.parts))
                if signal < len(signals):
                    name, weights[:] = signals[signal].source, 1
                    weights[: len(query.liked.columns)] = view_weights(query, signals[signal].view)
                else:
                    weights[len(query.liked.columns) :] = 1
                if name not in brought:
                    brought[name] = sources.get(name, InterestGraph()).brought(query, items)
                weighted = brought[name] * weights[:, None]
                parts[signal] = np.where(weights[:, None] > 0, weighted, -np.inf).argmax(axis=0).tolist()
            return Cause(bases[signal], parts[signal][item])

        causes = []
        for item, (order, effect) in enumerate(zip(np.argsort(-effects).tolist(), effects.tolist(), strict=True)):
            strong = [signal for signal in order if effect[signal] > max(SECOND_CAUSE * effect[order[0]], 0)]
            other_kind = [signal for signal in strong if bases[signal] is not bases[strong[0]]]
            causes.append([cause(signal, item) for signal in strong[:1] + other_kind[:1]] or [Cause(Basis.PATTERN)])
        return causes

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


@dataclass
class FusedScores(Scores):
    ranker: Ranker
    hearing: Hearing
    depth: int = 0  # of the longest list asked for so far, whose candidates the next three fields describe

    def top(self, n: int) -> Rows:
        self._rank(n)
        return self._scores.top(n)

    def at(self, cells: Rows) -> ndarray:
        self._rank(1)
        logits = self._logits(self.hearing.evidence(cells, self._evidence.best))
        # On the scale of the query's own candidates, whose best has the highest of both.
        ahead = logits - cells.spread(self._scores.reduce(np.maximum, self._own_logits))
        return cells.spread(self._scores.reduce(np.maximum)) * np.exp(np.minimum(ahead, 10) / 2)

    def effects(self, row: int, items: ndarray) -> ndarray:
        """For some of one query's candidates, what each signal added; and last, what its stated interests did."""
        self._rank(1)
        evidence = self._evidence if len(self.queries) == 1 else self._evidence.take(np.array([row]))
        places, stated = evidence.places(items), np.zeros(len(items))
        if self._stated is not None:
            stated = self._stated_logits(self._evidence.cells)[self._evidence.cells.span(row)][places]
        return np.column_stack([self.ranker.effects(evidence, places), stated])

    def _rank(self, n: int) -> None:
        if n <= self.depth:
            return
        self.depth = max(n, USUAL_DEPTH)
        proposals = list(self.hearing.proposals(n).values())
        if self._stated is not None:
            proposals.append(self._stated.top(self.depth))
        evidence = self.hearing.evidence(Rows.union(proposals))
        # Where every item is a candidate, one that no source speaks for is left to the fallback.
        backed = evidence.scores.max(axis=1, initial=0) > 0
        if self._stated is not None:
            backed |= self._stated.at(evidence.cells) > 0
        self._evidence = evidence if backed.all() else evidence.where(backed)
        self._own_logits = self._logits(self._evidence)
        self._scores = as_scores(self._evidence.cells, self._own_logits)

    def _logits(self, evidence: Evidence) -> ndarray:
        logits = self.ranker.logits(evidence)
        if self._stated is None:
            return logits
        # The ranker has never seen an empty history, so it only breaks ties there.
        trust = np.where(self.queries.liked.lengths > 0, 1, 0.1)
        return logits * evidence.cells.spread(trust) + self._stated_logits(evidence.cells)

    @lazy
    def _stated(self) -> Scores | None:
        queries = self.queries
        if not any(queries.keywords):
            return None
        return InterestGraph().score(queries.weighted(np.zeros(len(queries.liked.columns))))

    @lazy
    def _stated_weights(self) -> ndarray:
        assert self._stated is not None
        best = np.maximum(self._stated.top(1).reduce(np.maximum), 1e-9)
        return np.where(self.queries.liked.lengths > 0, STATED_WEIGHT, STATED_ALONE) / best

    def _stated_logits(self, cells: Rows) -> ndarray:
        assert self._stated is not None
        return self._stated.at(cells) * cells.spread(self._stated_weights)
