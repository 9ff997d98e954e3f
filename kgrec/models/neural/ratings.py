"""Serving LSGNN's rating head."""

from dataclasses import dataclass

import numpy as np
from numpy import ndarray

from kgrec.arrays.rows import Rows, blocks
from kgrec.models.neural.portable import Portable

CONTEXT = 150  # a user's latest ratings that are read


@dataclass
class RatingHead:
    """A rating is the item's usual one, plus attention over how far the user's other ratings lay from theirs."""

    network: Portable
    items: ndarray  # a vector, the log of its number of ratings, and its usual rating as a standard score
    mean: float
    spread: float
    scale: list[float]

    def predict(self, rated: Rows, asked: Rows) -> ndarray:
        """At each user's cells of `asked`, from their row of `rated`, which has their ratings with the oldest first."""
        scores = np.zeros(len(asked.columns), np.float32)
        for row in np.flatnonzero(asked.lengths).tolist():
            span, cells = rated.span(row), np.arange(asked.starts[row], asked.starts[row + 1])
            # The network attends only to what lies before a place, so the first of these is never read.
            items = np.append(0, rated.columns[span][-CONTEXT:])
            given = np.append(0, (rated.values[span][-CONTEXT:] - self.mean) / self.spread).astype(np.float32)
            distances = np.append(0, np.arange(len(items) - 1, 0, -1))
            for block in blocks(len(cells), 1000):
                wanted = self._described(asked.columns[cells[block]])
                [found] = self.network(wanted, self._described(items), given[None], distances[None])
                scores[cells[block]] = found[0]
        return np.clip(self.mean + self.spread * scores, self.scale[0], self.scale[1])

    def _described(self, items: ndarray) -> ndarray:
        """An item that came after training is all zeros."""
        return (self.items.take(items, axis=0, mode="clip") * (items < len(self.items))[:, None])[None]
