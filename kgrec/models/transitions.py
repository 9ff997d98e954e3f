"""`next-item` and `previous-item`: how often one item follows another, or leads to it, the nearer the more."""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
from numpy import ndarray

from kgrec.arrays.parallel import by_blocks
from kgrec.arrays.rows import Rows
from kgrec.models.base import Basis, Training
from kgrec.models.item_to_item import NEIGHBOURS, ItemToItem, damped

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
        counts, ranks = liked.column_counts(), liked.ranks
        reach = np.minimum(liked.spread(liked.lengths) - 1 - ranks if cls.forward else ranks, WINDOW).astype(np.int8)
        places = Rows.one_each(liked.columns, liked.width).transposed()  # items x likings
        decay, from_weights, to_weights = DECAY ** np.arange(WINDOW), damped(counts, 0.5), damped(counts, 0.15)

        def followers(items: ndarray) -> Rows:
            own = places.take(items)
            likings, lengths = own.columns, reach[own.columns]
            # A row for each liking, with the items that come after it in that history (or before).
            steps = Rows.of(lengths, np.empty(lengths.sum(), np.int32), (), 0).ranks
            others = liked.columns[likings.repeat(lengths) + (steps + 1) * (1 if cls.forward else -1)]
            windows = Rows.of(lengths, others, decay[steps] * to_weights[others], liked.width)
            gathering = Rows.of(own.lengths, np.arange(len(likings)), own.spread(from_weights[items]), len(likings))
            return gathering.times(windows, NEIGHBOURS, Rows.one_each(items, liked.width))

        return cls(by_blocks(liked.width, followers))


@dataclass
class PreviousItem(NextItem):
    forward = False
