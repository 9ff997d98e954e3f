"""`portrait`: collaborative filtering within the user's portrait. Attributes alone are enough to start from."""

from dataclasses import dataclass, replace
from typing import Annotated, Self

import msgspec
import numpy as np
from numpy import ndarray

from kgrec.arrays.rows import Rows
from kgrec.data.likeness import POSTINGS
from kgrec.data.queries import Queries
from kgrec.models.base import Basis, Cause, Model, Training
from kgrec.models.item_to_item import balanced
from kgrec.models.scores import Product, Scores
from kgrec.models.user_neighbours import NEIGHBOURS
from kgrec.portraits import FEWEST
from kgrec.portraits.attributes import AttributeLabels
from kgrec.portraits.placing import Placing
from kgrec.portraits.topics import TopicLabels, ones

FAVOURITES = 1000  # kept for each portrait and each attribute label
BESIDE_NEIGHBOURS = 0.1  # the weight of the favourites, where the neighbours' weights add up to 1
HALF_TRUSTED = 50  # readers, with whom an attribute label counts half as much as the portraits do


class PortraitOptions(msgspec.Struct, forbid_unknown_fields=True):
    k: Annotated[int, msgspec.Meta(ge=1)] | None = None


@dataclass
class Portrait(Model):
    placing: Placing
    readers: Rows  # (portraits x items) x users: each portrait has its own copy of the items
    tastes: Rows  # (users, then portraits, then attribute labels) x items
    basis, cost = Basis.NEIGHBOURS, 70
    parts = (Placing, TopicLabels, AttributeLabels)

    @classmethod
    def fit(cls, training: Training) -> Self:
        from kgrec.portraits.analysis import Analysis

        data, k = training.data, training.options("portrait", PortraitOptions).k
        people = np.where(data.members.lengths == 0, np.arange(len(data.users)), -1)
        analysis = Analysis.of(Queries.of(data, people), k, training.settings.seed)
        liked, membership = replace(data.liked, width=len(data.catalogue)), analysis.membership()
        readers = _within(balanced(liked), analysis.members, liked.width, len(membership))
        crowds = Rows.stacked([membership, analysis.attributes.transposed()])
        crowds = crowds.where(liked.lengths[crowds.columns] > 0)
        crowds = crowds.where(crowds.spread(crowds.lengths >= FEWEST))  # or an attribute would expose their likings
        doubt = np.where(np.arange(len(crowds)) < len(membership), 0, HALF_TRUSTED)
        favourites = crowds.with_values(1 / crowds.spread(crowds.lengths + doubt)).times(ones(liked), FAVOURITES)
        return cls(analysis.placing, readers.transposed().top(POSTINGS), Rows.stacked([liked, favourites]))

    def describe(self) -> str:
        return f"{len(self.placing.centres)} portraits"

    def can_answer(self, queries: Queries) -> ndarray:
        places = self.placing.place(queries)
        return (queries.liked.lengths > 0) | places.by_topics | (places.attributes.lengths > 0)

    def score(self, queries: Queries) -> Scores:
        places, count = self.placing.place(queries), len(self.placing.centres)
        liked = _within(queries.liked, places.chances.argmax(axis=1), self.tastes.width, count)
        nearest = liked.times(self.readers, NEIGHBOURS, queries.themselves, queries.data.present)
        nearest = nearest.with_values(nearest.values**2).shares()
        # An attribute says nothing that topics do not say better, and with neither there is nothing to go by.
        guessed = (places.attributes.lengths > 0) & ~places.by_topics
        weights = np.where(nearest.lengths > 0, BESIDE_NEIGHBOURS, 1) * (guessed | places.by_topics)
        portraits = Rows.top_of_dense(places.chances * weights[:, None], count)
        attributes = places.attributes.with_values(places.attributes.spread(weights * guessed))
        crowds = [nearest, _shifted(portraits, nearest.width), _shifted(attributes, nearest.width + count)]
        return Product(queries, Rows.summed(crowds), self.tastes)

    def causes(self, query: Queries, scores: Scores, row: int, items: ndarray) -> list[list[Cause]]:
        basis = self.basis if query.liked.lengths[0] or self.placing.place(query).by_topics[0] else Basis.ATTRIBUTES
        return [[Cause(basis)] for _ in items]


def _within(liked: Rows, portraits: ndarray, items: int, count: int) -> Rows:
    """Each user's likings, moved to their portrait's copy of the items. An item newer than training has none."""
    liked = liked.where(liked.columns < items)
    return Rows.of(liked.lengths, liked.columns + liked.spread(portraits) * items, liked.values, count * items)


def _shifted(rows: Rows, by: int) -> Rows:
    return Rows(rows.starts, rows.columns + np.int32(by), rows.values, rows.width + by)
