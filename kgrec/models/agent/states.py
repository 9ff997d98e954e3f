"""What the agent sees of a user, and the items that it may offer them."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy import ndarray

from kgrec.arrays.rows import Rows
from kgrec.data.dataset import Dataset
from kgrec.data.histories import Histories
from kgrec.data.queries import Queries
from kgrec.models.agent.reactions import NOTHING, latest, padded
from kgrec.models.agent.tastes import Tastes
from kgrec.models.base import Model

MEMORY = 10  # likings
POOL = 100  # items that the agent chooses among
TALLIES = 4


class States(NamedTuple):
    likings: ndarray  # users x MEMORY items, the latest first
    evidence: ndarray  # of their tastes
    tallies: ndarray  # how many likings and dislikes they have, and the mean and spread of the likings' rewards

    @classmethod
    def of(cls, tastes: Tastes, reactions: Rows) -> States:
        liked = reactions.where(reactions.values >= 0)
        last, likings = latest(liked, MEMORY), np.full((len(liked), MEMORY), NOTHING, np.int32)
        likings[last.rows, last.spread(last.lengths) - 1 - last.ranks] = last.columns
        mean, square = (liked.reduce(np.add, liked.values**power) / np.maximum(liked.lengths, 1) for power in (1, 2))
        counts = np.log1p([liked.lengths, reactions.lengths - liked.lengths]) / 2 - 1
        tallies = np.stack([*counts, 4 * mean - 2, 4 * np.sqrt((square - mean**2).clip(0))], axis=1)
        return cls(likings, tastes.evidence(reactions), tallies.astype(np.float32))

    def take(self, rows: ndarray) -> States:
        return States(*(part[rows] for part in self))

    def inputs(self, vectors: ndarray) -> tuple[ndarray, ndarray, ndarray]:
        """As a network takes them."""
        return vectors_of(self.likings, vectors), self.evidence, self.tallies


def vectors_of(items: ndarray, vectors: ndarray) -> ndarray:
    return vectors[items] * (items != NOTHING)[..., None]


def pools_for(queries: Queries, recall: Model, items: int) -> ndarray:
    """The items that each user is likeliest to take, or all that are allowed if those are few. Of the first `items`."""
    allowed = np.arange(items) if queries.allowed is None else np.flatnonzero(queries.allowed[:items])
    if len(allowed) <= POOL:
        return padded(Rows.repeated(len(queries), allowed, items).top(POOL, queries.barred), POOL)[0]
    return padded(recall.score(queries).top(POOL), POOL)[0]


def pools_after(reactions: Rows, recall: Model, data: Dataset) -> ndarray:
    """The same, for users of whom nothing but these reactions is known."""
    seen = reactions.with_values(np.ones(len(reactions.columns)))
    liked = replace(reactions, values=(reactions.values + 1) / 2).where(reactions.values >= 0)
    histories = Histories(liked, np.empty(0), np.empty(0), seen)
    queries = Queries(data, np.full(len(seen), -1), histories, [[]] * len(seen), seen)
    return pools_for(queries, recall, reactions.width)
