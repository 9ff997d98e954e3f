"""From readers to portraits: labels, then factors, then clusters."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy import ndarray

from kgrec.arrays.rows import Rows
from kgrec.data.queries import Queries
from kgrec.portraits.attributes import AttributeLabels
from kgrec.portraits.clusters import Clusters, by_cluster, sampled
from kgrec.portraits.factors import MOST_FACTORS, RotatedFactors
from kgrec.portraits.placing import Placing, attributes_of, drawn_in
from kgrec.portraits.topics import TopicLabels, dense

LABEL_SAMPLE = 10_000  # readers are enough to choose the labels
DOUBT = 20  # readers of no particular portrait that each attribute label starts with


@dataclass
class Analysis:
    queries: Queries
    placing: Placing
    factors: RotatedFactors
    clusters: Clusters  # of the readers
    readers: ndarray  # the rows of `queries` that have topics
    shares: ndarray  # readers x topic labels
    scores: ndarray  # readers x factors
    attributes: Rows  # users x attribute labels
    members: ndarray  # each user's portrait, or -1 if nothing is known of them

    @classmethod
    def of(cls, queries: Queries, k: int | None, seed: int) -> Analysis:
        sample = sampled(np.flatnonzero(queries.liked.lengths), LABEL_SAMPLE, seed)
        topics = TopicLabels.fit(queries.data.catalogue, queries.liked.take(sample))
        shares = topics.shares(queries)
        readers = np.flatnonzero(shares.any(axis=1))
        shares = shares[readers]
        labels = np.sqrt(shares)  # which keeps a few devotees of a rare topic from outweighing everyone else
        factors = RotatedFactors.fit(labels)
        weights = factors.weights()
        labels -= factors.means
        scores = (labels @ weights.astype(np.float32)).astype(float)
        # All scores have variance 1, but a factor that is weak or mostly chance must not count as a strong one does.
        strengths = np.sqrt(topics.reliabilities @ factors.loadings**2)
        # Among few factors, a tight radius would only split a large group that lies near the middle.
        radius = float(np.linalg.norm(strengths)) / 2 * (MOST_FACTORS / max(len(strengths), 1)) ** 3 or 1.0
        clusters = Clusters.fit(drawn_in(scores * strengths, radius), k, seed)

        names = AttributeLabels.fit(attributes_of(queries))
        attributes = names.rows(attributes_of(queries))
        sizes = np.bincount(clusters.members, minlength=1).clip(1)
        usual, counts = sizes / sizes.sum(), dense(by_cluster(clusters.members).times(attributes.take(readers))).T
        evidence = np.log((counts / usual + DOUBT) / (counts.sum(axis=1, keepdims=True) + DOUBT)).astype(np.float32)
        placing = Placing(
            topics, names, factors.means, weights * strengths, radius, clusters.centres, np.log(sizes), evidence
        )

        is_known = (attributes.lengths > 0) | (queries.histories.seen.lengths > 0)
        members = np.where(is_known, placing.guess(attributes).argmax(axis=1), -1)
        members[readers] = clusters.members
        return cls(queries, placing, factors, clusters, readers, shares, scores, attributes, members)

    def membership(self) -> Rows:
        """Portraits x users, all 1."""
        return Rows.one_each(self.members, len(self.clusters.centres)).where(self.members >= 0).transposed()
