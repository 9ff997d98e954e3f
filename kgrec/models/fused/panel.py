"""Asking all the sources about a batch of queries."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy import ndarray

from kgrec.arrays.lazy import lazy
from kgrec.arrays.rows import Rows
from kgrec.data.queries import Queries
from kgrec.models.base import Basis, Model
from kgrec.models.fused import traits
from kgrec.models.fused.ranker import Evidence
from kgrec.models.fused.signals import WHOLE, Signal, in_view
from kgrec.models.scores import Scores

ALL = -1  # in place of a signal, where every allowed item is a candidate
FULL_DEPTH = 50  # a list of this length gets all that each signal proposes, as training does; others in proportion
USUAL_DEPTH = 35  # a shorter list gets as many candidates as one of this length
ALL_ARE_CANDIDATES = 200  # allowed items
NARROW_FILTER = 0.5  # of the catalogue: under this the neighbour lists hold too few allowed items
SEARCHERS = {"bert": 100, "tfidf": 60, "interest-graph": 60}  # sources that search all the allowed items


@dataclass
class Panel:
    signals: list[Signal]
    sources: dict[str, Model]
    item_traits: ndarray

    @lazy
    def bases(self) -> tuple[list[Basis], ndarray]:
        """Each signal's, and last that of stated interests; and for each, the first that has the same."""
        bases = [self.sources[signal.source].basis for signal in self.signals] + [Basis.GRAPH]
        return bases, np.array([bases.index(basis) for basis in bases])


@dataclass
class Hearing:
    panel: Panel
    queries: Queries

    @lazy
    def scores(self) -> list[Scores]:
        views = {WHOLE: self.queries}
        for view in {signal.view for signal in self.panel.signals} - {WHOLE}:
            views[view] = in_view(self.queries, view)
        return [self.panel.sources[signal.source].preferences(views[signal.view]) for signal in self.panel.signals]

    def proposals(self, n: int) -> dict[int, Rows]:
        """By the number of the signal that made them."""
        allowed, signals = self.queries.allowed, self.panel.signals
        count = len(self.queries.data.catalogue) if allowed is None else int(np.count_nonzero(allowed))
        if count <= ALL_ARE_CANDIDATES:
            width = len(self.queries.data.catalogue)
            items = np.arange(width) if allowed is None else np.flatnonzero(allowed)
            return {ALL: Rows.repeated(len(self.queries), items, width).top(count, self.queries.barred)}
        depths = {at: signal.proposals for at, signal in enumerate(signals) if signal.proposals}
        if allowed is not None and count < NARROW_FILTER * len(allowed):
            depths |= {at: SEARCHERS[s.source] for at, s in enumerate(signals) if s.source in SEARCHERS}
            n = max(n, FULL_DEPTH)
        length, scores = max(n, USUAL_DEPTH), self.scores
        return {at: scores[at].top(depth * length // FULL_DEPTH) for at, depth in depths.items()}

    def evidence(self, cells: Rows, best: ndarray | None = None) -> Evidence:
        facts = traits.traits_at(cells, self.queries, self.panel.item_traits)
        return Evidence.of(cells, [scores.at(cells) for scores in self.scores], facts, best)
