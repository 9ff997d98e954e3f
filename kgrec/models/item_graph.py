"""`item-graph`: RP3beta, a walk from item to user to item that discounts popular ends (Paudel et al., 2016)."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy import ndarray

from kgrec.arrays.rows import Rows
from kgrec.models.base import Basis, Training
from kgrec.models.item_to_item import ItemToItem, damped, nearest

ALPHA = 0.6
HALF_LIFE = 0.02  # as a share of the log


@dataclass
class ItemGraph(ItemToItem):
    basis = Basis.USAGE
    choices = ({"beta": 0.3}, {"beta": 0.0}, {"beta": 0.6})

    @classmethod
    def fit(cls, training: Training, beta: float = 0.3) -> Self:
        liked = training.data.liked
        return cls(walks(liked, damped(liked.column_counts(), beta)[liked.columns]))


@dataclass
class ItemGraphLately(ItemToItem):
    """`item-graph-lately`: the same walk, to what those users have liked lately."""

    basis = Basis.USAGE

    @classmethod
    def fit(cls, training: Training) -> Self:
        data = training.data
        if not data.has_times:
            return cls(Rows.empty(0))
        damping = damped(data.liked.column_counts(), 0.3)[data.liked.columns]
        return cls(walks(data.liked, np.maximum(0.5 ** (data.ages[data.personal] / HALF_LIFE), 1e-6) * damping))


def walks(liked: Rows, end_weights: ndarray) -> Rows:
    readers = liked.transposed()
    to_users = readers.with_values(readers.values * readers.spread(damped(readers.lengths, ALPHA)))
    return nearest(to_users, liked.with_values(liked.values * liked.spread(damped(liked.lengths, ALPHA)) * end_weights))
