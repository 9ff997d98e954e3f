"""BERT embeddings of documents."""

from __future__ import annotations

from functools import lru_cache
from typing import TYPE_CHECKING

import polars as pl

from kgrec.jobs.cache import cached
from kgrec.jobs.context import Advance, Context

if TYPE_CHECKING:
    from kgrec.text.bert import BertEncoder

NO_ENCODER = "none"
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
