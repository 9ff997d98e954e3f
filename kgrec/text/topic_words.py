"""What the topic classifier and its exported form share: how a text is read, and which topics are given."""

import unicodedata
from collections.abc import Sequence

import numpy as np

from kgrec_ingest.names.tags import WORD
from kgrec_ingest.neural.vocabulary import LONGEST

CONFIDENT = 0.6  # a wrong topic becomes a wrong reason, so an even chance is not enough
WHOLE_WORD = "w "


def word_features(word: str) -> list[str]:
    return [WHOLE_WORD + word, f"p {word[:5]}"]  # the beginning stands in for a stemmer, in any language


def word_chunks(text: str) -> list[list[str]]:
    words = [word for word in WORD.findall(unicodedata.normalize("NFKC", text).casefold()) if word[0].isalnum()]
    return [words[start : start + LONGEST] for start in range(0, len(words), LONGEST)]


def confident(topics: Sequence[str], chances: np.ndarray) -> list[tuple[str, float]]:
    """Likeliest first. There may be none."""
    pairs = zip(topics, chances.tolist(), strict=True)
    return sorted((pair for pair in pairs if pair[1] >= CONFIDENT), key=lambda pair: -pair[1])
