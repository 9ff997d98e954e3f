"""The model on the device: the server's ranking at the download, lifted towards what has been liked since."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy import ndarray

from kgrec.arrays.lazy import lazy
from kgrec.arrays.rows import Rows
from kgrec.data.queries import Queries
from kgrec.models.base import Basis, Cause, Model
from kgrec.models.fused.ranker import as_scores
from kgrec.models.fused.signals import RECENT, in_view
from kgrec.models.item_to_item import ItemToItem
from kgrec.models.scores import Scores, listed

LEAST_CAUSE = 0.2  # of a logit: a smaller lift is given as no reason


class Tables:
    """Item-to-candidate tables, side by side so that one product reads them all."""

    def __init__(self, tables: Sequence[Rows], height: int, candidates: int) -> None:
        self._shape, width = (len(tables), candidates), len(tables) * candidates
        cells = Rows.stacked([*tables, Rows.empty(0)])
        table, item = np.divmod(cells.rows, max(height, 1))
        self._model = ItemToItem(Rows.from_cells(item, table * candidates + cells.columns, cells.values, height, width))
        self._offsets = np.arange(len(tables))[:, None] * candidates
        self._everything = Rows.repeated(1, np.arange(width), width)

    def lifts(self, queries: Queries) -> ndarray:
        """Queries x tables x candidates."""
        cells = self._everything if len(queries) == 1 else Rows.repeated(len(queries), self._everything.columns, 0)
        return np.log(1 + self._model.score(_counted(queries)).at(cells)).reshape(len(queries), *self._shape)

    def brought(self, query: Queries, items: ndarray) -> ndarray:
        """The latest likings x tables x items."""
        parts = _counted(query).parts
        cells = Rows.repeated(len(parts), (self._offsets + items).ravel(), 0)
        return self._model.score(parts).at(cells).reshape(len(parts), len(self._offsets), len(items))


@dataclass
class Reranker(Model):
    """Its queries hold only the likings that are newer than the prior."""

    prior: ndarray  # by candidate
    tables: Tables
    bases: list[Basis]
    weights: ndarray

    def score(self, queries: Queries) -> Scores:
        logits = self.prior + self.weights @ self.tables.lifts(queries)
        cells = Rows.repeated(len(queries), self._candidates, len(queries.data.catalogue))
        return listed(queries, as_scores(cells, logits.ravel()))

    def causes(self, query: Queries, scores: Scores, row: int, items: ndarray) -> list[list[Cause]]:
        """The table and the liking that lifted each item most. An item that stands on its prior has none."""
        brought = self.tables.brought(query, items)
        if not brought.size:
            return [[] for _ in items]
        effects = self.weights[:, None] * np.log1p(brought.sum(axis=0))
        parts = (brought.argmax(axis=0) + len(query.liked.columns) - len(brought)).tolist()
        strongest = zip(effects.argmax(axis=0).tolist(), effects.sum(axis=0).tolist(), strict=True)
        return [
            [Cause(self.bases[table], parts[table][item])] if lift >= LEAST_CAUSE else []
            for item, (table, lift) in enumerate(strongest)
        ]

    @lazy
    def _candidates(self) -> ndarray:
        return np.arange(len(self.prior), dtype=np.int32)


def _counted(queries: Queries) -> Queries:
    return in_view(queries, RECENT) if queries.data.has_times else queries
