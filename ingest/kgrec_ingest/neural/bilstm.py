"""A small BiLSTM over words, learned from nothing but the user's text, and its training loop."""

import json
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import count, islice
from typing import Any, NamedTuple

import numpy as np
import safetensors.torch
import torch
from safetensors import SafetensorError
from torch import nn

from kgrec_ingest.errors import InputError, KgrecError
from kgrec_ingest.neural.batches import equal_length_batches
from kgrec_ingest.neural.vocabulary import LONGEST as LONGEST
from kgrec_ingest.neural.vocabulary import PADDING, UNKNOWN, Features, Vocabulary

Batch = tuple[list[int], torch.Tensor]  # positions in the sequences given, and their feature ids
Loss = Callable[[list[int], torch.Tensor], torch.Tensor]

_FORMAT = 1
_MOST_FEATURES = 50_000
_MOST_ROUNDS, _PATIENCE = 30, 2
_LEAST_GAIN = 0.002  # in the loss of a sequence
_STEPS_A_ROUND = range(30, 300)  # a round is one pass, but longer on a tiny corpus and shorter on a huge one


class Pace(NamedTuple):
    batch_words: int
    lstm_rate: float


class WordLstm(nn.Module):
    """Gives each word a state, its embedding plus the LSTM's reading of it, and `head` scores the labels."""

    def __init__(self, vocabulary: list[str], labels: list[str], size: int, features: Features) -> None:
        super().__init__()
        self.vocabulary, self.labels, self.size = vocabulary, labels, size
        self._vocabulary = Vocabulary(vocabulary, features)
        self.embedding = nn.Embedding(len(vocabulary) + 2, size, padding_idx=PADDING)
        self.embedding.weight.data *= 0.03
        self.lstm = nn.LSTM(size, size // 2, batch_first=True, bidirectional=True)
        self.head = nn.Linear(size, len(labels))
        self.dropout = nn.Dropout(0.4)

    @classmethod
    def for_corpus(cls, sequences: Iterable[list[str]], labels: list[str], size: int, features: Features) -> "WordLstm":
        """An untrained network that knows the features seen twice or more."""
        counts: Counter[str] = Counter()
        for word, times in Counter(word for words in sequences for word in words).items():
            for feature in features(word):
                counts[feature] += times
        common = sorted((f for f in counts if counts[f] > 1), key=lambda f: (-counts[f], f))
        return cls(common[:_MOST_FEATURES], labels, size, features)

    def feature_ids(self, sequences: Sequence[list[str]]) -> list[np.ndarray]:
        return self._vocabulary.feature_ids(sequences)

    def forward(self, ids: torch.Tensor) -> torch.Tensor:
        if self.training:  # hiding features teaches it to cope with words that it has never seen
            hidden = (torch.rand(ids.shape) < 0.3) | (torch.rand(*ids.shape[:2], 1) < 0.1)
            ids = ids.masked_fill(hidden & (ids != PADDING), UNKNOWN)
        words = self.dropout(self.embedding(ids).sum(2))
        return words + self.lstm(words)[0]

    def to_bytes(self, kind: str) -> bytes:
        header = json.dumps([kind, _FORMAT, self.vocabulary, self.labels, self.size]).encode()
        stored = torch.frombuffer(bytearray(header), dtype=torch.uint8)
        return safetensors.torch.save({**self.state_dict(), "header": stored})

    @classmethod
    def from_bytes(cls, data: bytes, kind: str, features: Features) -> "WordLstm":
        try:
            tensors = safetensors.torch.load(data)
            stored_kind, version, vocabulary, labels, size = json.loads(tensors.pop("header").numpy().tobytes())
            if (stored_kind, version) != (kind, _FORMAT):
                raise ValueError(f"it is a {stored_kind} of format {version}")
            network = cls(vocabulary, labels, size, features)
            network.load_state_dict(tensors)
        except (SafetensorError, KeyError, ValueError, RuntimeError) as error:
            raise InputError(f"this is no saved {kind} that kgrec can read ({error}); train it again") from error
        return network.eval()


def batches(ids: Sequence[np.ndarray], words: int = 4096) -> Iterator[Batch]:
    for batch in equal_length_batches([len(rows) for rows in ids], words):
        yield batch, torch.from_numpy(np.stack([ids[i] for i in batch]))


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Fix torch's random numbers, and give the caller's back afterwards."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        yield


def train(network: WordLstm, ids: Sequence[np.ndarray], sources: Sequence[int], loss: Loss, pace: Pace) -> None:
    """Find on a held-out tenth of the texts how many rounds help, then train that long on all of them.

    `sources` numbers the text that each sequence came from; `loss` sums over a batch.
    """
    texts = np.unique(sources)
    held_out = np.isin(sources, texts[torch.randperm(len(texts))[: len(texts) // 10].numpy()])
    validation = np.flatnonzero(held_out if held_out.any() else ~held_out)[:5000]
    untrained = _weights(network)
    best, rounds = float("inf"), 1
    for number in islice(_rounds(network, ids, np.flatnonzero(~held_out), loss, pace), _MOST_ROUNDS):
        with torch.no_grad():
            parts = batches([ids[i] for i in validation])
            score = sum(float(loss(validation[part].tolist(), tensor)) for part, tensor in parts) / len(validation)
        if score < best - _LEAST_GAIN:
            best, rounds = score, number
        elif number - rounds >= _PATIENCE:
            break
    network.load_state_dict(untrained)
    for number in _rounds(network, ids, np.arange(len(ids)), loss, pace):
        if number == rounds:
            break


def _rounds(
    network: WordLstm, ids: Sequence[np.ndarray], positions: np.ndarray, loss: Loss, pace: Pace
) -> Iterator[int]:
    """Train on these sequences without end. After each round, yield its number with the network ready for use."""

    def shuffled_batches() -> Iterator[list[int]]:
        while True:
            order = positions[torch.randperm(len(positions)).numpy()]
            groups = list(equal_length_batches([len(ids[i]) for i in order], pace.batch_words))
            yield from (order[groups[g]].tolist() for g in torch.randperm(len(groups)).tolist())

    one_pass = sum(len(ids[i]) for i in positions) // pace.batch_words
    steps = min(max(one_pass, _STEPS_A_ROUND.start), _STEPS_A_ROUND.stop)
    groups: list[dict[str, Any]] = [
        # A large eps keeps Adam from giving a rare word the same big steps as a common one.
        {"params": network.embedding.parameters(), "lr": 1e-2, "eps": 0.3},
        {"params": network.lstm.parameters(), "lr": pace.lstm_rate},
        {"params": network.head.parameters(), "lr": 3e-3},
    ]
    optimiser = torch.optim.AdamW(groups, weight_decay=0.1, fused=True)
    stream = shuffled_batches()
    for number in count(1):
        network.train()
        mean = _weights(network)  # does better than the last weights, which the last few batches have tilted
        for step, batch in enumerate(islice(stream, steps), 1):
            value = loss(batch, torch.from_numpy(np.stack([ids[i] for i in batch])))
            if not value.isfinite():
                raise KgrecError("Training the LSTM failed: its loss is not a number. Try another seed.")
            optimiser.zero_grad()
            value.backward()
            optimiser.step()
            for name, tensor in network.state_dict().items():
                mean[name].lerp_(tensor, 1 / step)
        last = _weights(network)
        network.eval().load_state_dict(mean)
        yield number
        network.load_state_dict(last)


def _weights(network: nn.Module) -> dict[str, Any]:
    return {name: tensor.clone() for name, tensor in network.state_dict().items()}
