"""Models that first widen a history to the items used with it, which helps most when it is short."""

from dataclasses import dataclass
from typing import ClassVar, Self, cast

import numpy as np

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
    basis, cost = Basis.USAGE, 30
    then: ClassVar[str] = "item-graph"

    @classmethod
    def fit(cls, training: Training) -> Self:
        return cls(cast(ItemToItem, training.model("item-graph")), training.model(cls.then))

    def score(self, queries: Queries) -> Scores:
        liked = queries.liked
        widened = liked.times(self.first.neighbours, WIDTH, liked)
        scale = liked.reduce(np.add) / (widened.reduce(np.add) + 1e-20)
        return self.second.score(queries.liking(widened.with_values(widened.values * widened.spread(scale))))


@dataclass
class UsageBert(TwoStep):
    """`usage-bert`: `item-graph`, then `bert-nearest`. It carries usage over to items that nobody has used."""

    then, cost, uses_embeddings = "bert-nearest", 90, True
