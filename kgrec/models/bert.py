"""Models on BERT embeddings: items close in meaning to the history."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy import ndarray

from kgrec.arrays.parallel import in_small_blocks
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

    basis, cost, uses_embeddings = Basis.MEANING, 40, True

    def score(self, queries: Queries) -> Scores:
        return Factors(queries, queries.meaning, queries.data.catalogue.embeddings.vectors)


@dataclass
class Nearest(Factors):
    def at(self, cells: Rows) -> ndarray:
        liked, last = self.queries.liked, len(self.items) - 1
        sums = np.zeros(len(cells.columns), np.float32)
        for row in range(len(cells) * bool(self.items.size)):
            history, span = liked.span(row), cells.span(row)
            items, strengths = liked.columns[history][-NEAREST_OF:], liked.values[history][-NEAREST_OF:]
            theirs = CLOSENESS * self.items.take(items, axis=0, mode="clip")
            ours = in_small_blocks(self.items.take(cells.columns[span], axis=0, mode="clip"), theirs.size)
            sums[span] = ((np.exp(ours @ theirs.T) - 1) @ (strengths * (items <= last))).ravel()[
                : span.stop - span.start
            ]
        return sums * (cells.columns <= last)


@dataclass
class BertNearest(Bert):
    """`bert-nearest`: a sum that grows steeply with the cosine, so that one close match beats many loose ones."""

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
    basis, cost, uses_embeddings = Basis.MEANING, 60, True

    @classmethod
    def fit(cls, training: Training) -> Self:
        data = training.data
        lately = Popular.counting(data.histories.liked.columns, 0.5 ** (data.ages / 0.015))
        return cls(np.sort(lately.order[:LATELY]), lately.shares + np.float32(0.01))

    def score(self, queries: Queries) -> Scores:
        wanted = queries.meaning / np.sqrt(np.vecdot(queries.meaning, queries.meaning) + 1e-12)[:, None]
        likeness = Factors(queries, wanted, queries.data.catalogue.embeddings.vectors)
        return Boosted(queries, likeness, self.items, self.boosts)
