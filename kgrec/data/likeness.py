"""How alike items are, by their features and by their meaning. Both follow changes without training."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from numpy import ndarray

from kgrec.arrays.parallel import by_blocks, single_threaded_blas
from kgrec.arrays.rows import Rows, blocks

POSTINGS = 400  # rows kept for each feature, so that a hub costs no more than any other
EMBEDDING_SIZE = 160
LANDMARKS = 3000
CLOSENESS = 4  # closeness is e to the power of this times the cosine
WHITENING = 0.125  # damps the few directions along which all texts vary most


@dataclass
class Features:
    """Each row's features, and each feature's strongest rows."""

    rows: Rows
    postings: Rows

    @classmethod
    def of(cls, rows: Rows) -> Features:
        return cls(rows, rows.transposed().top(POSTINGS))

    def with_rows(self, changed: ndarray, fresh: Rows, height: int) -> Features:
        """Only the features of the changed rows are ranked again. A full list that loses a row stays one short."""
        rows = self.rows.with_rows(changed, fresh, height)
        if len(changed) == height:
            return Features.of(rows)
        features = np.union1d(self.rows.take(changed).columns, fresh.columns)
        gained = Rows.from_cells(fresh.columns, fresh.spread(changed), fresh.values, rows.width, height).take(features)
        ranked = Rows.summed([_without(self.postings.take(features), changed), gained], POSTINGS)
        return Features(rows, self.postings.with_rows(features, ranked, rows.width))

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
        stale = np.flatnonzero(_are_among(table, changed))
        others = np.setdiff1d(np.union1d(fresh.columns, table.starts.searchsorted(stale, "right") - 1), changed)
        back = fresh.transposed().take(others)  # nearness is mutual, so that is where the changed rows now belong
        theirs = Rows.summed([_without(table.take(others), changed), back], n)
        return table.with_rows(np.concatenate([changed, others]), Rows.stacked([fresh.take(changed), theirs]), height)


def _are_among(cells: Rows, columns: ndarray) -> ndarray:
    wanted = np.zeros(cells.width, bool)
    wanted[columns[columns < cells.width]] = True
    return wanted[cells.columns]


def _without(cells: Rows, columns: ndarray) -> Rows:
    return cells.where(~_are_among(cells, columns))


@dataclass
class Embeddings:
    """BERT vectors, centred on the corpus's mean and cut down to its main directions. All zero for no text."""

    vectors: ndarray
    crowding: ndarray  # how close each is to the corpus at large; a crowded item is a weaker match at the same cosine
    mean: ndarray
    projection: ndarray
    landmarks: ndarray  # a sample of the vectors, which stands for the corpus

    @classmethod
    def empty(cls) -> Embeddings:
        vector, matrix = np.empty(0, np.float32), np.empty((0, 0), np.float32)
        return cls(matrix, vector, vector, matrix, matrix)

    def with_rows(self, rows: ndarray, height: int, encoded: list[bytes]) -> Embeddings:
        """The first rows that are given fix the mean, the directions and the landmarks."""
        given = rows[[at for at, vector in enumerate(encoded) if vector]]
        raw = np.frombuffer(b"".join(encoded), np.float32).reshape(len(given), -1) if len(given) else None
        with single_threaded_blas():
            space = self._fitted(raw) if raw is not None and not len(self.vectors) else self
            vectors, crowding = np.zeros((height, space.projection.shape[1]), np.float32), np.zeros(height, np.float32)
            vectors[: len(self.vectors), : self.vectors.shape[1]] = self.vectors
            crowding[: len(self.crowding)] = self.crowding
            vectors[rows] = crowding[rows] = 0
            if raw is not None and raw.shape[1] == len(space.mean):
                vectors[given] = space._projected(raw)
                for block in blocks(len(given), 2000):
                    cosines = vectors[given[block]] @ space.landmarks.T
                    crowding[given[block]] = np.log(np.exp(CLOSENESS * cosines * (cosines < 0.99)).mean(axis=1))
        return replace(space, vectors=vectors, crowding=crowding)

    def _projected(self, raw: ndarray) -> ndarray:
        projected = (raw - self.mean) @ self.projection
        return projected / np.maximum(np.linalg.norm(projected, axis=1, keepdims=True), 1e-9)

    def _fitted(self, raw: ndarray) -> Embeddings:
        mean = raw.sum(axis=0) / (len(raw) + 5)  # a few texts say little about the mean
        centred = raw - mean
        variances, directions = np.linalg.eigh((centred.T @ centred).astype(float))
        scaled = directions * (variances.clip(0) + variances.mean() + 1e-9) ** -WHITENING
        space = replace(self, mean=mean, projection=scaled[:, ::-1][:, :EMBEDDING_SIZE].astype(np.float32))
        return replace(space, landmarks=space._projected(raw[:: 1 + len(raw) // LANDMARKS]))
