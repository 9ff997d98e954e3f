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


def precision(found: ndarray, relevant_counts: ndarray) -> ndarray:
    return found.mean(axis=1)


def recall(found: ndarray, relevant_counts: ndarray) -> ndarray:
    return found.sum(axis=1) / np.maximum(relevant_counts, 1)


def f1(found: ndarray, relevant_counts: ndarray) -> ndarray:
    return 2 * found.sum(axis=1) / (found.shape[1] + relevant_counts)


def average_precision(found: ndarray, relevant_counts: ndarray) -> ndarray:
    """As in trec_eval, the sum is divided by all the relevant items, even where k has no room for them."""
    precisions = found.cumsum(axis=1) / np.arange(1, found.shape[1] + 1)
    return (precisions * found).sum(axis=1) / np.maximum(relevant_counts, 1)


def hit_rate(found: ndarray, relevant_counts: ndarray) -> ndarray:
    return found.any(axis=1).astype(float)


METRICS = {
    "ndcg": ndcg,
    "precision": precision,
    "recall": recall,
    "f1": f1,
    "map": average_precision,
    "hit_rate": hit_rate,
}
