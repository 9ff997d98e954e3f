"""`ease`: each item regressed on all the others, in closed form (Steck, 2019), on degree-normalised likings."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy import ndarray

from kgrec.arrays.parallel import by_blocks
from kgrec.arrays.rows import Rows, blocks
from kgrec.models.base import Basis, Training
from kgrec.models.item_to_item import ItemToItem, balanced

PENALTY = 20  # times the mean of the Gram matrix's diagonal, so that it suits any size
NEIGHBOURS = 400
USER_DAMPING = 0.25
MAX_SOLVED = 7000  # the side of the one dense matrix: 200 MB
MAX_ITEMS = 25_000  # when users are the side that is solved


@dataclass
class Ease(ItemToItem):
    basis = Basis.USAGE

    @classmethod
    def fit(cls, training: Training) -> Self:
        """Only the most liked items take part, if there are too many."""
        liked = training.data.liked
        liked = liked.take(np.flatnonzero(liked.lengths > 1))
        counts = liked.column_counts()
        limit = MAX_ITEMS if len(liked) <= MAX_SOLVED else MAX_SOLVED
        items = np.sort(np.argsort(-counts, kind="stable")[: min(limit, np.count_nonzero(counts))])
        if not len(items):
            return cls(Rows.empty(0))
        matrix = balanced(liked, USER_DAMPING).to_scipy()[:, items]
        hat = _hat_rows(matrix, PENALTY * float(np.sum(matrix.data**2)) / len(items))

        def neighbours(rows: ndarray) -> Rows:
            block = hat(rows)
            block[np.arange(len(rows)), rows] = 0
            best = Rows.top_of_dense(block, NEIGHBOURS)
            return Rows.of(best.lengths, items[best.columns], best.values, liked.width)

        return cls(Rows.empty(0).with_rows(items, by_blocks(len(items), neighbours, 256), liked.width))


def _hat_rows(matrix: Any, penalty: float) -> Callable[[ndarray], ndarray]:
    """Rows of EASE's weights, H[i, j] / (1 - H[j, j]) with H = (X'X + penalty)^-1 X'X; the diagonal aside."""
    by_item = matrix.T.tocsr()
    if matrix.shape[1] <= matrix.shape[0]:
        inverse = _inverse(by_item, matrix, penalty)
        scale = -1 / inverse.diagonal()
        return lambda rows: inverse[rows] * scale
    # With fewer users, the same H is X' (XX' + penalty)^-1 X.
    inverse = _inverse(matrix, by_item, penalty)
    diagonal = np.concatenate(
        [(by_item[rows] * (by_item[rows] @ inverse)).sum(axis=1) for rows in blocks(by_item.shape[0], 1000)]
    )
    scale = 1 / (1 - diagonal)
    return lambda rows: np.multiply((by_item @ (by_item[rows] @ inverse).T).T, scale, order="C")


def _inverse(left: Any, right: Any, penalty: float) -> ndarray:
    """(left @ right + penalty)^-1, in the memory of one matrix."""
    from scipy.linalg import lapack

    size = left.shape[0]
    gram = np.empty((size, size), np.float32)
    for rows in blocks(size, 500):
        gram[rows] = (left[rows] @ right).toarray()
    gram[np.diag_indices(size)] += penalty
    factor, _ = lapack.spotrf(gram.T, overwrite_a=True)
    half = lapack.spotri(factor, overwrite_c=True)[0].T  # the lower triangle
    for start in range(0, size, 500):
        stop = start + 500
        half[start:stop, stop:] = half[stop:, start:stop].T
        half[start:stop, start:stop] += np.tril(half[start:stop, start:stop], -1).T
    return half
