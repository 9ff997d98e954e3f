"""`user-neighbours`: what the users who liked the same items also liked. Close ones count for far more."""

from dataclasses import dataclass
from typing import Self

from kgrec.arrays.rows import Rows
from kgrec.data.likeness import Features
from kgrec.data.queries import Queries
from kgrec.models.base import Basis, Model, Training
from kgrec.models.item_to_item import balanced
from kgrec.models.scores import Product, Scores

NEIGHBOURS = 80


@dataclass
class UserNeighbours(Model):
    readers: Rows  # items x users
    basis, cost = Basis.NEIGHBOURS, 60

    @classmethod
    def fit(cls, training: Training) -> Self:
        return cls(Features.of(balanced(training.data.liked)).postings)

    def score(self, queries: Queries) -> Scores:
        nearest = queries.liked.times(self.readers, NEIGHBOURS, queries.themselves, queries.data.present)
        return Product(queries, nearest.with_values(nearest.values**2), queries.data.histories.liked)
