"""Item vectors, and a user's taste: the weights that turn those vectors into the rewards that the user gives."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import cast

import numpy as np
from numpy import ndarray

from kgrec.arrays.rows import Rows
from kgrec.models.agent.reactions import are_graded
from kgrec.models.als import CONFIDENCE, Als
from kgrec.models.base import Training
from kgrec.models.spectral import Spectral

LEARNED = 20  # numbers in an item's vector that are fitted to the rewards
GIVEN = 11  # and those that are the main directions of the other models' vectors
ROUNDS = 20
MOST_FITTED = 20_000  # users, and items: the most active. The other items get their prior
RIDGE = 300.0  # on the regression from the other models' vectors, at unit variance, to the fitted numbers
LEAST_NOISE = 0.01
FIXED = 1e6  # the prior precision of a weight that is the same for everyone


@dataclass
class Tastes:
    """Bayesian linear regression for each user. It needs no training when they react again."""

    vectors: ndarray  # by item; each starts with a 1
    mean: ndarray  # of everyone's tastes
    precision: ndarray  # of everyone's tastes, times the variance of a reward
    dislike: float  # the mean reward of one
    graded: bool = True  # whether the rewards were fitted, and not just what is used

    @classmethod
    def fit(cls, training: Training, reactions: Rows) -> Tastes:
        usage = cast(Als, training.model("als")).vectors
        if not are_graded(reactions):
            return cls.of_usage(usage)._whitened(reactions)
        counts = np.log1p(reactions.column_counts())[:, None]
        described = np.hstack([_standard(usage), _standard(cast(Spectral, training.model("spectral")).vectors)])
        rng = np.random.default_rng(training.settings.seed)
        return _factorised(reactions, np.hstack([3 * _standard(counts), described]), rng)._whitened(reactions)

    @classmethod
    def of_usage(cls, vectors: ndarray) -> Tastes:
        """From the vectors of `als`, under the prior that its own fitting assumes."""
        precision = np.diag([FIXED, *[1 / CONFIDENCE] * vectors.shape[1]])
        return cls(np.insert(vectors, 0, 1, axis=1), np.zeros(len(precision)), precision, -1.0, graded=False)

    @property
    def mixture(self) -> ndarray:
        """The weights at which the parts of `evidence` add up to the most likely taste."""
        return np.array([1, 0, self.dislike, 1], np.float32)

    def of(self, reactions: Rows) -> ndarray:
        return self.mixture @ self.evidence(reactions)

    def evidence(self, reactions: Rows) -> ndarray:
        """Rows x 4 x taste: the pull of the likings' rewards, of the mere likings, of the dislikes and of the prior."""
        rewards = reactions.values
        targets = np.stack([rewards.clip(0), rewards >= 0, rewards < 0], dtype=np.float32)
        evidence = np.empty((len(reactions), len(self.mixture), len(self.mean)), np.float32)
        evidence[:, -1] = self.precision @ self.mean
        for row, span in enumerate(map(reactions.span, range(len(reactions)))):
            items = reactions.columns[span]
            evidence[row, :-1] = targets[:, span] @ self.vectors[items]
            evidence[row] = np.linalg.solve(self.precision_after(items), evidence[row].T).T
        return evidence

    def precision_after(self, items: ndarray) -> ndarray:
        vectors = self.vectors[items]
        return self.precision + vectors.T @ vectors

    def _whitened(self, reactions: Rows) -> Tastes:
        """The same predictions, from vectors that suit a network: uncorrelated, and of unit variance."""
        weights = reactions.column_counts() + 1.0
        moments = self.vectors.T * (weights / weights.sum()) @ self.vectors
        root = np.linalg.cholesky(moments + np.diag(np.diag(moments) * 1e-3 + 1e-8) * (np.arange(len(moments)) > 0))
        inverse = np.linalg.inv(root)
        vectors = (self.vectors @ inverse.T).astype(np.float32)
        return replace(self, vectors=vectors, mean=root.T @ self.mean, precision=inverse @ self.precision @ inverse.T)


def mean_dislike(reactions: Rows) -> float:
    return float(reactions.values[reactions.values < 0].mean())


