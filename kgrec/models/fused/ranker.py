"""From the sources' scores for some candidates to one score each."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy import ndarray

from kgrec.arrays.kernels import kernel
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
        by_cell = np.empty((len(cells.columns), len(scores)), np.float32)
        highest = np.zeros((len(cells), len(scores)), np.float32)
        _by_cell(cells.starts, np.concatenate(scores, dtype=np.float32), by_cell, highest)
        return cls(cells, by_cell, traits, highest if best is None else best)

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
        scores, best = np.ascontiguousarray(evidence.scores), np.ascontiguousarray(evidence.best)
        _scale(evidence.cells.starts, scores, best, self.sizes, np.asarray(evidence.traits, np.float32), features)
        return features

    def logits(self, evidence: Evidence) -> ndarray:
        return self.network.scores(self.features(evidence))

    def effects(self, features: ndarray, cells: ndarray) -> ndarray:
        """For some of one query's candidates, by signal: how much the logit owes to that signal saying more for the
        item than for the usual candidate. What all the candidates share is no reason for one."""
        count, (excess, halfway) = len(self.sizes), np.empty((2, len(cells), features.shape[1]), np.float32)
        _excess(cells, features, excess, halfway)
        owed = excess * self.network.slopes(halfway)  # the slope halfway stands for the whole way
        return owed[:, :count] + owed[:, count : 2 * count]


def as_scores(cells: Rows, logits: ndarray) -> Rows:
    """In (0, 1]: the square root of the chance of being the one that is chosen from among the candidates."""
    return cells.with_values(np.sqrt(softmax(cells, logits)) + 1e-12)


@kernel
def _by_cell(starts: ndarray, by_signal: ndarray, by_cell: ndarray, highest: ndarray) -> None:
    """From each signal's scores, end to end, to cells x signals; and each row's highest."""
    cells, signals = by_cell.shape
    for row in range(len(starts) - 1):
        for signal in range(signals):
            most = highest[row, signal]
            for cell in range(starts[row], starts[row + 1]):
                score = by_cell[cell, signal] = by_signal[signal * cells + cell]
                most = max(most, score)
            highest[row, signal] = most


@kernel
def _scale(starts: ndarray, scores: ndarray, best: ndarray, sizes: ndarray, traits: ndarray, features: ndarray) -> None:
    count, one = len(sizes), np.float32(1)
    for row in range(len(starts) - 1):
        for cell in range(starts[row], starts[row + 1]):
            for signal in range(count):
                score, highest = scores[cell, signal], best[row, signal]
                features[cell, signal] = math.copysign(math.log(one + abs(score) / sizes[signal]), score)
                features[cell, count + signal] = max(min(score / highest, one), -one) if highest > 0 else 0
            for j in range(traits.shape[1]):
                features[cell, 2 * count + j] = traits[cell, j]
            features[cell, features.shape[1] - 1] = 1


@kernel
def _excess(cells: ndarray, features: ndarray, excess: ndarray, halfway: ndarray) -> None:
    """How far these cells' features are above the usual, and the features halfway there."""
    count, width = features.shape
    usual = np.zeros(width, np.float32)
    for cell in range(count):
        for j in range(width):
            usual[j] += features[cell, j]
    for at, cell in enumerate(cells):
        for j in range(width):
            own = features[cell, j]
            excess[at, j] = max(own - usual[j] * USUAL_SHARE / count, 0) if own > 0 else 0
            halfway[at, j] = own - excess[at, j] / 2
