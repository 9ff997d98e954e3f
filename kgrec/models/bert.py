"""Models on BERT embeddings: items close in meaning to the history."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy import ndarray

from kgrec.arrays.rows import Rows
from kgrec.data.queries import Queries
from kgrec.models.base import Basis, Model, Training
from kgrec.models.item_to_item import damped
from kgrec.models.scores import Factors, Scores

NEAREST_OF = 40  # the latest likings that `bert-nearest` compares with


@dataclass
class Bert(Model):
    """`bert`: the cosine with the sum of the history's vectors."""

    basis, cost, uses_embeddings = Basis.MEANING, 40, True

    def score(self, queries: Queries) -> Scores:
        return Factors(queries, queries.meaning, queries.data.catalogue.embeddings.vectors)


@dataclass
class Nearest(Factors):
    def at(self, cells: Rows) -> ndarray:
        liked, last = self.queries.liked, len(self.items) - 1
        cosines = np.zeros(len(cells.columns), np.float32)
        for row in range(len(cells) * bool(self.items.size)):
            history, span = liked.columns[liked.span(row)][-NEAREST_OF:], cells.span(row)
            theirs = self.items.take(history[history <= last], axis=0)
            cosines[span] = (theirs @ self.items.take(cells.columns[span], axis=0, mode="clip").T).max(0, initial=0)
        return cosines * (cells.columns <= last)


@dataclass
class BertNearest(Bert):
    """`bert-nearest`: the cosine with the closest liked item."""

    cost = 70

    def score(self, queries: Queries) -> Scores:
        return Nearest(queries, queries.meaning, queries.data.catalogue.embeddings.vectors)


@dataclass
class BertTaste(Model):
    """`bert-taste`: a ridge regression from the meaning of what people liked to that of what else they liked."""

    mapping: ndarray
    basis, cost, uses_embeddings = Basis.MEANING, 45, True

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
