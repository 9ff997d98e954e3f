"""Models that first widen a history to the items used with it, which helps most when it is short."""

from dataclasses import dataclass, replace
from typing import ClassVar, Self, cast

import numpy as np
from numpy import ndarray

from kgrec.arrays.rows import Rows
from kgrec.data.queries import Queries
from kgrec.models.base import Basis, Model, Training
from kgrec.models.item_to_item import ItemToItem
from kgrec.models.scores import Scores, for_each

WIDTH = 30


@dataclass
class TwoStep(Model):
    """`two-step`: `item-graph` twice."""

    first: ItemToItem
    second: Model
    basis, cost = Basis.USAGE, 70
    then: ClassVar[str] = "item-graph"

    @classmethod
    def fit(cls, training: Training) -> Self:
        return cls(cast(ItemToItem, training.model("item-graph")), training.model(cls.then))

    def score(self, queries: Queries) -> Scores:
        return self.second.score(queries.liking(self._widened(queries.liked)))

    def brought(self, query: Queries, cells: Rows) -> ndarray:
        """What each item in between brought goes back to the likings that led to it."""
        between, items = self._widened(query.liked), cells.columns[cells.span(0)]
        if not len(between.columns):
            return np.zeros((len(cells), len(items)), np.float32)
        led = query.parts.liked.times_at(self.first.neighbours, for_each(len(cells), between.columns, 0))
        widened = replace(query.liking(between.with_values(np.ones(len(between.columns)))), keywords=[[]])
        return led.reshape(len(cells), -1) @ self.second.brought(widened, for_each(len(between.columns), items, 0))

    def _widened(self, liked: Rows) -> Rows:
        widened = liked.times(self.first.neighbours, WIDTH, liked)
        scale = liked.reduce(np.add) / (widened.reduce(np.add) + 1e-20)
        return widened.with_values(widened.values * widened.spread(scale))


@dataclass
class UsageBert(TwoStep):
    """`usage-bert`: `item-graph`, then `bert-nearest`. It carries usage over to items that nobody has used."""

    then, cost, uses_embeddings = "bert-nearest", 140, True
