"""A small neural network, trained to put each list's hidden likings first.

It is plain NumPy because serving must start quickly, and scores a list in a tenth of the time that boosted trees take.
"""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy import ndarray

from kgrec.arrays.kernels import kernel
from kgrec.arrays.parallel import small_product
from kgrec.arrays.rows import Rows
from kgrec.errors import WorkspaceError

HIDDEN = (48, 24)
LISTS_A_STEP = 32
RATE = 0.0035
DECAY = 0.15


@dataclass
class Examples:
    """Lists of candidates. A cell's value is the share of its list's attention that it should get."""

    targets: Rows
    features: ndarray  # cells x features
    unit: float = 1.0  # what 1 stands for in `features`
    columns: ndarray | None = None  # the features that `take` gives, if not all

    @classmethod
    def packed(cls, targets: Rows, blocks: Iterable[ndarray], width: int) -> Examples:
        """Standardised features in 16 bits each, as they are most of what training holds in memory."""
        features, start = np.empty((len(targets.columns), width), np.int16), 0
        for block in blocks:
            features[start : start + len(block)] = (block.clip(-31, 31) * 1024).round()
            start += len(block)
        return cls(targets, features, 1 / 1024)

    def take(self, lists: ndarray) -> Examples:
        starts, cells = self.targets.cells_of(lists)
        features = self.features.take(cells, axis=0)
        features = features if self.columns is None else features.take(self.columns, axis=1)
        return Examples(self.targets.of_cells(starts, cells), features * np.float32(self.unit))


@dataclass
class Network:
    """Rectified layers, and beside them a linear term. Features come with a last column of ones."""

    layers: list[ndarray]
    direct: ndarray

    @classmethod
    def initial(cls, features: int, rng: np.random.Generator) -> Network:
        sizes = [features, *HIDDEN]
        layers = [rng.standard_normal(shape, np.float32) * shape[0] ** -0.5 for shape in pairwise(sizes)]
        return cls([*layers, np.zeros(HIDDEN[-1], np.float32)], np.zeros(features, np.float32))

    @classmethod
    def linear(cls, weights: ndarray) -> Network:
        return cls([np.zeros_like(weights)], weights)

    def after(self, mapping: ndarray) -> Network:
        """The network that gives for `features` what this one gives for `features @ mapping`."""
        first, direct = ((mapping @ array).astype(np.float32) for array in (self.layers[0], self.direct))
        return Network([first, *self.layers[1:]], direct)

    def for_unscaled(self, centre: ndarray, spread: ndarray) -> Network:
        mapping = np.diag(1 / spread)
        mapping[-1] -= centre / spread
        return self.after(mapping)

    def scores(self, features: ndarray) -> ndarray:
        return self._outputs(self._activations(features))

    def slopes(self, features: ndarray) -> ndarray:
        """Of the score, along each feature."""
        activations, slopes = self._activations(features), self.layers[-1][None]
        for layer in reversed(range(len(self.layers) - 1)):
            dense_gate(slopes, activations[layer + 1])
            slopes = activations[layer + 1] @ self.layers[layer].T
        return slopes + self.direct

    def loss(self, examples: Examples) -> ndarray:
        """Each list's cross-entropy."""
        shares = softmax(examples.targets, self.scores(examples.features))
        return -examples.targets.reduce(np.add, examples.targets.values * np.log(shares + 1e-12))

    def gradients(self, examples: Examples) -> list[ndarray]:
        targets, activations = examples.targets, self._activations(examples.features)
        scores = self._outputs(activations)
        error = (softmax(targets, scores) * targets.spread(targets.reduce(np.add)) - targets.values) / len(targets)
        gradients = [error @ activations[-1], error @ examples.features]
        back = np.outer(error, self.layers[-1])
        for layer in reversed(range(len(self.layers) - 1)):
            back *= activations[layer + 1] > 0
            gradients.insert(0, activations[layer].T @ back)
            if layer:
                back = back @ self.layers[layer].T
        return gradients

    def trained(
        self, examples: Examples, lists: ndarray, steps: int, jitter: ndarray, rng: np.random.Generator
    ) -> Network:
        """AdamW on these lists, at a rate that falls to nothing, with noise of the size `jitter` on each feature."""
        weights = [array.copy() for array in (*self.layers, self.direct)]
        network = Network(weights[:-1], weights[-1])
        means, squares = ([np.zeros_like(array) for array in weights] for _ in range(2))
        noise = rng.standard_normal((4096, len(self.direct)), np.float32) * jitter
        for step in range(1, steps + 1):
            batch = examples.take(rng.choice(lists, LISTS_A_STEP))
            batch.features += noise.take(rng.integers(len(noise), size=len(batch.features)), axis=0)
            rate = RATE * min(step / 20, 1) * (1 - step / steps)
            for array, gradient, mean, square in zip(weights, network.gradients(batch), means, squares, strict=True):
                mean += 0.1 * (gradient - mean)
                square += 0.01 * (gradient**2 - square)
                array -= rate * (mean / (np.sqrt(square / (1 - 0.99**step)) + 1e-8) + DECAY * array)
        if not all(np.isfinite(array).all() for array in weights):
            raise WorkspaceError("training the ranker diverged")
        return network

    def _activations(self, features: ndarray) -> list[ndarray]:
        activations = [features]
        for layer in self.layers[:-1]:
            activations.append(small_product(activations[-1], layer))
            dense_rectify(activations[-1])
        return activations

    def _outputs(self, activations: list[ndarray]) -> ndarray:
        scores = np.empty(len(activations[0]), np.float32)
        dense_outputs(activations[-1], self.layers[-1], activations[0], self.direct, scores)
        return scores


@kernel
def dense_rectify(values: ndarray) -> None:
    for row in range(values.shape[0]):
        for j in range(values.shape[1]):
            values[row, j] = max(values[row, j], np.float32(0))


@kernel
def dense_gate(slopes: ndarray, activations: ndarray) -> None:
    """No slope passes back through a unit that is off. `activations` is overwritten with those that do."""
    last = slopes.shape[0] - 1
    for row in range(activations.shape[0]):
        for j in range(activations.shape[1]):
            activations[row, j] = slopes[min(row, last), j] if activations[row, j] > 0 else 0


@kernel
def dense_outputs(hidden: ndarray, weights: ndarray, features: ndarray, direct: ndarray, scores: ndarray) -> None:
    """The last layer and the linear term, in one pass."""
    for row in range(features.shape[0]):
        total = np.float32(0)
        for j in range(len(weights)):
            total += hidden[row, j] * weights[j]
        for j in range(len(direct)):
            total += features[row, j] * direct[j]
        scores[row] = total


def softmax(lists: Rows, scores: ndarray) -> ndarray:
    shares = np.empty(len(scores), np.float32)
    _softmax(lists.starts, np.ascontiguousarray(scores, np.float32), shares)
    return shares


@kernel
def _softmax(starts: ndarray, scores: ndarray, shares: ndarray) -> None:
    for row in range(len(starts) - 1):
        highest, total = np.float32(-np.inf), 0.0
        for i in range(starts[row], starts[row + 1]):
            highest = max(highest, scores[i])
        for i in range(starts[row], starts[row + 1]):
            shares[i] = math.exp(scores[i] - highest)
            total += shares[i]
        for i in range(starts[row], starts[row + 1]):
            shares[i] /= total
