"""`spectral`: the main directions of usage and the knowledge graph together, by a truncated SVD."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy import ndarray

from kgrec.data.queries import Queries
from kgrec.models.base import Basis, Model, Training
from kgrec.models.item_to_item import balanced
from kgrec.models.scores import Factors, Scores

SIZE = 192
GRAPH_WEIGHT = 0.3
PASSES = 4


@dataclass
class Spectral(Model):
    vectors: ndarray
    basis, cost = Basis.USAGE, 32

    @classmethod
    def fit(cls, training: Training) -> Self:
        from scipy.sparse import vstack

        liked, places = training.data.liked, training.data.catalogue.neighbours.rows
        usage, graph = balanced(liked).to_scipy(), places.to_scipy().T
        matrix = vstack([usage, GRAPH_WEIGHT * graph], "csr", np.float32)
        matrix = matrix[np.diff(matrix.indptr) > 1]
        size = min(SIZE, 1 + liked.width // 8)
        basis = np.random.default_rng(training.settings.seed).standard_normal((liked.width, size), np.float32)
        step = max(50_000, liked.width)  # each slice also costs a pass over the basis
        for _ in range(PASSES):  # subspace iteration, in slices that bound the memory
            slices = (matrix[start : start + step] for start in range(0, matrix.shape[0], step))
            basis = sum((part.T @ (part @ basis) for part in slices), np.zeros_like(basis))
            variances, directions = np.linalg.eigh((basis.T @ basis).astype(float))
            scales = (variances > 1e-7 * variances.max()) / np.sqrt(np.maximum(variances, 1e-30))
            basis = basis @ (directions * scales).astype(np.float32)
        return cls(basis / np.sqrt(np.linalg.norm(basis, axis=1, keepdims=True) + 1e-9))

    def score(self, queries: Queries) -> Scores:
        return Factors(queries, queries.liked.dense_times(self.vectors), self.vectors)