def sums(reactions: Rows, vectors: ndarray, squares: ndarray) -> tuple[ndarray, ndarray]:
    """For each row, the sum of its columns' `squares`, and the sum of their `vectors` times the rewards."""
    flat = np.ascontiguousarray(squares.reshape(len(squares), -1), np.float32)
    summed = reactions.with_values(np.ones(len(reactions.columns))).dense_times(flat)
    return summed.reshape(-1, *squares.shape[1:]), reactions.dense_times(np.ascontiguousarray(vectors, np.float32))


def outer(vectors: ndarray) -> ndarray:
    return vectors[:, :, None] * vectors[:, None, :]


def _factorised(reactions: Rows, described: ndarray, rng: np.random.Generator) -> Tastes:
    """Variational Bayesian matrix factorisation, which finds its own penalties.

    An item's prior is a regression on how the other models describe it, so one with few ratings takes after its like.
    """
    by_item = reactions.take(_most_active(reactions)).transposed()
    used = _most_active(by_item)
    by_item = by_item.take(used)
    by_user, rewards = by_item.transposed(), by_item.values
    described = np.insert(described, 0, 1, axis=1)
    side = described[used]
    regression = np.linalg.solve(side.T @ side + RIDGE * np.eye(side.shape[1]), side.T)
    directions = np.linalg.eigh((side[:, 1:].T * np.sqrt(by_item.lengths)) @ side[:, 1:])[1][:, ::-1][:, :GIVEN]
    given = np.insert(_standard(described[:, 1:] @ directions), 0, 1, axis=1).astype(np.float32)
    own = slice(given.shape[1], None)

    noise = max(float(rewards.var()), LEAST_NOISE)
    learned = rng.standard_normal((len(used), LEARNED), np.float32) * 0.3
    learned[:, 0] = by_item.reduce(np.add, rewards - rewards.mean()) / (by_item.lengths + 5) / 0.2
    doubts, spread = np.zeros((len(used), LEARNED, LEARNED), np.float32), np.eye(LEARNED)
    mean = np.zeros(given.shape[1] + LEARNED)
    mean[own.start] = 0.2
    variety = np.diag([0.05, *[0.001] * (own.start - 1), *[0.005] * LEARNED])
    for _ in range(ROUNDS):
        vectors = np.hstack([given[used], learned])
        squares = outer(vectors)
        squares[:, own, own] += doubts
        grams, targets = sums(by_user, vectors, squares)
        tastes, covariances = _posteriors(grams / noise, targets / noise, mean, variety)
        mean, squares = tastes.mean(axis=0), outer(tastes) + covariances
        variety = squares.mean(axis=0) - np.outer(mean, mean) + 1e-6 * np.eye(len(mean))
        errors = np.square(rewards).sum() - 2 * (tastes * targets).sum() + (squares * grams).sum()
        noise = max(float(errors) / len(rewards), LEAST_NOISE)

        grams, targets = sums(by_item, tastes[:, own], squares[:, own])
        targets -= np.einsum("ilg,ig->il", grams[:, :, : own.start], given[used])
        priors = side @ (regression @ learned)
        learned, doubts = _posteriors(grams[:, :, own] / noise, targets / noise, priors, spread)
        spread = (learned - priors).T @ (learned - priors) / len(used) + doubts.mean(axis=0)

    vectors = np.hstack([given, described @ (regression @ learned)])
    vectors[used, own] = learned
    return Tastes(vectors, mean, noise * np.linalg.inv(variety), mean_dislike(reactions))


def _most_active(rows: Rows) -> ndarray:
    return np.sort(np.argsort(-rows.lengths, kind="stable")[: min(np.count_nonzero(rows.lengths), MOST_FITTED)])


def _posteriors(grams: ndarray, targets: ndarray, mean: ndarray, covariance: ndarray) -> tuple[ndarray, ndarray]:
    precision = np.linalg.inv(covariance)
    covariances = np.linalg.inv(grams + precision)
    means = np.einsum("rij,rj->ri", covariances, targets + mean @ precision)
    return means.astype(np.float32), covariances.astype(np.float32)


def _standard(vectors: ndarray) -> ndarray:
    centred = vectors - vectors.mean(axis=0)
    return centred / (centred.std() + 1e-9)
