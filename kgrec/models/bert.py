"""Models on BERT embeddings: items close in meaning to the history."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy import ndarray

from kgrec.arrays.parallel import small_product
from kgrec.arrays.rows import Rows
from kgrec.data.likeness import CLOSENESS
from kgrec.data.queries import Queries
from kgrec.models.base import Basis, Model, Training
from kgrec.models.item_to_item import damped
from kgrec.models.popular import Popular
from kgrec.models.scores import Factors, Scores, for_each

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
class Nearest(Factors):
    def at(self, cells: Rows) -> ndarray:
        sums = np.zeros(len(cells.columns), np.float32)
        for row in range(len(cells) * bool(self.items.size)):
            closeness, strengths = self.closeness(row, cells.columns[cells.span(row)])
            sums[cells.span(row)] = np.vecdot(closeness, strengths)
        return sums * (cells.columns < len(self.items))

    def closeness(self, row: int, items: ndarray) -> tuple[ndarray, ndarray]:
        """Items x one query's latest likings, and what each of those counts for."""
        liked, vectors = self.queries.liked, self.items
        theirs, strengths = liked.columns[liked.span(row)][-NEAREST_OF:], liked.values[liked.span(row)][-NEAREST_OF:]
        ours = vectors.take(items, axis=0, mode="clip")
        powers = small_product(ours, CLOSENESS * vectors.take(theirs, axis=0, mode="clip").T)
        return np.exp(powers, out=powers) - 1, strengths * (theirs < len(vectors))


@dataclass
class BertNearest(Bert):
    """`bert-nearest`: a sum that grows steeply with the cosine, so that one close match beats many loose ones."""

    cost = 80

    def score(self, queries: Queries) -> Nearest:
        return Nearest(queries, queries.meaning, queries.data.catalogue.embeddings.vectors)

    def brought(self, query: Queries, cells: Rows) -> ndarray:
        items = cells.columns[cells.span(0)]
        brought = np.zeros((len(cells), len(items)), np.float32)
        if query.data.catalogue.embeddings.vectors.size:
            closeness, strengths = self.score(query).closeness(0, items)
            likings = len(query.liked.columns)
            brought[likings - len(strengths) : likings] = (closeness * strengths).T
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
        return self._best_of(for_each(len(self.queries), self.items, len(self.boosts)), n)

    def at(self, cells: Rows) -> ndarray:
        return np.exp(SHARPNESS * self.likeness.at(cells)) * self.boosts.take(cells.columns, mode="clip")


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
        wanted = queries.meaning / np.sqrt(np.vecdot(queries.meaning, queries.meaning) + 1e-12)[:, None]
        likeness = Factors(queries, wanted, queries.data.catalogue.embeddings.vectors)
        return Boosted(queries, likeness, self.items, self.boosts)
