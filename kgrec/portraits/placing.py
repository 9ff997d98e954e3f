"""Which portrait someone belongs to: by their topics, or failing those by their attributes."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy import ndarray

from kgrec.arrays.rows import Rows
from kgrec.data.queries import Queries
from kgrec.portraits.attributes import AttributeLabels
from kgrec.portraits.topics import TopicLabels


class Places(NamedTuple):
    chances: ndarray  # users x portraits; certain for those who have topics
    by_topics: ndarray
    attributes: Rows  # users x attribute labels


@dataclass
class Placing:
    topics: TopicLabels
    attributes: AttributeLabels
    means: ndarray  # of the labels
    projection: ndarray  # labels x factors
    radius: float  # for `drawn_in`
    centres: ndarray  # portraits x factors
    priors: ndarray  # the log of each portrait's size
    evidence: ndarray  # attribute labels x portraits: the log of how much likelier the label makes it

    def place(self, queries: Queries) -> Places:
        shares, attributes = self.topics.shares(queries), self.attributes.rows(attributes_of(queries))
        by_topics = shares.sum(axis=1) > 0
        chances = self.guess(attributes)
        points = drawn_in((np.sqrt(shares[by_topics]) - self.means) @ self.projection, self.radius)
        nearest = (2 * points @ self.centres.T - (self.centres**2).sum(axis=1)).argmax(axis=1)
        chances[by_topics] = np.eye(len(self.centres))[nearest]
        return Places(chances, by_topics, attributes)

    def guess(self, attributes: Rows) -> ndarray:
        """Users x portraits, by naive Bayes. With no attributes, the portrait nearest to the average reader."""
        logs = attributes.dense_times(self.evidence) + self.priors
        chances = np.exp(logs - logs.max(axis=1, keepdims=True))
        chances[attributes.lengths == 0] = np.eye(len(self.centres))[(self.centres**2).sum(axis=1).argmin()]
        return chances / chances.sum(axis=1, keepdims=True)


def drawn_in(points: ndarray, radius: float) -> ndarray:
    """Drawn in towards the middle, so that none is further than `radius` from it.

    Among many factors, K-means would otherwise part a few specialists from one vast crowd.
    """
    return points / np.sqrt((points**2).sum(axis=1, keepdims=True) / radius**2 + 1)


def attributes_of(queries: Queries) -> list[list[str]]:
    return queries.attributes or [[]] * len(queries)
