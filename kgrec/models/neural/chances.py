"""Scores as a softmax over the catalogue."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy import ndarray

from kgrec.arrays.lazy import lazy
from kgrec.arrays.rows import Rows, blocks
from kgrec.models.scores import Scores

NEVER = -1e4  # the logit of an item that a model knows nothing about
CELLS_A_BLOCK = 2**20


@dataclass
class Chances(Scores):
    """Each item's chance of being the next, among those that are not barred. Its logit is a dot product."""

    wanted: ndarray  # a row of zeros where there is nothing to go by
    items: ndarray

    def top(self, n: int) -> Rows:
        parts, totals, allowed = [], [], self.queries.allowed
        for weights, total in self._blocks():
            if allowed is not None:
                weights *= allowed[: len(self.items)]
            parts.append(Rows.top_of_dense(weights, n))
            totals.append(total)
        self._log_totals = np.concatenate(totals)
        return self._best_of(Rows.stacked(parts), n)

    def at(self, cells: Rows) -> ndarray:
        known = cells.spread(np.count_nonzero(self.wanted, axis=1) > 0) & (cells.columns < len(self.items))
        logits = cells.dense_dots(self.wanted, self.items) - cells.spread(self._log_totals)
        return np.exp(np.where(known, np.minimum(logits, 0), NEVER))

    @lazy
    def _log_totals(self) -> ndarray:
        return np.concatenate([total for _, total in self._blocks()])

    def _blocks(self) -> Iterator[tuple[ndarray, ndarray]]:
        """For some rows at a time: e to the power of their logits, scaled to at most 1, and its unscaled log sums."""
        for rows in blocks(len(self.wanted), 1 + CELLS_A_BLOCK // len(self.items)):
            logits = self.wanted[rows] @ self.items.T
            barred = self.queries.barred.take(rows)
            barred = barred.where(barred.columns < len(self.items))
            logits[barred.rows, barred.columns] = NEVER
            most = logits.max(axis=1, keepdims=True, initial=NEVER / 2)
            weights = np.exp(logits - most) * self.wanted[rows].any(axis=1, keepdims=True)
            yield weights, most[:, 0] + np.log(np.maximum(weights.sum(axis=1), 1))
