"""A BiLSTM entity tagger, taught by labelled text or by what slower finders found."""

from collections.abc import Callable, Iterator, Sequence
from itertools import groupby

import numpy as np
import torch

from kgrec_ingest.errors import InputError
from kgrec_ingest.names.tags import Span, Tag, best_labels, sentence_words, tagged_names, with_repeats
from kgrec_ingest.neural import bilstm
from kgrec_ingest.neural.batches import blocks, ignore_progress
from kgrec_ingest.records import Name

_KIND = "entity tagger"
_SIZE = 96
_PACE = bilstm.Pace(batch_words=768, lstm_rate=5e-3)


class LstmTagger:
    """Made by `fit` or `from_bytes`."""

    def __init__(self, network: bilstm.WordLstm) -> None:
        self._network = network
        self._tags: list[Tag] = [None if tag == "O" else (tag[2:], tag[0] == "B") for tag in network.labels]

    @classmethod
    def fit(cls, texts: Sequence[str], names: Sequence[Sequence[Name]], seed: int = 0) -> "LstmTagger":
        """Learn from texts with all of their names marked. Of names that overlap, the longest counts."""
        if len(texts) != len(names):
            raise InputError(f"there are {len(texts)} texts but {len(names)} lists of names")
        types = sorted({name.type for marked in names for name in marked})
        if not types:
            raise InputError("the tagger has nothing to learn from: no text has a name marked")
        labels = ["O", *(f"{prefix}-{type}" for type in types for prefix in "BI")]
        examples = sorted(list(_examples(text, marked, labels)) for text, marked in zip(texts, names, strict=True))
        sources = [source for source, sentences in enumerate(examples) for _ in sentences]
        sequences = [words for sentences in examples for words, _ in sentences]
        targets = [torch.tensor(tags) for sentences in examples for _, tags in sentences]

        def loss(batch: list[int], ids: torch.Tensor) -> torch.Tensor:
            states = network(ids)[ids[..., 0] != bilstm.PADDING]
            truth = torch.cat([targets[i] for i in batch])
            return torch.nn.functional.cross_entropy(network.head(network.dropout(states)), truth, reduction="sum")

        with bilstm.seeded(seed):
            network = bilstm.WordLstm.for_corpus(sequences, labels, _SIZE, _features)
            bilstm.train(network, network.feature_ids(sequences), sources, loss, _PACE)
        return cls(network)

    @torch.inference_mode()
    def find(
        self,
        texts: Sequence[str],
        on_done: Callable[[int], None] = ignore_progress,
    ) -> list[list[Name]]:
        found: list[list[Name]] = [[] for _ in texts]
        for block in blocks(texts):
            owners = range(len(texts))[block]
            pieces = [(owner, words) for owner in owners for words in _sequences(texts[owner])]
            ids = self._network.feature_ids([[texts[i][a:b] for a, b in words] for i, words in pieces])
            for batch, tensor in bilstm.batches(ids):
                scores = self._network.head(self._network(tensor)).numpy()
                for position, labels in zip(batch, best_labels(scores, self._tags).tolist(), strict=True):
                    owner, words = pieces[position]
                    found[owner] += tagged_names(texts[owner], words, (self._tags[i] for i in labels[: len(words)]))
            on_done(len(owners))
        return [with_repeats(text, names) for text, names in zip(texts, found, strict=True)]

    def to_bytes(self) -> bytes:
        return self._network.to_bytes(_KIND)

    @classmethod
    def from_bytes(cls, data: bytes) -> "LstmTagger":
        return cls(bilstm.WordLstm.from_bytes(data, _KIND, _features))


def _features(word: str) -> list[str]:
    lower = word.lower()
    kinds = ("A" if c.isupper() else "a" if c.isalpha() else "0" if c.isdigit() else c for c in word)
    shape = "".join(kind for kind, _ in groupby(kinds))[:5]
    return [f"w {lower}", f"p {word[:3]}", f"s {lower[-3:]}", f"h {shape}", f"n {shape[0]}{min(len(word), 6)}"]


def _sequences(text: str) -> Iterator[list[Span]]:
    for words in sentence_words(text):
        for start in range(0, len(words), bilstm.LONGEST):
            yield words[start : start + bilstm.LONGEST]


def _examples(text: str, names: Sequence[Name], labels: list[str]) -> Iterator[tuple[list[str], list[int]]]:
    """Each sentence's words, and their positions in `labels`."""
    owners = np.full(len(text), -1)
    for i, name in sorted(enumerate(names), key=lambda n: (n[1].start - n[1].end, n[1].start, n[1].type)):
        if not 0 <= name.start < name.end <= len(text):
            raise InputError(f"the name at {name.start}-{name.end} lies outside its text, {text[:40]!r}")
        if (owners[name.start : name.end] < 0).all():
            owners[name.start : name.end] = i
    for words in _sequences(text):
        held = owners[[start for start, _ in words]].tolist()
        tags = [
            0 if i < 0 else labels.index(f"{'I' if i == before else 'B'}-{names[i].type}")
            for before, i in zip([-1, *held], held, strict=False)
        ]
        yield [text[start:end] for start, end in words], tags
