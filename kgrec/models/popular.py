"""`popular`: the items that most users liked. It is also every other model's fallback."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy import ndarray

from kgrec.data.queries import Queries
from kgrec.models.base import Basis, Model, Training
from kgrec.models.scores import Scores, Shared


@dataclass
class Popular(Model):
    shares: ndarray  # of the most liked item's total
    order: ndarray
    basis = Basis.POPULARITY

    @classmethod
    def fit(cls, training: Training) -> Self:
        liked = training.data.histories.liked
        return cls.counting(liked.columns, liked.values)

    @classmethod
    def counting(cls, items: ndarray, weights: ndarray) -> Self:
        totals = np.bincount(items, weights)
        shares = (totals / max(totals.max(initial=0), 1e-30)).astype(np.float32)
        return cls(np.append(shares, np.float32(0)), np.argsort(-shares, kind="stable").astype(np.int32))

    def score(self, queries: Queries) -> Scores:
        return Shared(queries, self.shares, self.order)


@dataclass
class Trending(Popular):
    """`trending`: the same, with each liking halved for every 0.4% of the log that came after it."""

    basis = Basis.TREND

    @classmethod
    def fit(cls, training: Training) -> Self:
        data = training.data
        liked = data.histories.liked
        return cls.counting(liked.columns, liked.values * 0.5 ** (data.ages / 0.004) * data.has_times)
