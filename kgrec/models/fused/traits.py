"""Facts about items and askers that help the ranker to weigh its signals.

None relates an asker's times to an item's: in validation that would give away when the hidden event happened.
"""

import numpy as np
from numpy import ndarray

from kgrec.arrays.rows import Rows
from kgrec.data.dataset import Dataset
from kgrec.data.queries import Queries

DAY = 86_400


def item_traits(data: Dataset) -> ndarray:
    """A row for each item, and a last one for an item that arrives after training."""
    liked, seen, height = data.histories.liked, data.histories.seen, len(data.catalogue) + 1

    def total(weights: ndarray | None = None) -> ndarray:
        return np.bincount(liked.columns, weights, height)

    usual_strength = liked.values.sum() / max(len(seen.values), 1)
    traits = [
        np.log1p(total()),
        (total(liked.values) + 3 * usual_strength) / (np.bincount(seen.columns, None, height) + 3),
    ]
    if data.has_times:
        place_in_history = (liked.ranks + 0.5) / liked.spread(liked.lengths)
        traits += [
            np.log1p(total(0.5 ** (data.ages / 0.06))),
            total(data.ages) / (total() + 1),
            (total(place_in_history) + 1) / (total() + 2),
        ]
    return np.stack(traits, axis=1).astype(np.float32)


def asker_traits(queries: Queries, items: ndarray, timed: bool) -> ndarray:
    """The history's length and its items' mean traits; with times, also its last item's, and its last day's size."""
    liked = queries.liked
    theirs, lengths = items.take(liked.columns, axis=0, mode="clip"), liked.lengths[:, None]
    traits = [np.log1p(lengths), liked.reduce(np.add, theirs) / np.maximum(lengths, 1)]
    if timed:
        times = queries.histories.times
        in_last_day = times >= liked.spread(liked.reduce(np.maximum, times)) - DAY
        last = np.concatenate([theirs, items[-1:]])[liked.starts[1:] - 1, :1] * (lengths > 0)
        traits += [last, np.log1p(liked.reduce(np.add, in_last_day * 1.0))[:, None]]
    return np.concatenate(traits, axis=1)


def traits_at(cells: Rows, items: ndarray, askers: ndarray) -> ndarray:
    return np.concatenate([items.take(cells.columns, axis=0, mode="clip"), cells.spread(askers)], 1, dtype=np.float32)
