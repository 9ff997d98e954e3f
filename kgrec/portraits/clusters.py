"""Ward's tree over a sample proposes the number of clusters, and K-means settles who is in each."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy import ndarray
from scipy.cluster.hierarchy import fcluster, ward
from scipy.cluster.vq import vq
from scipy.spatial.distance import pdist, squareform

from kgrec.arrays.rows import Rows
from kgrec.errors import InputError
from kgrec.portraits import FEWEST

SAMPLE = 2500  # the tree's time and memory grow with its square
MOST_PROPOSED = 16
MOST = 100
AS_GOOD = 0.06  # of what the best silhouette lacks to 1: the vaguer the clusters, the less a small lead means


@dataclass
class Clusters:
    members: ndarray  # each point's cluster; the largest is 0
    centres: ndarray
    proposed: int
    sample: ndarray  # the points in the tree
    tree: ndarray  # as SciPy's linkage matrix
    silhouette: float  # of the sample: near 1 for clusters that stand apart, near 0 where they merge

    @classmethod
    def fit(cls, points: ndarray, k: int | None, seed: int) -> Clusters:
        sample = sampled(np.arange(len(points)), SAMPLE, seed)
        most = min(len(points) // FEWEST, len(np.unique(points[sample].round(5), axis=0)), MOST)
        if k is not None and not 1 <= k <= max(most, 1):
            raise InputError(
                f"k must be from 1 to {max(most, 1)}, not {k}: {len(points)} users have topics to go by, "
                f"each portrait needs {FEWEST} and a taste of its own, and the limit is {MOST}"
            )
        if most < 2:
            centre = points.sum(axis=0, keepdims=True) / max(len(points), 1)
            return cls(np.zeros(len(points), int), centre, 1, sample, np.empty((0, 4)), 0.0)
        distances = pdist(points[sample])
        tree, distances = ward(distances), squareform(distances.astype(np.float32))
        proposed = _proposed(points[sample], tree, distances, min(most, MOST_PROPOSED))
        members = k_means(points, means(points[sample], _cut(tree, k or proposed)))
        members = np.argsort(np.argsort(-np.bincount(members), kind="stable"))[members]
        return cls(members, means(points, members), proposed, sample, tree, silhouette(distances, members[sample]))


def sampled(values: ndarray, most: int, seed: int) -> ndarray:
    return np.sort(np.random.default_rng(seed).choice(values, min(most, len(values)), replace=False))


def means(points: ndarray, members: ndarray) -> ndarray:
    """Of each cluster's points."""
    return by_cluster(members).shares().to_scipy() @ points


def by_cluster(members: ndarray) -> Rows:
    """Clusters x points, all 1."""
    return Rows.one_each(members, members.max(initial=0) + 1).transposed()


def k_means(points: ndarray, centres: ndarray) -> ndarray:
    members = np.full(len(points), -1)
    for _ in range(100):
        earlier, members = members, _topped_up(points, centres, vq(points, centres, check_finite=False)[0])
        if (earlier == members).all():
            break
        centres = means(points, members)
    return members


def silhouette(distances: ndarray, members: ndarray) -> float:
    members = np.unique(members, return_inverse=True)[1]
    sizes, own = np.bincount(members), (members, np.arange(len(members)))
    if len(sizes) < 2:
        return 0.0
    totals = by_cluster(members).to_scipy() @ distances
    within = totals[own] / np.maximum(sizes[members] - 1, 1)
    totals[own] = np.inf
    between = (totals / sizes[:, None]).min(axis=0)
    return float(np.mean((between - within) / np.maximum(between, within).clip(1e-12) * (sizes[members] > 1)))


def _proposed(points: ndarray, tree: ndarray, distances: ndarray, most: int) -> int:
    """The cut whose clusters stand furthest apart. Of equally good ones, the nearest to one more than the factors."""
    counts = np.arange(2, most + 1)
    widths = np.array([silhouette(distances, k_means(points, means(points, _cut(tree, n)))) for n in counts.tolist()])
    good = counts[widths >= widths.max() - AS_GOOD * (1 - widths.max())]
    return int(good[np.abs(good - points.shape[1] - 1).argmin()])


def _cut(tree: ndarray, count: int) -> ndarray:
    """By the order of the merges and not their heights, so that ties cannot give fewer clusters."""
    ranked = np.column_stack([tree[:, :2], np.arange(len(tree)), tree[:, 3]])
    return fcluster(ranked, len(tree) - count + 0.5, "distance") - 1


def _topped_up(points: ndarray, centres: ndarray, members: ndarray) -> ndarray:
    """A cluster too small to describe takes the nearest points that the others can spare."""
    sizes = np.bincount(members, minlength=len(centres))
    for cluster in np.flatnonzero(sizes < FEWEST):
        for point in np.argsort(((points - centres[cluster]) ** 2).sum(axis=1), kind="stable"):
            if sizes[cluster] == FEWEST:
                break
            if sizes[members[point]] > FEWEST:
                sizes[members[point]] -= 1
                members[point] = cluster
                sizes[cluster] += 1
    return members
