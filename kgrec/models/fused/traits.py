"""Facts about items and askers that help the ranker to weigh its signals.

None relates an asker's times to an item's: in validation that would give away when the hidden event happened.
"""

import math

import numpy as np
from numpy import ndarray

from kgrec.arrays.kernels import kernel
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


def traits_at(cells: Rows, queries: Queries, items: ndarray) -> ndarray:
    """For each cell: the item's traits, the asker's, with times the stages on from the last item, and the crowding."""
    data, liked, own = queries.data, queries.liked, items.shape[1]
    askers = np.zeros((len(liked), (own + 1) * (1 + data.has_times)), np.float32)
    _describe_askers(liked.starts, liked.columns, queries.histories.times, items, askers)
    embeddings, timed = data.catalogue.embeddings, data.has_times
    width = own + askers.shape[1] + timed + bool(embeddings.vectors.size)
    traits = np.empty((len(cells.columns), width), np.float32)
    _describe_cells(cells.starts, cells.columns, items, askers, timed, embeddings.crowding, traits)
    return traits


@kernel
def _describe_askers(starts: ndarray, liked: ndarray, times: ndarray, items: ndarray, askers: ndarray) -> None:
    """The history's length and its items' mean traits; if there is room, its last item's, and its last day's size."""
    new_item, own = items.shape[0] - 1, items.shape[1]
    for row in range(len(starts) - 1):
        first, end = starts[row], starts[row + 1]
        askers[row, 0] = math.log1p(end - first)
        for i in range(first, end):
            for j in range(own):
                askers[row, 1 + j] += items[min(liked[i], new_item), j] / (end - first)
        if askers.shape[1] > 1 + own and end > first:
            for j in range(own):
                askers[row, 1 + own + j] = items[min(liked[end - 1], new_item), j]
            in_last_day = 0
            for i in range(first, min(end, len(times))):
                in_last_day += times[i] >= times[end - 1] - DAY
            askers[row, 1 + 2 * own] = math.log1p(in_last_day)


@kernel
def _describe_cells(
    starts: ndarray, columns: ndarray, items: ndarray, askers: ndarray, timed: bool, crowding: ndarray, traits: ndarray
) -> None:
    new_item, own, of_askers = items.shape[0] - 1, items.shape[1], askers.shape[1]
    for row in range(len(starts) - 1):
        for cell in range(starts[row], starts[row + 1]):
            item = min(columns[cell], new_item)
            for j in range(own):
                traits[cell, j] = items[item, j]
            for j in range(of_askers):
                traits[cell, own + j] = askers[row, j]
            if timed:
                traits[cell, own + of_askers] = math.tanh(2 * (traits[cell, own - 1] - askers[row, of_askers - 2]))
            if traits.shape[1] > own + of_askers + timed:
                traits[cell, traits.shape[1] - 1] = crowding[min(columns[cell], len(crowding) - 1)]
