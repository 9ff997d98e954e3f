"""Ranking metrics, one value for each user."""

import numpy as np
from numpy import ndarray

from kgrec.arrays.rows import Rows


def hits(ranked: Rows, relevant: Rows, k: int) -> ndarray:
    """Users x k: whether the item at each rank is relevant. A short list misses at the ranks that it lacks."""
    ranked = ranked.where(ranked.ranks < k)
    found = np.zeros((len(ranked), k), bool)
    found[ranked.rows, ranked.ranks] = relevant.at(ranked) > 0
    return found


def ndcg(found: ndarray, relevant_counts: ndarray) -> ndarray:
    discounts = 1 / np.log2(np.arange(found.shape[1]) + 2)
    return found @ discounts / discounts.cumsum()[np.clip(relevant_counts, 1, found.shape[1]) - 1]
