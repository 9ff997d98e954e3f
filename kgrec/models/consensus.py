"""`consensus`, the paper's L3: what users with like interests liked, put through the consensus function."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from kgrec.arrays.parallel import in_parallel
from kgrec.arrays.rows import Rows, blocks
from kgrec.data.likeness import Features
from kgrec.data.queries import Groups, Queries
from kgrec.models.aggregation import Aggregation
from kgrec.models.base import Basis, Model, Training
from kgrec.models.scores import Product, Scores, listed

NEIGHBOURS = 30  # K
COMPANIONS = 2  # the nearest neighbours who make a group with a single user
DEPTH = 300
ITEM_WEIGHT = 4.0  # of the liked items in an interest vector, beside their words


@dataclass
class Consensus(Model):
    interests: Features  # see `interest_vectors`
    terms: int
    follows: Rows  # users x entities
    weight: float
    basis, cost = Basis.NEIGHBOURS, 430

    @classmethod
    def fit(cls, training: Training) -> Self:
        data, terms = training.data, len(training.data.catalogue.weights.terms)

        def describe(users: np.ndarray) -> tuple[Rows, Rows]:
            queries = Queries.of(data, users)
            interests = interest_vectors(queries, terms)
            # Someone who has liked nothing has nothing to pass on.
            return interests.where(interests.spread(queries.liked.lengths > 0)), queries.follows

        interests, follows = zip(*in_parallel(describe, blocks(len(data.users), 2000)), strict=True)
        return cls(
            Features.of(Rows.stacked(interests)), terms, Rows.stacked(follows), training.settings.consensus_weight
        )

    def neighbours(self, queries: Queries) -> Rows:
        """The users in both U2 (the nearest interests) and U1 (tied to the same instances or items)."""
        data, interests = queries.data, interest_vectors(queries, self.terms)
        found = interests.times(self.interests.postings, 2 * NEIGHBOURS, queries.themselves, data.present)
        nearest = found.with_values(interests.dots_at(self.interests.rows, found)).top(NEIGHBOURS)
        ties = queries.follows.dots_at(self.follows, nearest) + queries.liked.dots_at(data.histories.liked, nearest)
        return nearest.where(ties > 0)

    def preferences(self, members: Queries) -> Scores:
        """P(u, i): the sum over neighbours v of sim(u, v) * r(v, i)."""
        return Product(members, self.neighbours(members), members.data.histories.liked)

    def score(self, queries: Queries) -> Scores:
        data, neighbours = queries.data, self.neighbours(queries)
        companions = neighbours.where(neighbours.ranks < COMPANIONS)
        owners = np.concatenate([np.arange(len(queries)), companions.rows])
        order = np.argsort(owners, kind="stable")
        theirs = self.neighbours(Queries.of(data, companions.columns))

        # All vote on what is new to the user, and only the user's own dislikes count.
        voters = queries.take(owners[order])
        votes = Product(voters, Rows.stacked([neighbours, theirs]).take(order), data.histories.liked)
        membership = Rows.of(1 + companions.lengths, np.arange(len(order)), np.ones(len(order)), len(order))
        ranked = Aggregation("consensus", self.weight).rank(Groups(queries, voters, membership), votes, None, DEPTH)
        return listed(queries, ranked)


def interest_vectors(queries: Queries, terms: int) -> Rows:
    """Users x (terms, then items), at length 1. A liked item is an interest too, and the most telling one."""
    words, liked = queries.interests, queries.liked.unit()
    items = Rows(liked.starts, liked.columns + terms, liked.values, terms + len(queries.data.catalogue))
    return Rows.summed(
        [words.where(words.columns < terms).unit(), items.with_values(ITEM_WEIGHT * items.values)]
    ).unit()
