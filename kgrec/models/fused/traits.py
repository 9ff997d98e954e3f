"""Facts about items and askers that help the ranker to weigh its signals.

None relates an asker's times to an item's: in validation that would give away when the hidden event happened.
"""

import numpy as np
from numpy import ndarray

from kgrec.arrays.rows import Rows
from kgrec.data.dataset import Dataset
from kgrec.data.queries import Queries

DAY = 86_400
SITTING = 3600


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
            *(np.log(0.1 + total(0.5 ** (data.ages / half_life))) for half_life in (0.015, 0.06)),
            total(data.ages) / (total() + 1),
            (total(place_in_history) + 1) / (total() + 2),
            _stages(data, height),
        ]
    return np.stack(traits, axis=1).astype(np.float32)


def _stages(data: Dataset, height: int) -> ndarray:
    """A number for each item that tends to rise through a sitting, as it would along the parts of a series.

    It is the least-squares fit to "the later of two is one stage on", found by relaxation.
    """
    liked, times = data.histories.liked, data.histories.times
    earlier, later = [], []
    for step in (1, 2, 3):
        at = np.flatnonzero(liked.ranks >= step)
        at = at[(times[at] > times[at - step]) & (times[at] < times[at - step] + SITTING)]
        earlier.append(liked.columns[at - step])
        later.append(liked.columns[at])
    ends, others = np.concatenate(later + earlier), np.concatenate(earlier + later)
    offsets = np.repeat([1.0, -1.0], len(ends) // 2)
    stages, counts = np.zeros(height), np.bincount(ends, minlength=height) + 0.5
    for _ in range(30):
        stages = (stages + np.bincount(ends, stages[others] + offsets, height) / counts) / 2
    return stages


def asker_traits(queries: Queries, items: ndarray) -> ndarray:
    """The history's length and its items' mean traits; with times, also its last item's, and its last day's size."""
    liked = queries.liked
    theirs, lengths = items.take(liked.columns, axis=0, mode="clip"), liked.lengths[:, None]
    traits = [np.log1p(lengths), liked.reduce(np.add, theirs) / np.maximum(lengths, 1)]
    if queries.data.has_times:
        times = queries.histories.times
        in_last_day = times >= liked.spread(liked.reduce(np.maximum, times)) - DAY
        last = np.concatenate([theirs, items[-1:]])[liked.starts[1:] - 1] * (lengths > 0)
        traits += [last, np.log1p(liked.reduce(np.add, in_last_day * 1.0))[:, None]]
    return np.concatenate(traits, axis=1)


def traits_at(cells: Rows, data: Dataset, items: ndarray, askers: ndarray) -> ndarray:
    theirs, of_askers = items.take(cells.columns, axis=0, mode="clip"), cells.spread(askers)
    traits = [theirs, of_askers]
    if data.has_times:
        traits.append(np.tanh(2 * (theirs[:, -1:] - of_askers[:, -2:-1])))  # the stages on from the last item
    if data.catalogue.embeddings.vectors.size:
        traits.append(data.catalogue.embeddings.crowding.take(cells.columns, mode="clip")[:, None])
    return np.concatenate(traits, axis=1, dtype=np.float32)
