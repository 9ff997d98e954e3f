"""How alike items are, by their features and by their meaning. Both follow changes without training."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy import ndarray

from kgrec.arrays.parallel import by_blocks, single_threaded_blas
from kgrec.arrays.rows import Rows

POSTINGS = 400  # rows kept for each feature, so that a hub costs no more than any other
EMBEDDING_SIZE = 160
WHITENING = 0.125  # damps the few directions along which all texts vary most


@dataclass
class Features:
    """Each row's features, and each feature's strongest rows."""

    rows: Rows
    postings: Rows

    @classmethod
    def of(cls, rows: Rows) -> Features:
        return cls(rows, rows.transposed().top(POSTINGS))

    def nearest(self, table: Rows, changed: ndarray, n: int, hub_damping: float = 0.0) -> Rows:
        """`table`, each row's n nearest others, brought up to date for the changed rows."""
        height = len(self.rows)
        damping = np.maximum(self.rows.column_counts(), 1) ** -hub_damping

        def find(block: ndarray) -> Rows:
            own = self.rows.take(changed[block])
            own = own.with_values(own.values * damping[own.columns])
            found = own.top(30).times(self.postings, 2 * n, Rows.one_each(changed[block], height))
            return found.with_values(own.dots_at(self.rows, found)).top(n)

        fresh = Rows.empty(0).with_rows(changed, by_blocks(len(changed), find), height)
        if len(changed) == height:
            return fresh
        is_changed = np.isin(np.arange(height), changed)
        back = fresh.transposed()  # nearness is mutual, so that is where the changed rows now belong
        kept = table.where(~is_changed[table.columns] & ~is_changed[table.rows]).take(np.arange(height))
        return Rows.summed([fresh, kept, back.where(~is_changed[back.rows])], n)


@dataclass
class Embeddings:
    """BERT vectors, centred on the corpus's mean and cut down to its main directions. All zero for no text."""

    vectors: ndarray
    mean: ndarray
    projection: ndarray

    @classmethod
    def empty(cls) -> Embeddings:
        return cls(np.empty((0, 0), np.float32), np.empty(0, np.float32), np.empty((0, 0), np.float32))

    def with_rows(self, rows: ndarray, height: int, encoded: list[bytes]) -> Embeddings:
        """The first rows that are given fix the mean and the directions."""
        given = [at for at, vector in enumerate(encoded) if vector]
        raw = np.frombuffer(b"".join(encoded), np.float32).reshape(len(given), -1) if given else None
        space = self._fitted(raw) if raw is not None and not len(self.vectors) else self
        vectors = np.zeros((height, space.projection.shape[1]), np.float32)
        vectors[: len(self.vectors), : self.vectors.shape[1]] = self.vectors
        vectors[rows] = 0
        if raw is not None and raw.shape[1] == len(space.mean):
            projected = (raw - space.mean) @ space.projection
            vectors[rows[given]] = projected / np.maximum(np.linalg.norm(projected, axis=1, keepdims=True), 1e-9)
        return Embeddings(vectors, space.mean, space.projection)

    def _fitted(self, raw: ndarray) -> Embeddings:
        mean = raw.sum(axis=0) / (len(raw) + 5)  # a few texts say little about the mean
        centred = raw - mean
        with single_threaded_blas():
            variances, directions = np.linalg.eigh((centred.T @ centred).astype(float))
        scaled = directions * (variances.clip(0) + variances.mean() + 1e-9) ** -WHITENING
        return Embeddings(self.vectors, mean, scaled[:, ::-1][:, :EMBEDDING_SIZE].astype(np.float32))
