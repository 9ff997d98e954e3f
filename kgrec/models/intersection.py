"""`intersection`, the paper's final list: what L1, L2 and L3 share, then what two share, then the rest."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy import ndarray

from kgrec.arrays.rows import Rows
from kgrec.data.queries import Queries
from kgrec.models.base import Cause, Model, Training
from kgrec.models.scores import Product, Scores

LISTS = ("annotation", "interest-graph", "consensus")
SAY = (0.1, 0.5, 1.0)  # in the order among equals, by how fine a guide each list is
DEPTH = 200


@dataclass
class Shares(Product):
    lists: list[tuple[Scores, Rows]]


@dataclass
class Intersection(Model):
    sources: list[Model]

    @classmethod
    def fit(cls, training: Training) -> Self:
        return cls([training.model(name) for name in LISTS])

    def score(self, queries: Queries) -> Scores:
        lists = [(scores, scores.top(DEPTH)) for scores in (source.score(queries) for source in self.sources)]
        return Shares(queries, Rows.identity(len(queries)), intersect([top for _, top in lists]), lists)

    def causes(self, query: Queries, scores: Scores, row: int, items: ndarray) -> list[list[Cause]]:
        assert isinstance(scores, Shares)
        causes: list[list[Cause]] = [[] for _ in items]
        for source, (source_scores, top) in zip(self.sources, scores.lists, strict=True):
            listed = np.flatnonzero(np.isin(items, top.columns[top.span(row)]))
            for at, found in zip(listed, source.causes(query, source_scores, row, items[listed]), strict=True):
                causes[at] += found
        return causes


def intersect(lists: list[Rows]) -> Rows:
    """Scores in (0, 1]: first by the number of lists that hold an item, then by how high it stands in them."""
    count = len(lists)
    heights = [say / (1 + top.ranks / 10) / count for say, top in zip(SAY, lists, strict=True)]
    return Rows.summed([top.with_values((1 + high) / (count + 1)) for top, high in zip(lists, heights, strict=True)])
