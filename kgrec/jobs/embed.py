"""BERT embeddings of documents."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from kgrec.jobs.cache import cached
from kgrec.jobs.context import Advance, Context
from kgrec.models.base import Words

if TYPE_CHECKING:
    from kgrec.text.bert import BertEncoder

NO_ENCODER = "none"
WORD_SIZE = 50
WORDS_READ = {"title": 24, "text": 64}  # tokens
HAS_TEXT = pl.col("text") != ""
HAS_WORDS = HAS_TEXT | (pl.col("title") != "")


@lru_cache(maxsize=1)
def encoder(name: str) -> BertEncoder:
    from kgrec.text.bert import BertEncoder

    return BertEncoder(name)


def prose(documents: pl.DataFrame) -> list[str]:
    """Each document's title and text as one text."""
    return [f"{title}\n\n{text}".strip() for title, text in documents.select("title", "text").iter_rows()]


def embed(context: Context, documents: pl.DataFrame, name: str | None = None) -> dict[str, bytes]:
    """The float32 vectors of the documents that have any words, by item."""
    name = name or context.settings.encoder
    if name == NO_ENCODER:
        return {}

    def encode(missing: pl.DataFrame, advance: Advance) -> list[bytes]:
        return [vector.tobytes() for vector in encoder(name).encode(prose(missing), advance)]

    worded = documents.filter(HAS_WORDS)
    return dict(zip(worded["item"], cached(context, "Embedding", name, worded, encode), strict=True))


def embed_words(context: Context, items: Sequence[str]) -> dict[str, Words]:
    """The token vectors of the start of these items' titles and texts."""
    name = context.settings.encoder
    if name == NO_ENCODER:
        return {}

    def encode(missing: pl.DataFrame, advance: Advance) -> list[list[bytes]]:
        halves = [encoder(name).tokens(missing[half].to_list(), most, WORD_SIZE) for half, most in WORDS_READ.items()]
        advance(len(missing))
        return [[title.tobytes(), text.tobytes()] for title, text in zip(*halves, strict=True)]

    worded = context.stores.annotations.documents(items).filter(HAS_WORDS)
    return {
        item: Words(*(np.frombuffer(half, np.float16).reshape(-1, WORD_SIZE) for half in halves))
        for item, halves in zip(worded["item"], cached(context, "Embedding words", name, worded, encode), strict=True)
    }
