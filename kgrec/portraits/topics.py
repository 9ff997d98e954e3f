"""Behaviour labels: the topics on which readers differ, and how much of each reader's choice is about each."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy import ndarray

from kgrec.arrays.rows import Rows
from kgrec.data.catalogue import Catalogue
from kgrec.data.profiles import BROADER, MENTIONS
from kgrec.data.queries import Queries, keyword_vectors
from kgrec.portraits import FEWEST

MOST_LABELS = 150
MENTIONS_AN_ITEM = 10  # the closest; a long text mentions much that it is not about
LEVELS_UP = 3
LEAST_MERIT = 0.05  # as a share of the best label's
LEAST_COVER = 0.3  # of the likings; topics that cover less give way to the items themselves


@dataclass
class TopicLabels:
    names: list[str]
    reliabilities: ndarray  # how much of each label's variance is not down to chance
    of_items: Rows  # items x labels, all 1
    of_entities: Rows  # entities x labels, for stated interests; empty where the labels are items

    @classmethod
    def fit(cls, catalogue: Catalogue, liked: Rows) -> TopicLabels:
        above = _with_broader(catalogue)
        topics = ones(_annotations(catalogue).times(above))
        entities, reliabilities = _telling(liked, topics)
        of_items = _only(topics, entities)
        if len(entities) > 1 and of_items.take(liked.columns).lengths.clip(max=1).mean() >= LEAST_COVER:
            names = [catalogue.labels[entity].replace("_", " ") for entity in entities]
            return cls(names, reliabilities, of_items, _only(above, entities))
        themselves = Rows.identity(len(catalogue))
        items, reliabilities = _telling(liked, themselves)
        names = [catalogue.title(item) for item in items]
        return cls(names, reliabilities, _only(themselves, items), Rows.empty(0, len(items)))

    def shares(self, queries: Queries) -> ndarray:
        """Users x labels: the share of their likings that is about it. A stated interest counts as one liking."""
        totals = dense(queries.liked.times(self.of_items))
        stated = np.array(list(map(len, queries.keywords)), int)
        if stated.any() and len(self.of_entities):
            keywords, numbers = np.unique([word for words in queries.keywords for word in words], return_inverse=True)
            named = ones(keyword_vectors(queries.data, keywords.tolist())[1].times(self.of_entities))
            totals += dense(Rows.of(stated, numbers, np.ones(len(numbers)), len(keywords)).times(named))
        totals /= np.maximum(queries.liked.reduce(np.add) + stated, 1e-9)[:, None]
        return totals


def ones(rows: Rows) -> Rows:
    return rows.with_values(np.ones(len(rows.columns)))


def dense(rows: Rows) -> ndarray:
    matrix = np.zeros((len(rows), rows.width), np.float32)
    matrix[rows.rows, rows.columns] = rows.values
    return matrix


def _annotations(catalogue: Catalogue) -> Rows:
    """Items x entities: all the stated ones, and the main ones that the text mentions."""
    edges = catalogue.annotations
    is_mention = edges.relations == catalogue.entities.number(MENTIONS) + 1
    return Rows.union([edges.rows.where(~is_mention), edges.rows.where(is_mention).top(MENTIONS_AN_ITEM)])


def _with_broader(catalogue: Catalogue) -> Rows:
    """Entities x entities: each one itself, and the topics above it."""
    up = ones(catalogue.entity_links.only(catalogue.entities.number(BROADER), outward=True))
    reached = Rows.identity(len(catalogue.entities))
    for _ in range(LEVELS_UP):
        reached = Rows.union([reached, reached.times(up)])
    return reached


def _telling(liked: Rows, labels: Rows) -> tuple[ndarray, ndarray]:
    """The labels on which readers differ most beyond chance, and their reliabilities.

    Standardising gives every label the same say, so one that readers meet at random would blur the portraits.
    """
    counts = ones(liked).times(labels)
    readers, totals = counts.column_counts(), np.bincount(counts.columns, counts.values, counts.width)
    rates = totals / max(len(liked.columns), 1)
    spread = rates * (1 - rates)
    squares = np.bincount(counts.columns, counts.values**2 / counts.spread(liked.lengths), counts.width)
    # Pearson's chi-square for each reader, which chance alone keeps near 1.
    dispersion = (squares - rates * totals) / np.maximum(spread * np.count_nonzero(liked.lengths), 1e-12)
    excess = np.maximum(dispersion - 1, 0) + 0.05  # so that with one liking each, the commonest labels win
    merit = excess * np.sqrt(spread) * (readers >= FEWEST)
    best = np.argsort(-merit, kind="stable")[:MOST_LABELS]
    best = best[merit[best] > LEAST_MERIT * merit.max(initial=0)]
    return best, excess[best] / (1 + excess[best])


def _only(rows: Rows, columns: ndarray) -> Rows:
    """With these columns alone, numbered in this order."""
    numbers = np.full(rows.width, -1)
    numbers[columns] = np.arange(len(columns))
    renumbered = Rows.of(rows.lengths, numbers[rows.columns], rows.values, len(columns))
    return renumbered.where(renumbered.columns >= 0)
