"""What an item's text and its place in the graph say, as one dense vector. It needs no events, and no retraining."""

from dataclasses import dataclass

import numpy as np
from numpy import ndarray

from kgrec.arrays.rows import Rows
from kgrec.data.catalogue import Catalogue

SIZE = 64  # of each basis
PASSES = 4


@dataclass
class Content:
    """An item is placed by its nearest others, in the main directions of those neighbour lists."""

    words: ndarray  # items x directions; only where there are no BERT vectors
    graph: ndarray

    @classmethod
    def fit(cls, catalogue: Catalogue, rng: np.random.Generator, words: bool = True, graph: bool = True) -> "Content":
        nothing = Rows.empty(0)
        alike = catalogue.alike_in_text if words and not catalogue.embeddings.vectors.size else nothing
        return cls(_basis(alike, rng), _basis(catalogue.walks if graph else nothing, rng))

    def vectors(self, catalogue: Catalogue, items: ndarray) -> ndarray:
        """All zero for an item with no text and no edges."""
        parts = (
            Rows.one_each(items, len(catalogue)).dense_times(catalogue.embeddings.vectors),
            catalogue.alike_in_text.take(items).dense_times(self.words),
            catalogue.walks.take(items).dense_times(self.graph),
        )
        return np.hstack([part / np.maximum(np.linalg.norm(part, axis=1, keepdims=True), 1e-12) for part in parts])


def _basis(neighbours: Rows, rng: np.random.Generator) -> ndarray:
    """By subspace iteration. It has one column even with no neighbours, so that a layer always has an input."""
    if not len(neighbours.columns):
        return np.zeros((0, 1), np.float32)
    matrix = neighbours.shares().to_scipy()
    basis = rng.standard_normal((neighbours.width, min(SIZE, 1 + len(neighbours) // 4)), np.float32)
    for _ in range(PASSES):
        basis = np.linalg.qr(matrix @ (matrix @ basis))[0]
    return np.ascontiguousarray(basis)
