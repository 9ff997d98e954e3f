"""A small BiLSTM over words, learned from nothing but the user's text, and its training loop."""

import json
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import safetensors.torch
import torch
from safetensors import SafetensorError
from torch import nn

from kgrec_ingest.errors import InputError, KgrecError
from kgrec_ingest.neural.batches import equal_length_batches

Features = Callable[[str], Sequence[str]]  # a word's spelling, parts and shape: the same number for every word
Batch = tuple[list[int], torch.Tensor]  # positions in the sequences given, and their feature ids

LONGEST = 256  # words in a sequence; callers cut longer texts into several
PADDING, UNKNOWN = 0, 1
_FORMAT = 1
_MOST_FEATURES = 50_000
_MOST_ROUNDS, _PATIENCE = 40, 3
_STEPS_A_ROUND = range(30, 300)  # a round is one pass, but longer on a tiny corpus and shorter on a huge one


class WordLstm(nn.Module):
    """Gives each word a state, its embedding plus the LSTM's reading of it, and `head` scores the labels."""

    def __init__(self, vocabulary: list[str], labels: list[str], size: int, features: Features) -> None:
        super().__init__()
        self.vocabulary, self.labels, self.size, self._features = vocabulary, labels, size, features
        self._ids = {feature: i for i, feature in enumerate(vocabulary, UNKNOWN + 1)}
        self.embedding = nn.Embedding(len(vocabulary) + 2, size, padding_idx=PADDING)
        self.embedding.weight.data *= 0.03
        self.lstm = nn.LSTM(size, size // 2, batch_first=True, bidirectional=True)
        self.head = nn.Linear(size, len(labels))
        self.dropout = nn.Dropout(0.4)

    @classmethod
    def for_corpus(cls, sequences: Iterable[list[str]], labels: list[str], size: int, features: Features) -> "WordLstm":
        """An untrained network that knows the features seen twice or more."""
        counts: Counter[str] = Counter()
        for word, count in Counter(word for words in sequences for word in words).items():
            for feature in features(word):
                counts[feature] += count
        common = sorted((f for f in counts if counts[f] > 1), key=lambda f: (-counts[f], f))
        return cls(common[:_MOST_FEATURES], labels, size, features)

    def feature_ids(self, sequences: Sequence[list[str]]) -> list[np.ndarray]:
        """Each sequence as (words, features). Its padding depends on its own length alone, not on a batch."""
        rows = {word: row for row, word in enumerate({word for words in sequences for word in words}, 1)}
        table = np.array(
            [[PADDING] * len(self._features("a"))]
            + [[self._ids.get(feature, UNKNOWN) for feature in self._features(word)] for word in rows],
            np.int32,
        )
        return [table[[rows[word] for word in words] + [0] * _padding(len(words))] for words in sequences]

    def forward(self, ids: torch.Tensor) -> torch.Tensor:
        if self.training:  # hiding features teaches it to cope with words that it has never seen
            ids = ids.masked_fill((torch.rand(ids.shape) < 0.2) & (ids != PADDING), UNKNOWN)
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


def _padding(length: int) -> int:
    step = 1 << max(2, length.bit_length() - 3)  # few distinct lengths, and at most a quarter wasted
    return -length % step if length else step


def batches(ids: Sequence[np.ndarray], words: int = 4096) -> Iterator[Batch]:
    for batch in equal_length_batches([len(rows) for rows in ids], words):
        yield batch, torch.from_numpy(np.stack([ids[i] for i in batch]))


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Fix torch's random numbers, and give the caller's back afterwards."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        yield


def train(
    network: WordLstm,
    ids: Sequence[np.ndarray],
    sources: Sequence[int],
    loss: Callable[[list[int], torch.Tensor], torch.Tensor],
    batch_words: int,
) -> None:
    """Lower `loss` until it stops falling on a tenth of the texts, held out. Keep the best weights.

    `sources` numbers the text that each sequence came from; `loss` sums over a batch.
    """
    texts = np.unique(sources)
    held_out = np.isin(sources, texts[torch.randperm(len(texts))[: len(texts) // 10].numpy()])
    training = np.flatnonzero(~held_out)
    validation = np.flatnonzero(held_out)[:5000] if held_out.any() else training

    def losses(positions: np.ndarray, words: int, shuffle: bool) -> Iterator[torch.Tensor]:
        groups = list(equal_length_batches([len(ids[i]) for i in positions], words))
        for g in torch.randperm(len(groups)).tolist() if shuffle else range(len(groups)):
            batch = positions[groups[g]].tolist()
            yield loss(batch, torch.from_numpy(np.stack([ids[i] for i in batch])))

    def endless_losses() -> Iterator[torch.Tensor]:
        while True:
            yield from losses(training[torch.randperm(len(training)).numpy()], batch_words, shuffle=True)

    one_pass = sum(len(ids[i]) for i in training) // batch_words
    steps = min(max(one_pass, _STEPS_A_ROUND.start), _STEPS_A_ROUND.stop)
    optimiser = torch.optim.AdamW(network.parameters(), lr=5e-3, weight_decay=0.05, fused=True)
    stream = endless_losses()
    best, best_weights, setbacks = float("inf"), _weights(network), 0
    for _ in range(_MOST_ROUNDS):
        network.train()
        for _ in range(steps):
            optimiser.zero_grad()
            next(stream).backward()
            optimiser.step()
        network.eval()
        with torch.no_grad():
            score = float(sum(losses(validation, 4096, shuffle=False)))
        if not np.isfinite(score):
            raise KgrecError("Training the LSTM failed: its loss is not a number. Try another seed.")
        if score < best:
            best, best_weights = score, _weights(network)
        elif (setbacks := setbacks + 1) == _PATIENCE:
            break
        else:  # go back, and on with smaller steps
            network.load_state_dict(best_weights)
            optimiser.param_groups[0]["lr"] /= 3
    network.load_state_dict(best_weights)


def _weights(network: nn.Module) -> dict[str, Any]:
    return {name: tensor.clone() for name, tensor in network.state_dict().items()}
