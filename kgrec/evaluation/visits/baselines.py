"""The baselines that need no network. Each comes in several settings, among which validation picks."""

from collections.abc import Iterator
from itertools import product

import numpy as np
from numpy import ndarray

from kgrec.arrays.rows import Rows
from kgrec.models.agent.reactions import are_graded
from kgrec.models.agent.tastes import FIXED, Tastes, mean_dislike, outer, sums
from kgrec.models.agent.visits import Policy, pool_scores
from kgrec.models.als import Als
from kgrec.models.base import Training

LEAST_RATINGS = (1, 2, 3, 5, 10, 20, 50)
SIZES, PENALTIES, BIAS_PENALTY, ROUNDS = (8, 24), (2, 4, 8, 12, 16, 32), 4.0, 8
OPTIMISMS = (0.03, 0.1, 0.3, 1.0)


def popularities(reactions: Rows) -> Iterator[tuple[str, Policy]]:
    """The highest mean rating first. An item with too few ratings counts as an average one."""

    def policy(values: ndarray) -> Policy:
        return lambda known, pools: values[pools][:, None]

    counts, totals = reactions.column_counts(), np.bincount(reactions.columns, reactions.values, reactions.width)
    if not are_graded(reactions):
        yield "most liked", policy(totals)
        return
    means = totals / np.maximum(counts, 1)
    for least in LEAST_RATINGS:
        yield f"at least {least} ratings", policy(np.where(counts >= least, means, means[counts > 0].mean()))


def factorisations(training: Training, reactions: Rows) -> Iterator[tuple[str, Tastes]]:
    """Matrix factorisation with biases. Where nothing is disliked that has nothing to fit, and `als` stands in."""
    if not are_graded(reactions):
        for choice in Als.choices:
            yield f"als, penalty {choice['penalty']:g}", Tastes.of_usage(Als.fit(training, **choice).vectors)
        return
    for size, penalty in product(SIZES, PENALTIES):
        rng = np.random.default_rng(training.settings.seed)
        yield f"size {size}, penalty {penalty}", _factorised(reactions, size, penalty, rng)


def linucb(tastes: Tastes, optimism: float) -> Policy:
    """An upper confidence bound on a linear reward (Li et al., 2010). With no optimism, the likeliest reward."""

    def policy(known: Rows, pools: ndarray) -> ndarray:
        scores = pool_scores(tastes.of(known)[:, None], tastes.vectors, pools)
        for row, pool in enumerate(pools if optimism else ()):
            vectors, precision = tastes.vectors[pool], tastes.precision_after(known.columns[known.span(row)])
            scores[row] += optimism * np.sqrt((vectors @ np.linalg.inv(precision) * vectors).sum(axis=1))
        return scores

    return policy


def _factorised(reactions: Rows, size: int, penalty: float, rng: np.random.Generator) -> Tastes:
    """By alternating least squares. An item is (1, its bias, its factors); a user is (their bias, 1, theirs)."""

    def solved(rows: Rows, others: ndarray, mean: ndarray, precision: ndarray) -> ndarray:
        grams, targets = sums(rows, others, outer(others))
        return np.linalg.solve(grams + precision, (targets + precision @ mean)[..., None])[..., 0].astype(np.float32)

    user = np.array([reactions.values.mean(), 1, *[0] * size]), np.diag([BIAS_PENALTY, FIXED, *[penalty] * size])
    item = np.array([1, 0, *[0] * size]), np.diag([FIXED, BIAS_PENALTY, *[penalty] * size])
    vectors = (item[0] + rng.standard_normal((reactions.width, size + 2)) * [0, 0, *[0.1] * size]).astype(np.float32)
    by_item = reactions.transposed()
    for _ in range(ROUNDS):
        vectors = solved(by_item, solved(reactions, vectors, *user), *item)
    return Tastes(vectors, *user, mean_dislike(reactions))
