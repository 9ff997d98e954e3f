"""Validation splits that mirror use: what a user does next, what they do after today, and items nobody has had."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy import ndarray

from kgrec.arrays.rows import Rows
from kgrec.data.dataset import Dataset
from kgrec.data.histories import Histories
from kgrec.data.queries import Groups, Queries

HIDDEN_SHARE = 0.2  # of a history without times
FUTURE_SHARE = 0.06  # of a log with times: all that comes after one moment
CUT_SHORT = 0.5  # of the users who stopped before that moment: their last likings are hidden instead
HORIZON = 5  # likings ahead that a query has to foresee
MAX_HIDDEN = 30  # at the end of a history


@dataclass
class Cases:
    """Queries, and the hidden likings that they should find."""

    queries: Queries
    targets: Rows

    def __len__(self) -> int:
        return len(self.targets)

    def take(self, rows: ndarray) -> Cases:
        return Cases(self.queries.take(rows), self.targets.take(rows))


@dataclass
class Fold:
    data: Dataset  # without the hidden likings
    usual: Cases
    new_items: Cases  # these may only be answered with the items that were held out whole


def folds(data: Dataset, count: int, max_cases: int, rng: np.random.Generator) -> Iterator[Fold]:
    """With times, each fold goes further back; without, each hides another random part."""
    unused = np.mean(data.histories.liked.column_counts() == 0)
    new_share = float(np.clip(unused, 0.04, 0.2))
    histories = data.histories
    for _ in range(count):
        liked = histories.liked
        cut = np.quantile(histories.times, 1 - FUTURE_SHARE, method="lower") if len(liked.columns) else 0
        hidden = _latest(histories, cut, rng) if data.has_times else _random(liked, rng)
        is_new = rng.random(len(data.catalogue)) < new_share
        of_new = is_new[liked.columns]
        reduced = replace(data, histories=histories.without(hidden | of_new))
        people = data.members.lengths == 0

        users, first = _moments(liked, hidden & liked.spread(people), data.has_times, max_cases, rng)
        whole, cells = histories.take(users), liked.cells_of(users)[1]
        ahead = whole.liked.ranks - whole.liked.spread(first)
        unknown = ahead >= 0 if data.has_times else hidden[cells]
        sought = unknown & ~of_new[cells] & ((ahead < HORIZON) | (not data.has_times))
        asked = whole.without(unknown | of_new[cells])
        usual = Queries(reduced, users, asked, [[]] * len(users), asked.seen, ~is_new)

        # The more of the catalogue is unused, the more it matters how new items are ranked.
        of_new_items = liked.where(of_new & liked.spread(people))
        users = _sample(
            np.flatnonzero(of_new_items.lengths),
            int(min(len(users), max_cases) * new_share * (1 + 10 * new_share)),
            rng,
        )
        new = replace(Queries.of(reduced, users, is_new), keywords=[[]] * len(users))
        yield Fold(reduced, _answerable(usual, whole.liked.where(sought)), _answerable(new, of_new_items.take(users)))
        if data.has_times:
            histories = histories.without(histories.times > cut)


def group_folds(data: Dataset, count: int, rng: np.random.Generator) -> Iterator[tuple[Groups, Rows]]:
    """Each hides one choice of a few groups, the latest if there are times, and gives those groups and choices.

    A fold has no histories but the groups' and those members', so that many folds of a large log fit in memory.
    """
    is_group = data.members.lengths > 0
    active = np.flatnonzero(is_group & (data.histories.liked.lengths > 0))
    for _ in range(count if len(active) else 0):
        groups = _sample(active, min(len(active) // 5 + 1, 500), rng)
        needed = is_group.copy()
        needed[data.members.take(groups).columns] = True
        histories = data.histories.take(np.where(needed, np.arange(len(needed)), -1))
        liked = histories.liked
        lengths, cells = liked.lengths[groups], liked.cells_of(groups)[1]
        chosen = liked.starts[groups] + (lengths - 1 if data.has_times else rng.integers(lengths))
        hidden = np.zeros(len(liked.columns), bool)
        hidden[chosen] = True
        hidden[cells] |= (rng.random(len(groups)) < 0.1).repeat(lengths)  # as a group given on the spot
        reduced = replace(data, histories=histories.without(hidden))
        yield Groups.stored(reduced, groups), Rows.one_each(liked.columns[chosen], liked.width)


def _random(liked: Rows, rng: np.random.Generator) -> ndarray:
    places = np.empty(len(liked.columns), int)
    places[np.argsort(liked.rows + rng.random(len(places)))] = liked.ranks
    return places < liked.spread(np.maximum(liked.lengths * HIDDEN_SHARE, 1).astype(int) * (liked.lengths > 1))


def _latest(histories: Histories, cut: float, rng: np.random.Generator) -> ndarray:
    """All that comes after the cut; and for some who stopped before it, the end of their history."""
    liked, lengths = histories.liked, histories.liked.lengths
    future = liked.reduce(np.add, (histories.times > cut).astype(int))
    ends = np.minimum(rng.integers(1, np.clip(lengths // 5, 2, MAX_HIDDEN) + 1), lengths - 1)
    counts = np.where(future > 0, future, ends * (rng.random(len(lengths)) < CUT_SHORT))
    return liked.ranks >= liked.spread(lengths - counts)


def _moments(liked: Rows, hidden: ndarray, timed: bool, most: int, rng: np.random.Generator) -> tuple[ndarray, ndarray]:
    """Who asks, and with how many likings known: at the first hidden one, and with times again every few."""
    counts = liked.reduce(np.add, hidden.astype(int))
    asks = -(-np.minimum(counts, MAX_HIDDEN) // HORIZON) if timed else np.minimum(counts, 1)
    moments = Rows.of(asks, np.zeros(asks.sum()), (), 0)
    picks = _sample(np.arange(asks.sum()), most, rng)
    return moments.rows[picks], (moments.spread(liked.lengths - counts) + moments.ranks * HORIZON)[picks]


def _sample(values: ndarray, most: int, rng: np.random.Generator) -> ndarray:
    return np.sort(rng.permutation(values)[:most])


def _answerable(queries: Queries, targets: Rows) -> Cases:
    return Cases(queries, targets).take(np.flatnonzero(queries.informed & (targets.lengths > 0)))
