"""Reactions: users x items, oldest first, each with a reward from -1 to 1. A dislike's is negative."""

import numpy as np
from numpy import ndarray

from kgrec.arrays.rows import Rows
from kgrec.data.dataset import Dataset
from kgrec.data.histories import DISLIKED, LIKED, RATED
from kgrec.data.queries import Queries

IGNORED = np.nan  # in place of a reward: the item was shown, and neither liked nor disliked
NOTHING = -1  # in place of an item, in an array whose rows are padded
GRADED_FROM = 0.05  # the share of dislikes at which a log tells good items from bad, and not just used from unused


def logged(data: Dataset, rng: np.random.Generator) -> Rows:
    """People's last word on each item. Reactions that no time tells apart are shuffled."""
    events = data.events[data.members.lengths[data.events.users] == 0]
    pairs = events.users.astype(np.int64) * len(data.catalogue) + events.items
    events = events[len(pairs) - 1 - np.unique(pairs[::-1], return_index=True)[1]]
    events = events[np.lexsort((rng.random(len(events)), events.times, events.users))]
    shape = len(data.users), len(data.catalogue)
    cells = Rows.from_cells(events.users, events.items, data.feedback.weights[events.actions], *shape)
    ratings = data.ratings
    marks = Rows.from_cells(ratings.users, ratings.items, 2 + 2 * data.feedback.scaled(ratings.ratings), *shape).at(
        cells
    )
    rewards = np.where(marks > 0, marks - 3, np.maximum(data.histories.liked.at(cells), cells.values))
    return cells.with_values(np.where((data.histories.seen.at(cells) == LIKED) | (rewards < 0), rewards, -1))


def known(queries: Queries) -> Rows:
    """The reactions that queries carry. Those say neither when nor how much an item was disliked."""
    liked, seen, actions = queries.liked, queries.histories.seen, queries.histories.actions
    rated = actions == queries.data.feedback.actions.index(RATED) if len(actions) else False
    disliked = seen.where(seen.values == DISLIKED)
    dislikes = disliked.with_values(np.full(len(disliked.columns), -1))
    return followed_by(dislikes, liked.with_values(np.where(rated, 2 * liked.values - 1, liked.values)))


def are_graded(reactions: Rows) -> bool:
    return bool(np.count_nonzero(reactions.values < 0) > GRADED_FROM * len(reactions.values))


def followed_by(earlier: Rows, later: Rows) -> Rows:
    cells = ((part.rows, part.columns, part.values) for part in (earlier, later))
    rows, columns, values = map(np.concatenate, zip(*cells, strict=True))
    return Rows.from_cells(rows, columns, values, len(earlier), max(earlier.width, later.width))


def latest(rows: Rows, most: int) -> Rows:
    return rows.where(rows.spread(rows.lengths) - rows.ranks <= most)


def padded(rows: Rows, width: int) -> tuple[ndarray, ndarray]:
    """The first items of each row and their values, as two arrays of this width."""
    rows = rows.where(rows.ranks < width)
    items, values = np.full((len(rows), width), NOTHING, np.int32), np.full((len(rows), width), IGNORED, np.float32)
    items[rows.rows, rows.ranks], values[rows.rows, rows.ranks] = rows.columns, rows.values
    return items, values


def unpadded(items: ndarray, values: ndarray, width: int) -> Rows:
    """The reverse, without the items that were ignored."""
    kept = (items != NOTHING) & ~np.isnan(values)
    return Rows.of(kept.sum(axis=1), items[kept], values[kept], width)
