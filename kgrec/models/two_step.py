"""Models that first widen a history to the items used with it, which helps most when it is short."""

from dataclasses import dataclass
from typing import ClassVar, Self, cast

import numpy as np
from numpy import ndarray

from kgrec.arrays.rows import Rows
from kgrec.data.queries import Queries
from kgrec.models.base import Basis, Model, Training
from kgrec.models.item_to_item import ItemToItem
from kgrec.models.scores import Scores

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
        widened = self._widened(queries.liked)
        widened.rescale(queries.liked)
        return self.second.score(queries.liking(widened))

    def brought(self, query: Queries, items: ndarray) -> ndarray:
        """What each item in between brought goes back to the likings that led to it."""
        between = self._widened(query.liked).columns
        led = self.first.brought(query, between)
        if not len(between):
            return np.zeros((len(led), len(items)), np.float32)
        return led @ self.second.brought(query.liking(Rows.repeated(1, between, 0)), items)[: len(between)]

    def _widened(self, liked: Rows) -> Rows:
        return liked.times(self.first.neighbours, WIDTH, liked)


@dataclass
class UsageBert(TwoStep):
    """`usage-bert`: `item-graph`, then `bert-nearest`. It carries usage over to items that nobody has used."""

    then, cost, uses_embeddings = "bert-nearest", 200, True
