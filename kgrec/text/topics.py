"""An LSTM that files documents under topics, learned from the documents that have some."""

from collections.abc import Sequence

import numpy as np
import torch

from kgrec.text.topic_words import CONFIDENT as CONFIDENT
from kgrec.text.topic_words import confident, word_chunks, word_features
from kgrec_ingest.errors import InputError
from kgrec_ingest.neural import bilstm
from kgrec_ingest.neural.batches import blocks
from kgrec_ingest.neural.vocabulary import PADDING, UNKNOWN

_KIND = "topic classifier"
_SIZE = 128


class TopicClassifier:
    """Made by `fit` or `from_bytes`. A text may have any number of topics."""

    def __init__(self, network: bilstm.WordLstm) -> None:
        self._network = network
        self.topics = network.labels

    @classmethod
    def fit(cls, texts: Sequence[str], labels: Sequence[Sequence[str]], seed: int = 0) -> "TopicClassifier":
        """Learn from texts and their topics. A text with no labels is an example of none of the topics."""
        if len(texts) != len(labels):
            raise InputError(f"there are {len(texts)} texts but {len(labels)} lists of topics")
        examples = sorted((word_chunks(text), sorted(set(own))) for text, own in zip(texts, labels, strict=True))
        examples = [(chunks, own) for chunks, own in examples if chunks]
        if len({tuple(own) for _, own in examples}) < 2:
            raise InputError("the topic classifier needs texts that differ in their topics to learn from")
        topics = sorted({topic for _, own in examples for topic in own})
        columns = {topic: column for column, topic in enumerate(topics)}
        targets = [[columns[topic] for topic in own] for _, own in examples]
        sources = [source for source, (chunks, _) in enumerate(examples) for _ in chunks]
        sequences = [chunk for chunks, _ in examples for chunk in chunks]
        # Every text counts the same, however many chunks it has.
        weights = torch.tensor([[len(chunk) / sum(map(len, chunks))] for chunks, _ in examples for chunk in chunks])

        def loss(batch: list[int], ids: torch.Tensor) -> torch.Tensor:
            truth = np.zeros((len(batch), len(topics)), np.float32)
            for row, i in enumerate(batch):
                truth[row, targets[sources[i]]] = 1
            scores = network.head(network.dropout(_pooled(network, ids)))
            return torch.nn.functional.binary_cross_entropy_with_logits(
                scores, torch.from_numpy(truth), weights[batch], reduction="sum"
            )

        shares = np.bincount([column for own in targets for column in own]) / (len(examples) + 1)
        with bilstm.seeded(seed):
            network = bilstm.WordLstm.for_corpus(sequences, topics, _SIZE, word_features)
            network.head.bias.data = torch.from_numpy(shares).float().logit()  # start from the base rates
            batch_words = max(1024, 16 * sum(map(len, sequences)) // len(sequences))
            # The LSTM learns slowly, or it learns the examples by heart before the words have settled.
            pace = bilstm.Pace(batch_words, lstm_rate=5e-4)
            bilstm.train(network, network.feature_ids(sequences), sources, loss, pace)
        return cls(network)

    @torch.inference_mode()
    def probabilities(self, texts: Sequence[str]) -> np.ndarray:
        """A row for each text, a column for each of `topics`. A text with no known word gets zeros."""
        states, has_evidence = self._states(texts)
        return self._network.head(torch.from_numpy(states)).sigmoid().numpy() * has_evidence[:, None]

    def predict(self, texts: Sequence[str]) -> list[list[tuple[str, float]]]:
        """Each text's confident topics with their probabilities, likeliest first. There may be none."""
        return [confident(self.topics, row) for block in blocks(texts) for row in self.probabilities(texts[block])]

    def embed(self, texts: Sequence[str]) -> np.ndarray:
        """The pooled states, as float32 unit rows. A text with no words gets zeros."""
        return torch.nn.functional.normalize(torch.from_numpy(self._states(texts)[0])).numpy()

    def to_bytes(self) -> bytes:
        return self._network.to_bytes(_KIND)

    @classmethod
    def from_bytes(cls, data: bytes) -> "TopicClassifier":
        return cls(bilstm.WordLstm.from_bytes(data, _KIND, word_features))

    @torch.inference_mode()
    def _states(self, texts: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        """The mean of each text's chunks by their lengths, and whether any of its words is known."""
        sums = np.zeros((len(texts), self._network.size), np.float32)
        lengths = np.zeros((len(texts), 1), np.float32)
        has_evidence = np.zeros(len(texts), bool)
        for block in blocks(texts):
            chunks = [(owner, chunk) for owner in range(len(texts))[block] for chunk in word_chunks(texts[owner])]
            ids = self._network.feature_ids([chunk for _, chunk in chunks])
            for batch, tensor in bilstm.batches(ids):
                for i, state in zip(batch, _pooled(self._network, tensor).numpy(), strict=True):
                    owner, chunk = chunks[i]
                    sums[owner] += state * len(chunk)
                    lengths[owner] += len(chunk)
                    has_evidence[owner] |= (ids[i][:, 0] > UNKNOWN).any()
        return sums / np.maximum(lengths, 1), has_evidence


def _pooled(network: bilstm.WordLstm, ids: torch.Tensor) -> torch.Tensor:
    present = ids[..., :1] != PADDING
    return (network(ids) * present).sum(1) / present.sum(1).sqrt()
