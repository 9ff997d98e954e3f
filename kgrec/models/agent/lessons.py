"""Moments of the log: what was known of a user then, and how they went on to react."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy import ndarray

from kgrec.arrays.rows import Rows
from kgrec.data.histories import MAX_HISTORY
from kgrec.models.agent.reactions import IGNORED, NOTHING, padded
from kgrec.models.agent.states import States
from kgrec.models.agent.tastes import Tastes

AHEAD = 32  # reactions
MOST_LESSONS = 24_000
MOST_SCORED = 4e8  # lessons x items, which bounds the time to find their pools

Recall = Callable[[Rows], ndarray]  # from reactions to pools


@dataclass
class Lessons:
    users: ndarray
    known: Rows
    states: States
    items: ndarray  # lessons x items that came up afterwards
    rewards: ndarray
    recall: Recall

    @classmethod
    def at(cls, cells: ndarray, reactions: Rows, tastes: Tastes, recall: Recall, rng: np.random.Generator) -> Lessons:
        """One for the moment before each of these reactions."""
        users = reactions.rows[cells]
        known = _spans(reactions, np.maximum(reactions.starts[users], cells - MAX_HISTORY), cells)
        ahead = _spans(reactions, cells, np.minimum(reactions.starts[users + 1], cells + AHEAD))
        if tastes.graded:
            items, rewards = padded(ahead, AHEAD)
        else:  # the log tells only what was taken, so the rest of what would have been offered counts as ignored
            pools = recall(known)
            items = np.take_along_axis(pools, np.argsort(rng.random(pools.shape) + (pools == NOTHING)), axis=1)
            offered = Rows.of(np.full(len(items), items.shape[1]), items.clip(0).ravel(), (), reactions.width)
            marks = ahead.with_values(ahead.values + 2).at(offered).reshape(items.shape)
            rewards = np.where(marks > 0, marks - 2, np.float32(IGNORED))
        return cls(users, known, States.of(tastes, known), items, rewards, recall)

    def __len__(self) -> int:
        return len(self.items)

    def take(self, rows: ndarray) -> Lessons:
        known, states = self.known.take(rows), self.states.take(rows)
        return Lessons(self.users[rows], known, states, self.items[rows], self.rewards[rows], self.recall)

    def beginnings(self, count: int, rng: np.random.Generator) -> tuple[Rows, ndarray]:
        """The reactions and the pools that some visits start from."""
        known = self.known.take(rng.integers(len(self), size=count))
        return known, self.recall(known)


def moments(reactions: Rows, among: ndarray | bool, rng: np.random.Generator) -> ndarray:
    """A sample of the reactions that follow a liking, in which the most active users do not swamp the others."""
    likings: ndarray = np.cumsum(reactions.values >= 0) - (reactions.values >= 0)
    cells = np.flatnonzero(among & (likings > likings[reactions.spread(reactions.starts[:-1])]))
    turns = rng.exponential(np.sqrt(reactions.spread(reactions.lengths)[cells]))
    return cells[np.argsort(turns)[: min(MOST_LESSONS, int(MOST_SCORED / max(reactions.width, 1)))]]


def _spans(reactions: Rows, firsts: ndarray, ends: ndarray) -> Rows:
    starts = np.append(0, np.cumsum(ends - firsts))
    return reactions.of_cells(starts, np.arange(starts[-1]) + (firsts - starts[:-1]).repeat(ends - firsts))
