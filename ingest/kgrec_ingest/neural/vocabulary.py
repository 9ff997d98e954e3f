"""Words as the numbers that the BiLSTM reads. It needs no torch, so that an exported network can use it too."""

from collections.abc import Callable, Sequence

import numpy as np

Features = Callable[[str], Sequence[str]]  # a word's spelling, parts and shape: the same number for every word

LONGEST = 256  # words in a sequence; callers cut longer texts into several
PADDING, UNKNOWN = 0, 1


class Vocabulary:
    def __init__(self, known: Sequence[str], features: Features) -> None:
        self._ids = {feature: i for i, feature in enumerate(known, UNKNOWN + 1)}
        self._features = features

    def feature_ids(self, sequences: Sequence[list[str]]) -> list[np.ndarray]:
        """Each sequence as (words, features). Its padding depends on its own length alone, not on a batch."""
        rows = {word: row for row, word in enumerate({word for words in sequences for word in words}, 1)}
        table = np.array(
            [[PADDING] * len(self._features("a"))]
            + [[self._ids.get(feature, UNKNOWN) for feature in self._features(word)] for word in rows],
            np.int32,
        )
        return [table[[rows[word] for word in words] + [0] * _padding(len(words))] for words in sequences]


def _padding(length: int) -> int:
    step = 1 << max(2, length.bit_length() - 3)  # few distinct lengths, and at most a quarter wasted
    return -length % step if length else step
