"""`next-item` and `previous-item`: how often one item follows another, or leads to it, the nearer the more."""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from kgrec.arrays.rows import Rows
from kgrec.models.base import Basis, Training
from kgrec.models.item_to_item import ItemToItem, damped, nearest

WINDOW = 30
DECAY = 0.88  # for each step between the two


@dataclass
class NextItem(ItemToItem):
    basis = Basis.SEQUENCE
    forward: ClassVar[bool] = True

    @classmethod
    def fit(cls, training: Training) -> Self:
        data = training.data
        liked = data.liked
        if not data.has_times:
            return cls(Rows.empty(0))
        counts, after = liked.column_counts(), liked.spread(liked.lengths) - 1 - liked.ranks
        reach = np.minimum(after if cls.forward else liked.ranks, WINDOW)
        # A row for each liking, with the items that come after it in that history (or before).
        steps = Rows.of(reach, np.zeros(reach.sum()), (), 0).ranks
        others = liked.columns[np.arange(len(reach)).repeat(reach) + (steps + 1) * (1 if cls.forward else -1)]
        windows = Rows.of(reach, others, DECAY**steps * damped(counts, 0.15)[others], liked.width)
        places = Rows.from_cells(
            liked.columns, np.arange(len(reach)), damped(counts, 0.5)[liked.columns], liked.width, len(reach)
        )
        return cls(nearest(places, windows))


@dataclass
class PreviousItem(NextItem):
    forward = False
