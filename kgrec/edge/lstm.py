"""The topic classifier in NumPy, cut down to fit a bundle."""

from __future__ import annotations

import json
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import safetensors.numpy
from numpy import ndarray

from kgrec.text.topic_words import WHOLE_WORD, confident, word_chunks, word_features
from kgrec_ingest.neural.vocabulary import PADDING, UNKNOWN, Vocabulary

DIRECTIONS = 48  # of the embeddings that are kept, at one byte each
MAX_FEATURES = 9000
LONGEST_FEATURE = 40  # bytes

_SPECIAL = UNKNOWN + 1  # rows of the embeddings that come before the features'
_WAYS = ("", "_reverse")


@dataclass
class SmallLstm:
    features: list[str]
    topics: list[str]
    arrays: dict[str, ndarray]  # torch's, but an embedding is `codes * scales @ directions`

    @classmethod
    def of(cls, saved: bytes) -> SmallLstm:
        """From `TopicClassifier.to_bytes`, with the features that say most first."""
        arrays = safetensors.numpy.load(saved)
        _, _, features, topics, _ = json.loads(arrays.pop("header").tobytes())
        embeddings = arrays.pop("embedding.weight")
        # Training moves a feature from its small start only as far as it is common and tells topics apart.
        order = np.argsort(-np.linalg.norm(embeddings[_SPECIAL:], axis=1), kind="stable")
        embeddings = embeddings[np.r_[:_SPECIAL, order + _SPECIAL]]
        main = embeddings[:MAX_FEATURES]
        directions = np.linalg.eigh((main.T @ main).astype(float))[1][:, -DIRECTIONS:].T
        reduced = embeddings @ directions.T
        scales = np.abs(reduced).max(axis=1, keepdims=True) / 127
        codes = (reduced / np.maximum(scales, 1e-12)).round().astype(np.int8)
        halves = {
            name: a.astype(np.float16) for name, a in (arrays | {"directions": directions, "scales": scales}).items()
        }
        return cls([features[i] for i in order], topics, halves | {"codes": codes})

    def limited(self, may_know: Callable[[str], bool], topics: list[str]) -> SmallLstm:
        """With only these topics, and the first features of the words that it may know."""
        wanted: set[str] = set()
        for feature in self.features:
            word = feature.removeprefix(WHOLE_WORD)
            if word != feature and len(feature.encode()) <= LONGEST_FEATURE and may_know(word):
                wanted.update(word_features(word))
        kept = [i for i, feature in enumerate(self.features) if feature in wanted][:MAX_FEATURES]
        rows, heads = np.r_[:_SPECIAL, np.array(kept, int) + _SPECIAL], [self.topics.index(one) for one in topics]
        arrays = self.arrays | {name: self.arrays[name][rows] for name in ("codes", "scales")}
        arrays |= {name: self.arrays[name][heads] for name in ("head.weight", "head.bias")}
        return replace(self, features=[self.features[i] for i in kept], topics=topics, arrays=arrays)

    def to_bytes(self) -> bytes:
        header = np.frombuffer(json.dumps([self.features, self.topics], ensure_ascii=False).encode(), np.uint8)
        return safetensors.numpy.save({"header": header} | {k: np.ascontiguousarray(a) for k, a in self.arrays.items()})

    @classmethod
    def from_bytes(cls, data: bytes) -> SmallLstm:
        arrays = safetensors.numpy.load(data)
        features, topics = json.loads(arrays.pop("header").tobytes())
        return cls(features, topics, arrays)


class TopicReader:
    """Gives what `TopicClassifier` would."""

    def __init__(self, network: SmallLstm) -> None:
        self.topics, self._vocabulary = network.topics, Vocabulary(network.features, word_features)
        self._arrays = arrays = {name: array.astype(np.float32) for name, array in network.arrays.items()}
        self._embeddings = arrays["codes"] * arrays["scales"] @ arrays["directions"]

    def probabilities(self, text: str) -> ndarray:
        """By topic. A text with no known word gets zeros."""
        chunks = word_chunks(text)
        sequences = self._vocabulary.feature_ids(chunks)
        if not any((ids[:, 0] > UNKNOWN).any() for ids in sequences):
            return np.zeros(len(self.topics))
        state = np.average([self._pooled(ids) for ids in sequences], axis=0, weights=list(map(len, chunks)))
        return _sigmoid(self._arrays["head.weight"] @ state + self._arrays["head.bias"])

    def predict(self, text: str) -> list[tuple[str, float]]:
        return confident(self.topics, self.probabilities(text))

    def _pooled(self, ids: ndarray) -> ndarray:
        words, present = self._embeddings[ids].sum(axis=1), ids[:, 0] != PADDING
        states = words + np.hstack([self._read(words, _WAYS[0]), self._read(words[::-1], _WAYS[1])[::-1]])
        return states[present].sum(axis=0) / np.sqrt(present.sum())

    def _read(self, words: ndarray, way: str) -> ndarray:
        """One direction of torch's LSTM."""
        into, back, *biases = (
            self._arrays[f"lstm.{name}_l0{way}"] for name in ("weight_ih", "weight_hh", "bias_ih", "bias_hh")
        )
        state = cell = np.zeros(back.shape[1], np.float32)
        states = []
        for given in words @ into.T + sum(biases):
            gates = (given + back @ state).reshape(4, -1)
            enter, keep, _, show = _sigmoid(gates)
            cell = keep * cell + enter * np.tanh(gates[2])
            state = show * np.tanh(cell)
            states.append(state)
        return np.array(states)


def _sigmoid(logits: ndarray) -> ndarray:
    return (1 + np.tanh(logits / 2)) / 2  # which cannot overflow
