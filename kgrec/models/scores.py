"""A batch's scores, worked out only where they are asked for: nothing is as large as users x items."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
from numpy import ndarray

from kgrec.arrays.rows import Rows, blocks
from kgrec.data.likeness import Features
from kgrec.data.queries import Queries

FEW_ALLOWED = 2000  # a filter that leaves no more items than this has each of them scored


@dataclass
class Scores(ABC):
    queries: Queries

    @abstractmethod
    def top(self, n: int) -> Rows:
        """Each query's best items, best first: those with a positive score that are allowed and not barred."""

    @abstractmethod
    def at(self, cells: Rows) -> ndarray:
        """The scores of the given items; 0 where the model has no evidence."""

    def _best_of(self, cells: Rows, n: int) -> Rows:
        return cells.with_values(self.at(cells)).top(n, self.queries.barred, self.queries.allowed)

    def _few_allowed(self) -> Rows | None:
        allowed = self.queries.allowed
        if allowed is None or np.count_nonzero(allowed) > FEW_ALLOWED:
            return None
        return Rows.repeated(len(self.queries), np.flatnonzero(allowed), len(allowed))


@dataclass
class Product(Scores):
    """left @ right"""

    left: Rows
    right: Rows

    def top(self, n: int) -> Rows:
        return self.left.times(self.right, n, self.queries.barred, self.queries.allowed)

    def at(self, cells: Rows) -> ndarray:
        return self.left.times_at(self.right, cells)


def listed(queries: Queries, scores: Rows) -> Scores:
    return Product(queries, Rows.identity(len(scores)), scores)


@dataclass
class Matches(Scores):
    """The dot product of each query's features with each item's. Postings find the items worth scoring."""

    wanted: Rows
    items: Features

    def top(self, n: int) -> Rows:
        cells = self._few_allowed()
        if cells is None:
            cells = Product(self.queries, self.wanted, self.items.postings).top(2 * n)
        return self._best_of(cells, n)

    def at(self, cells: Rows) -> ndarray:
        return self.wanted.dots_at(self.items.rows, cells)


@dataclass
class Factors(Scores):
    """The dot product of dense vectors."""

    wanted: ndarray
    items: ndarray

    def top(self, n: int) -> Rows:
        return self._best_of(self.candidates(n), n)

    def candidates(self, n: int) -> Rows:
        """Enough of each query's best that n are left without the barred."""
        parts = []
        for rows in blocks(len(self.queries), 1 + 2**22 // max(len(self.items), 1)):
            scores = self.wanted[rows] @ self.items.T
            if self.queries.allowed is not None:
                scores *= self.queries.allowed[: len(self.items)]
            depth = min(n + self.queries.barred.lengths[rows].max(initial=0), len(self.items))
            best = np.argpartition(-scores, depth - 1)[:, :depth] if depth else np.empty((len(rows), 0), int)
            parts.append(Rows.of([depth] * len(rows), best.ravel(), np.zeros(best.size), len(self.items)))
        return Rows.stacked(parts)

    def at(self, cells: Rows) -> ndarray:
        return cells.dense_dots(self.wanted, self.items)


@dataclass
class Shared(Scores):
    """The same scores for everyone."""

    values: ndarray  # by item, and then a 0 for any item past those
    order: ndarray  # the items, best first; int32

    def top(self, n: int) -> Rows:
        order, allowed = self.order, self.queries.allowed
        if allowed is not None:
            order = order[allowed[order]]
        return Rows.first_of(order, self.values, n, self.queries.barred)

    def at(self, cells: Rows) -> ndarray:
        return self.values.take(cells.columns, mode="clip")
