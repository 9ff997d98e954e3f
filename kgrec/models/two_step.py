"""Models that first widen a history to the items used with it, which helps most when it is short."""

from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np

from kgrec.data.queries import Queries
from kgrec.models.base import Basis, Model, Training
from kgrec.models.scores import Scores

WIDTH = 20


@dataclass
class TwoStep(Model):
    """`two-step`: `item-graph` twice."""

    first: Model
    second: Model
    basis, cost = Basis.USAGE, 30
    then: ClassVar[str] = "item-graph"

    @classmethod
    def fit(cls, training: Training) -> Self:
        return cls(training.model("item-graph"), training.model(cls.then))

    def score(self, queries: Queries) -> Scores:
        histories = queries.histories
        unfiltered = replace(queries, barred=queries.liked, allowed=None)
        widened = self.first.score(unfiltered).top(WIDTH).shares()
        widened = widened.with_values(widened.values * widened.spread(queries.liked.reduce(np.add)))
        return self.second.score(replace(queries, histories=replace(histories, liked=widened)))


@dataclass
class UsageBert(TwoStep):
    """`usage-bert`: `item-graph`, then `bert`. It carries usage over to items that nobody has used."""

    then, cost, uses_embeddings = "bert", 60, True
