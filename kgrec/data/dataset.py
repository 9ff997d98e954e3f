"""All that a model can know: what it is trained on, and what its queries refer to."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy import ndarray

from kgrec.arrays.rows import Rows
from kgrec.arrays.strings import IdMap, Strings
from kgrec.data.catalogue import Catalogue
from kgrec.data.histories import Feedback, Histories


@dataclass
class Dataset:
    """Users and groups share one numbering, since a group can have events of its own."""

    catalogue: Catalogue
    feedback: Feedback
    users: IdMap
    histories: Histories
    keywords: Strings  # each user's stated interests, one a line
    members: Rows  # users x users: a group's row holds its members
    present: ndarray | None = field(default=None)  # false for a user forgotten since training

    @property
    def has_times(self) -> bool:
        return bool(len(self.histories.times)) and np.isfinite(self.histories.times).mean() > 0.5

    @property
    def liked(self) -> Rows:
        """People's likings. Groups' rows are empty, so that a joint choice does not count twice."""
        liked = self.histories.liked
        return liked.where(liked.spread(self.members.lengths == 0))

    def keywords_of(self, users: Sequence[int] | ndarray) -> list[list[str]]:
        return [self.keywords[user].splitlines() if user >= 0 else [] for user in users]
