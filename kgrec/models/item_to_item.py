"""What the item-to-item models share: each item keeps its best neighbours, and a history adds theirs up."""

from dataclasses import dataclass

import numpy as np
from numpy import ndarray

from kgrec.arrays.parallel import by_blocks
from kgrec.arrays.rows import Rows
from kgrec.data.queries import Queries
from kgrec.models.base import Model
from kgrec.models.scores import Product, Scores

NEIGHBOURS = 150


@dataclass
class ItemToItem(Model):
    neighbours: Rows

    def score(self, queries: Queries) -> Scores:
        return Product(queries, queries.liked, self.neighbours)


def nearest(left: Rows, right: Rows, n: int = NEIGHBOURS) -> Rows:
    """Each row's n greatest cells of `left @ right`, without the diagonal."""
    return by_blocks(len(left), lambda rows: left.take(rows).times(right, n, Rows.one_each(rows, right.width)))


def damped(counts: ndarray, power: float) -> ndarray:
    return np.maximum(counts, 1).astype(np.float32) ** -power


def balanced(liked: Rows, user_damping: float = 0.5) -> Rows:
    """The likings of busy users, and of popular items, count for less."""
    weights = liked.spread(damped(liked.lengths, user_damping)) * damped(liked.column_counts(), 0.25)[liked.columns]
    return liked.with_values(liked.values * weights)
