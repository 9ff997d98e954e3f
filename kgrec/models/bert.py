"""Models on BERT embeddings: items close in meaning to the history."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy import ndarray

from kgrec.arrays.kernels import kernel
from kgrec.arrays.parallel import small_product
from kgrec.arrays.rows import Rows
from kgrec.data.likeness import CLOSENESS
from kgrec.data.queries import Queries
from kgrec.models.base import Basis, Model, Training
from kgrec.models.item_to_item import damped
from kgrec.models.popular import Popular
from kgrec.models.scores import Factors, Scores

NEAREST_OF = 60  # the latest likings that `bert-nearest` compares with
LATELY = 400  # the items that `bert-lately` chooses from
SHARPNESS = 10  # a tenth more of cosine is worth e times the popularity


@dataclass
class Bert(Model):
    """`bert`: the cosine with the sum of the history's vectors."""

    basis, cost, uses_embeddings = Basis.MEANING, 18, True

    def score(self, queries: Queries) -> Scores:
        return Factors(queries, queries.meaning, queries.data.catalogue.embeddings.vectors)


@dataclass
class Nearest(Scores):
    vectors: ndarray

    def top(self, n: int) -> Rows:
        return self._best_of(Factors(self.queries, self.queries.meaning, self.vectors).candidates(n), n)

    def at(self, cells: Rows) -> ndarray:
        sums = np.empty(len(cells.columns), np.float32)
        for row in range(len(cells)):
            span = cells.span(row)
            sums[span] = np.vecdot(*self.closeness(row, cells.columns[span]))
        return sums

    def closeness(self, row: int, items: ndarray) -> tuple[ndarray, ndarray]:
        """Items x one query's latest likings, and what each of those counts for."""
        liked = self.queries.liked
        span = liked.span(row)
        theirs, strengths = liked.columns[span][-NEAREST_OF:], liked.values[span][-NEAREST_OF:]
        powers = small_product(self._vectors_of(items, 1), self._vectors_of(theirs, CLOSENESS).T)
        np.exp(powers, out=powers)
        powers -= 1
        return powers, strengths

    def _vectors_of(self, items: ndarray, factor: float) -> ndarray:
        """All zero for an item that has none."""
        vectors = np.empty((len(items), self.vectors.shape[1]), np.float32)
        dense_gather(items, self.vectors, float(factor), vectors)
        return vectors


@kernel
def dense_gather(items: ndarray, vectors: ndarray, factor: float, gathered: ndarray) -> None:
    scale = np.float32(factor)
    for at, item in enumerate(items):
        if item < vectors.shape[0]:
            for j in range(vectors.shape[1]):
                gathered[at, j] = scale * vectors[item, j]
        else:
            for j in range(vectors.shape[1]):
                gathered[at, j] = 0


@dataclass
class BertNearest(Bert):
    """`bert-nearest`: a sum that grows steeply with the cosine, so that one close match beats many loose ones."""

    cost = 80

    def score(self, queries: Queries) -> Nearest:
        return Nearest(queries, queries.data.catalogue.embeddings.vectors)

    def brought(self, query: Queries, items: ndarray) -> ndarray:
        closeness, strengths = self.score(query).closeness(0, items)
        likings = len(query.liked.columns)
        brought = np.zeros((likings + len(query.keywords[0]), len(items)), np.float32)
        np.multiply(closeness, strengths, out=brought[likings - len(strengths) : likings].T)
        return brought


@dataclass
class BertTaste(Model):
    """`bert-taste`: a ridge regression from the meaning of what people liked to that of what else they liked."""

    mapping: ndarray
    basis, cost, uses_embeddings = Basis.MEANING, 20, True

    @classmethod
    def fit(cls, training: Training) -> Self:
        vectors, liked = training.data.catalogue.embeddings.vectors, training.data.liked
        weighted = liked.with_values(liked.values * liked.spread(damped(liked.lengths, 0.5))).to_scipy()
        weighted.resize(len(liked), len(vectors))
        gram = np.zeros((vectors.shape[1],) * 2)
        for start in range(0, len(liked), 20_000):
            tastes = weighted[start : start + 20_000] @ vectors
            gram += tastes.T @ tastes
        with_itself = vectors.T @ (weighted.power(2).sum(axis=0)[:, None] * vectors)
        penalty = (0.3 * np.trace(gram) / max(len(gram), 1) + 1e-6) * np.eye(len(gram))
        return cls(np.linalg.solve(gram + penalty, gram - with_itself).astype(np.float32))

    def score(self, queries: Queries) -> Scores:
        return Factors(queries, queries.meaning @ self.mapping, queries.data.catalogue.embeddings.vectors)


@dataclass
class Boosted(Scores):
    likeness: Factors
    items: ndarray  # the only ones that are put forward
    boosts: ndarray  # by item, and then one for any item past those

    def top(self, n: int) -> Rows:
        return self._best_of(Rows.repeated(len(self.queries), self.items, len(self.boosts)), n)

    def at(self, cells: Rows) -> ndarray:
        values = self.likeness.at(cells)
        dense_boost(cells.starts, cells.columns, self.likeness.wanted, self.boosts, values)
        return values


@kernel
def dense_boost(starts: ndarray, columns: ndarray, wanted: ndarray, boosts: ndarray, values: ndarray) -> None:
    """From dot products to boosts that grow with the cosine."""
    for row in range(len(starts) - 1):
        square = 1e-12
        for j in range(wanted.shape[1]):
            square += wanted[row, j] ** 2
        sharpness = np.float32(SHARPNESS / math.sqrt(square))
        for i in range(starts[row], starts[row + 1]):
            values[i] = math.exp(sharpness * values[i]) * boosts[min(columns[i], len(boosts) - 1)]


@dataclass
class BertLately(Model):
    """`bert-lately`: of what is popular lately, what is close in meaning to the history."""

    items: ndarray
    boosts: ndarray
    basis, cost, uses_embeddings = Basis.MEANING, 30, True

    @classmethod
    def fit(cls, training: Training) -> Self:
        data = training.data
        lately = Popular.counting(data.histories.liked.columns, 0.5 ** (data.ages / 0.015))
        return cls(np.sort(lately.order[:LATELY]), lately.shares + np.float32(0.01))

    def score(self, queries: Queries) -> Scores:
        likeness = Factors(queries, queries.meaning, queries.data.catalogue.embeddings.vectors)
        return Boosted(queries, likeness, self.items, self.boosts)
