"""The model on the device: the server's ranking at the download, lifted towards what has been liked since."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy import ndarray

from kgrec.arrays.rows import Rows
from kgrec.data.queries import Queries
from kgrec.models.base import Basis, Cause, Model
from kgrec.models.fused.ranker import as_scores
from kgrec.models.fused.signals import RECENT, in_view
from kgrec.models.item_to_item import ItemToItem
from kgrec.models.scores import Scores, for_each, listed

LEAST_CAUSE = 0.2  # of a logit: a smaller lift is given as no reason


@dataclass
class Reranker(Model):
    """Its queries hold only the likings that are newer than the prior."""

    prior: ndarray  # by candidate
    tables: list[ItemToItem]
    bases: list[Basis]
    weights: ndarray

    def score(self, queries: Queries) -> Scores:
        cells = for_each(len(queries), np.arange(len(self.prior)), len(queries.data.catalogue))
        logits = np.tile(self.prior, len(queries)) + self.weights @ lifts(self.tables, queries, cells)
        return listed(queries, as_scores(cells, logits))

    def causes(self, query: Queries, scores: Scores, row: int, items: ndarray) -> list[list[Cause]]:
        """The table and the liking that lifted each item most. An item that stands on its prior has none."""
        counted = _counted(query)
        likings = len(counted.liked.columns)
        if not likings or not self.tables or not len(items):
            return [[] for _ in items]
        cells = for_each(len(counted.parts), items, 0)
        brought = np.array([table.brought(counted, cells) for table in self.tables])  # tables x likings x items
        effects = self.weights[:, None] * np.log1p(brought.sum(axis=1))
        parts = (brought.argmax(axis=1) + len(query.liked.columns) - likings).tolist()
        strongest = zip(effects.argmax(axis=0).tolist(), effects.sum(axis=0).tolist(), strict=True)
        return [
            [Cause(self.bases[table], parts[table][item])] if lift >= LEAST_CAUSE else []
            for item, (table, lift) in enumerate(strongest)
        ]


def lifts(tables: list[ItemToItem], queries: Queries, cells: Rows) -> ndarray:
    """Tables x cells."""
    counted = _counted(queries)
    sums = np.array([table.score(counted).at(cells) for table in tables], np.float32)
    return np.log(1 + sums).reshape(len(tables), len(cells.columns))


def _counted(queries: Queries) -> Queries:
    return in_view(queries, RECENT) if queries.data.has_times else queries
