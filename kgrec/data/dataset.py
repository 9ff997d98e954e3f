"""All that a model can know: what it is trained on, and what its queries refer to."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy import ndarray

from kgrec.arrays.rows import Rows
from kgrec.arrays.strings import IdMap, Strings
from kgrec.data.catalogue import Catalogue
from kgrec.data.histories import Feedback, Histories, Log


@dataclass
class Dataset:
    """Users and groups share one numbering, since a group can have events of its own."""

    catalogue: Catalogue
    feedback: Feedback
    users: IdMap
    histories: Histories
    keywords: Strings  # each user's stated interests, one a line
    members: Rows  # users x users: a group's row holds its members
    present: ndarray | None = None  # false for a user forgotten since training
    timed: bool | None = None  # settled once, so that a split of the data agrees with the whole
    attributes: Strings | None = None  # each user's, as COLUMN=VALUE lines
    log: Log | None = None  # only while training: a published snapshot leaves it out

    def __post_init__(self) -> None:
        if self.timed is None:
            times = self.histories.times[np.isfinite(self.histories.times)]
            self.timed = bool(2 * len(times) > len(self.histories.times) and times.min() < times.max())

    @property
    def has_times(self) -> bool:
        """Whether most likings have a time, and the times tell some apart."""
        return bool(self.timed)

    @cached_property
    def ages(self) -> ndarray:
        """For each liking, the share of the likings that came later: a clock that suits any log's pace."""
        _, moments, counts = np.unique(self.histories.times, return_inverse=True, return_counts=True)
        return (1 - counts.cumsum() / max(len(moments), 1))[moments]

    @cached_property
    def personal(self) -> ndarray:
        """For each liking, whether it is a person's and not a group's."""
        return self.histories.liked.spread(self.members.lengths == 0)

    @cached_property
    def liked(self) -> Rows:
        """People's likings. Groups' rows are empty, so that a joint choice does not count twice."""
        return self.histories.liked.where(self.personal)

    @cached_property
    def events(self) -> Log:
        """For training: the events behind the histories, dislikes too, by user and time. Hidden ones are left out."""
        assert self.log is not None
        log = self.log[np.lexsort((self.log.times, self.log.users))]
        cells = Rows.of(np.bincount(log.users, minlength=len(self.users)), log.items, (), len(self.catalogue))
        return log[self.histories.seen.at(cells) > 0]

    @cached_property
    def ratings(self) -> Log:
        """Of those events, each user's latest rating of each item."""
        rated = self.events[~np.isnan(self.events.ratings)]
        pairs = rated.users.astype(np.int64) * len(self.catalogue) + rated.items
        return rated[np.sort(len(pairs) - 1 - np.unique(pairs[::-1], return_index=True)[1])]

    def attributes_of(self, users: Sequence[int] | ndarray) -> list[list[str]]:
        return [self.attributes[user].splitlines() if user >= 0 and self.attributes else [] for user in users]

    def keywords_of(self, users: Sequence[int] | ndarray) -> list[list[str]]:
        return [self.keywords[user].splitlines() if user >= 0 else [] for user in users]


def attribute_lines(attributes: Mapping[str, str]) -> list[str]:
    return [" ".join(f"{column}={value}".split()) for column, value in attributes.items()]
