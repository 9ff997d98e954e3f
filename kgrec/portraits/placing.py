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
    slack: float
    centres: ndarray  # portraits x factors
    priors: ndarray  # the log of each portrait's size
    evidence: ndarray  # attribute labels x portraits: the log of how much likelier the label makes it

    def place(self, queries: Queries) -> Places:
        shares, attributes = self.topics.shares(queries), self.attributes.rows(attributes_of(queries))
        by_topics = shares.any(axis=1)
        logs = attributes.dense_times(self.evidence) + self.priors  # naive Bayes
        chances = np.exp(logs - logs.max(axis=1, keepdims=True))
        points = directions((np.sqrt(shares[by_topics]) - self.means) @ self.projection, self.slack)
        nearest = (2 * points @ self.centres.T - (self.centres**2).sum(axis=1)).argmax(axis=1)
        chances[by_topics] = np.eye(len(self.centres))[nearest]
        return Places(chances / chances.sum(axis=1, keepdims=True), by_topics, attributes)


def directions(points: ndarray, slack: float) -> ndarray:
    """At about length 1, unless they are within `slack` of the middle.

    Which way a reader leans matters more than how far: else K-means parts a few specialists from one vast crowd.
    """
    return points / np.sqrt((points**2).sum(axis=1, keepdims=True) + slack**2)


def attributes_of(queries: Queries) -> list[list[str]]:
    return queries.attributes or [[]] * len(queries)
