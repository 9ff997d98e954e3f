"""From the sources' scores for some candidates to one score each."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy import ndarray

from kgrec.arrays.rows import Rows
from kgrec.models.fused.network import Network, softmax

USUAL_SHARE = 0.8  # under 1, so that candidates that are all alike still have a cause


@dataclass
class Evidence:
    """What is known of each query's candidates."""

    cells: Rows
    scores: ndarray  # cells x signals
    traits: ndarray  # cells x facts about the item or the asker
    best: ndarray  # queries x signals: the highest score among the query's own candidates

    @classmethod
    def of(cls, cells: Rows, scores: Sequence[ndarray], traits: ndarray, best: ndarray | None = None) -> Evidence:
        stacked = np.array(scores, np.float32).reshape(len(scores), len(cells.columns)).T
        return cls(cells, stacked, traits, cells.reduce(np.maximum, stacked) if best is None else best)

    @classmethod
    def stacked(cls, parts: Sequence[Evidence]) -> Evidence:
        arrays = (np.concatenate([getattr(part, name) for part in parts]) for name in ("scores", "traits", "best"))
        return cls(Rows.stacked([part.cells for part in parts]), *arrays)

    def take(self, queries: ndarray) -> Evidence:
        _, cells = self.cells.cells_of(queries)
        return Evidence(self.cells.take(queries), self.scores[cells], self.traits[cells], self.best[queries])

    def where(self, keep: ndarray) -> Evidence:
        return Evidence(self.cells.where(keep), self.scores[keep], self.traits[keep], self.best)

    def of_signals(self, signals: ndarray) -> Evidence:
        return replace(self, scores=self.scores[:, signals], best=self.best[:, signals])


@dataclass
class Ranker:
    """Sees each signal twice: against its usual size, and against the best that it gave this query."""

    sizes: ndarray
    network: Network

    @classmethod
    def blend(cls, weights: ndarray, traits: int) -> Ranker:
        """A weighted sum of the signals, each as a share of its best."""
        direct = np.concatenate([np.zeros(len(weights)), weights, np.zeros(traits + 1)]).astype(np.float32)
        return cls(np.ones(len(weights), np.float32), Network.linear(direct))

    def features(self, evidence: Evidence) -> ndarray:
        count = len(self.sizes)
        features = np.empty((len(evidence.scores), 2 * count + evidence.traits.shape[1] + 1), np.float32)
        ratios = evidence.scores / self.sizes
        features[:, :count] = np.copysign(np.log(1 + np.abs(ratios)), ratios)
        shares = evidence.scores * evidence.cells.spread((evidence.best > 0) / np.maximum(evidence.best, 1e-20))
        features[:, count : 2 * count] = np.maximum(np.minimum(shares, 1), -1)
        features[:, 2 * count : -1] = evidence.traits
        features[:, -1] = 1
        return features

    def logits(self, evidence: Evidence) -> ndarray:
        return self.network.scores(self.features(evidence))

    def effects(self, features: ndarray, cells: ndarray) -> ndarray:
        """For some of one query's candidates, by signal: how much the logit owes to that signal saying more for the
        item than for the usual candidate. What all the candidates share is no reason for one."""
        count, theirs = len(self.sizes), features[cells]
        usual = features.sum(axis=0) * np.float32(USUAL_SHARE / len(features))
        excess = np.maximum(theirs - usual, 0) * (theirs > 0)
        owed = excess * self.network.slopes(theirs - excess / 2)  # the slope halfway stands for the whole way
        return owed[:, :count] + owed[:, count : 2 * count]


def as_scores(cells: Rows, logits: ndarray) -> Rows:
    """In (0, 1]: the square root of the chance of being the one that is chosen from among the candidates."""
    return cells.with_values(np.sqrt(softmax(cells, logits)) + 1e-12)
