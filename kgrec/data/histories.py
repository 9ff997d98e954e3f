"""From events to what each user likes, and has had."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np
from numpy import ndarray

from kgrec.arrays.rows import Rows
from kgrec.errors import WorkspaceError

MAX_HISTORY = 500  # a user's latest likings that count; a robot's 100,000 would swamp everyone else's
LIKED, DISLIKED = 1, 2
RATED = "rating"  # stands in for the action of a liking that came from a rating


@dataclass
class Log:
    """Events as arrays."""

    users: ndarray
    items: ndarray
    actions: ndarray  # numbers in `Feedback.actions`
    ratings: ndarray  # NaN where there is none
    times: ndarray  # seconds as float64, which keeps microseconds apart; -inf where there is none

    @classmethod
    def of(cls, users: ndarray, items: ndarray, actions: ndarray, ratings: Any, timestamps: Any) -> Log:
        """From ratings and microsecond timestamps that may be None."""
        times = np.nan_to_num(np.array(timestamps, float) / 1e6, nan=-np.inf)
        return cls(users, items, actions, np.array(ratings, float), times)

    def __len__(self) -> int:
        return len(self.users)

    def __getitem__(self, rows: ndarray) -> Log:
        return Log(*(getattr(self, field.name)[rows] for field in fields(self)))


@dataclass
class Feedback:
    """What actions and ratings are worth."""

    actions: list[str]
    weights: ndarray
    rating_scale: Sequence[float] | None  # None: the range seen

    @classmethod
    def of(cls, weights: Mapping[str, float], rating_scale: Sequence[float] | None) -> Feedback:
        weights = {RATED: 1.0, **weights}
        return cls(list(weights), np.array(list(weights.values())), rating_scale)

    def numbers(self, actions: Iterable[str]) -> ndarray:
        numbers = {action: number for number, action in enumerate(self.actions)}
        try:
            return np.array([numbers[action] for action in actions], int)
        except KeyError as error:
            raise WorkspaceError(
                f"stored events have the action {error}: give it a weight under [actions] in kgrec.toml, "
                "and run `kgrec train`"
            ) from None

    def covering(self, ratings: ndarray) -> Feedback:
        """With a scale wide enough for these ratings."""
        seen = np.concatenate([ratings[~np.isnan(ratings)], self.rating_scale or []])
        return Feedback(self.actions, self.weights, (seen.min(), seen.max()) if len(seen) else None)

    def scaled(self, ratings: ndarray) -> ndarray:
        low, high = self.covering(ratings).rating_scale or (0, 1)
        return (ratings - low) / (high - low) if high > low else np.sign(ratings).clip(0)


@dataclass
class Histories:
    liked: Rows  # users x items: the strength, oldest first
    times: ndarray  # of each liking
    actions: ndarray  # of each liking: the one that counted
    seen: Rows  # LIKED or DISLIKED

    @classmethod
    def of(cls, log: Log, feedback: Feedback, users: int, items: int) -> Histories:
        """The highest action counts, and the latest rating. A low rating, or a skip at the end, is a dislike."""
        if not len(log):
            return cls(Rows.empty(users, items), log.times, log.actions, Rows.empty(users, items))
        pairs = log.users.astype(np.int64) * items + log.items
        strengths = np.where(np.isnan(log.ratings), feedback.weights[log.actions], feedback.scaled(log.ratings))
        strengths[feedback.weights[log.actions] == 0] = 0
        order = np.lexsort((-strengths, log.times, pairs))  # at one time the weakest is last: dislike wins
        log, pairs, strengths = log[order], pairs[order], strengths[order]

        firsts = np.flatnonzero(np.diff(pairs, prepend=-1))
        lasts = np.append(firsts[1:], len(log)) - 1
        positions, rated = np.arange(len(log)), ~np.isnan(log.ratings)
        last_rating = np.maximum.reduceat(np.where(rated, positions, -1), firsts)
        likes = (strengths[lasts] > 0) & ((last_rating < 0) | (strengths[last_rating] >= 0.5))

        strengths[rated & (positions != last_rating.repeat(lasts - firsts + 1))] = 0
        best = np.maximum.reduceat(strengths, firsts)
        counted = np.maximum.reduceat(np.where(strengths == best.repeat(lasts - firsts + 1), positions, 0), firsts)
        actions = np.where(rated, feedback.actions.index(RATED), log.actions)[counted]

        log = log[lasts]
        seen = Rows.of(np.bincount(log.users, minlength=users), log.items, np.where(likes, LIKED, DISLIKED), items)
        order = np.flatnonzero(likes)
        order = order[np.lexsort((best[order], log.times[order], log.users[order]))]
        liked = Rows.of(np.bincount(log.users[order], minlength=users), log.items[order], best[order], items)
        histories = cls(liked, log.times[order], actions[order].astype(np.int16), seen)
        return histories.where(liked.spread(liked.lengths) - liked.ranks <= MAX_HISTORY)

    @classmethod
    def stacked(cls, parts: Sequence[Histories]) -> Histories:
        return cls(
            Rows.stacked([part.liked for part in parts]),
            np.concatenate([part.times for part in parts]),
            np.concatenate([part.actions for part in parts]),
            Rows.stacked([part.seen for part in parts]),
        )

    def __len__(self) -> int:
        return len(self.liked)

    def dislikes(self, cells: Rows) -> ndarray:
        return self.seen.at(cells) == DISLIKED

    def take(self, users: ndarray) -> Histories:
        if len(users) == 1:  # slices are several times as quick
            user = users.item(0)
            span = self.liked.span(user)
            return Histories(self.liked.alone(user), self.times[span], self.actions[span], self.seen.alone(user))
        starts, cells = self.liked.cells_of(users)
        return Histories(
            self.liked.of_cells(starts, cells), self.times[cells], self.actions[cells], self.seen.take(users)
        )

    def without(self, hidden: ndarray) -> Histories:
        """As if these likings had not happened."""
        return replace(self.where(~hidden), seen=self.seen.where(self.liked.where(hidden).at(self.seen) == 0))

    def where(self, keep: ndarray) -> Histories:
        """Only some of the likings; the others stay seen."""
        return Histories(self.liked.where(keep), self.times[keep], self.actions[keep], self.seen)
