"""Factor analysis: principal components of the correlations, turned by varimax with Kaiser's normalisation."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy import ndarray

from kgrec.arrays.rows import blocks

MOST_FACTORS = 15
BLOCK = 10_000  # rows at a time, so that no second matrix is as large as the first


@dataclass
class RotatedFactors:
    means: ndarray
    deviations: ndarray
    eigenvalues: ndarray  # all of them, the greatest first
    loadings: ndarray  # labels x factors: their correlations

    @classmethod
    def fit(cls, matrix: ndarray) -> RotatedFactors:
        """Keeps the factors whose eigenvalue is above 1, and always the first. A constant label loads on none."""
        count, width = max(len(matrix), 1), matrix.shape[1]
        means, covariances = matrix.sum(axis=0, dtype=float) / count, np.zeros((width, width))
        for rows in blocks(len(matrix), BLOCK):
            centred = matrix[rows] - means
            covariances += centred.T @ centred / count
        deviations = np.sqrt(covariances.diagonal())
        deviations = np.where(deviations > 1e-6, deviations, np.inf)
        eigenvalues, vectors = np.linalg.eigh(covariances / np.outer(deviations, deviations))
        eigenvalues, vectors = eigenvalues[::-1].clip(0), vectors[:, ::-1]
        kept = min(max(np.count_nonzero(eigenvalues > 1 + 1e-9), eigenvalues.any()), MOST_FACTORS)
        loadings = varimax(vectors[:, :kept] * np.sqrt(eigenvalues[:kept]))
        loadings = loadings[:, np.argsort(-(loadings**2).sum(axis=0), kind="stable")]
        return cls(means, deviations, eigenvalues, loadings * np.where((loadings**3).sum(axis=0) < 0, -1, 1))

    @property
    def variances(self) -> ndarray:
        """How many labels' worth of variance each factor explains."""
        return (self.loadings**2).sum(axis=0)

    def weights(self) -> ndarray:
        """Labels x factors: what turns labels, less their means, into scores of variance 1."""
        return np.linalg.solve(self.loadings.T @ self.loadings, self.loadings.T).T / self.deviations[:, None]


def varimax(loadings: ndarray) -> ndarray:
    """Turn the factors until each label loads on as few as it can."""
    if loadings.shape[1] < 2:
        return loadings
    lengths = np.maximum(np.linalg.norm(loadings, axis=1, keepdims=True), 1e-9)
    turned = loadings / lengths
    # Kaiser's rotations of one pair at a time. The usual SVD iteration stalls on factors of equal strength.
    pairs = np.column_stack(np.triu_indices(loadings.shape[1], 1))
    for _ in range(200):
        widest = 0.0
        for pair in pairs:
            plane = turned[:, pair] @ [1, 1j]
            angle = np.angle((plane**4).sum() - (plane**2).sum() ** 2 / len(plane)) / 4
            plane *= np.exp(-1j * angle)
            turned[:, pair] = np.column_stack([plane.real, plane.imag])
            widest = max(widest, abs(angle))
        if widest < 1e-7:
            break
    return turned * lengths
