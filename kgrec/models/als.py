"""`als`: matrix factorisation for implicit feedback, by alternating least squares (Hu, Koren and Volinsky, 2008)."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy import ndarray

from kgrec.arrays.kernels import kernel
from kgrec.arrays.rows import Rows
from kgrec.data.queries import Queries
from kgrec.models.base import Basis, Model, Training
from kgrec.models.scores import Factors, Scores

SIZE = 64
CONFIDENCE = 20.0  # what a liking counts for, above the 1 of any other cell
EPOCHS = 8
STEPS = 5  # of conjugate gradients


@dataclass
class Als(Model):
    """A user's vector is solved for when they ask, so none is stored."""

    vectors: ndarray  # whitened
    basis, cost = Basis.USAGE, 30
    choices = ({"penalty": 50.0}, {"penalty": 25.0}, {"penalty": 90.0})

    @classmethod
    def fit(cls, training: Training, penalty: float = 50.0) -> Self:
        liked = training.data.liked
        sides = (liked, liked.transposed())
        vectors = np.random.default_rng(training.settings.seed).standard_normal((liked.width, SIZE), np.float32) / 10
        for side in sides * EPOCHS:
            whitening = _whitening(vectors, penalty)
            vectors = _solved(side, vectors @ whitening) @ whitening.T
        return cls(vectors @ _whitening(vectors, penalty))

    def score(self, queries: Queries) -> Scores:
        return Factors(queries, _solved(queries.liked, self.vectors), self.vectors)


def _whitening(vectors: ndarray, penalty: float) -> ndarray:
    """In the space that this maps to, the part of the normal equations that all rows share is the identity."""
    gram = (vectors.T @ vectors).astype(float) + penalty * np.eye(SIZE)
    return np.linalg.inv(np.linalg.cholesky(gram)).T.astype(np.float32)


def _solved(liked: Rows, whitened: ndarray) -> ndarray:
    """For each row, solve (I + sum of c v v') x = sum of (r + c) v over its likings r, whose confidence is c."""
    solutions, work = np.zeros((len(liked), SIZE), np.float32), np.empty((3, SIZE), np.float32)
    dense_conjugate_gradients(*liked.parts, whitened, solutions, work)
    return solutions


@kernel
def dense_conjugate_gradients(
    starts: ndarray, items: ndarray, likings: ndarray, v: ndarray, x: ndarray, work: ndarray
) -> None:
    direction, image, residual = 0, 1, 2  # the rows of `work`
    confidence = np.float32(CONFIDENCE)
    for row in range(len(starts) - 1):
        for j in range(SIZE):
            work[residual, j] = 0
        for i in range(starts[row], starts[row + 1]):
            item, weight = items[i], likings[i] + likings[i] * confidence
            if item < len(v):
                for j in range(SIZE):
                    work[residual, j] += weight * v[item, j]
        error = np.inf
        for step in range(STEPS):
            before, error = error, 1e-30
            for j in range(SIZE):
                error += work[residual, j] ** 2
            for j in range(SIZE):
                turned = error / before * work[direction, j] if step else 0.0
                work[image, j] = work[direction, j] = work[residual, j] + turned
            for i in range(starts[row], starts[row + 1]):
                item, along = items[i], likings[i] - likings[i]  # a zero of the arrays' own precision
                if item < len(v):
                    for j in range(SIZE):
                        along += v[item, j] * work[direction, j]
                    along *= likings[i] * confidence
                    for j in range(SIZE):
                        work[image, j] += along * v[item, j]
            curvature = 1e-30
            for j in range(SIZE):
                curvature += work[direction, j] * work[image, j]
            for j in range(SIZE):
                x[row, j] += error / curvature * work[direction, j]
                work[residual, j] -= error / curvature * work[image, j]
