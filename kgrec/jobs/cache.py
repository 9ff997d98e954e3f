"""Costly work on a document, done once for each content."""

from collections.abc import Callable, Sequence
from hashlib import sha256
from typing import Any

import polars as pl

from kgrec.jobs.context import Advance, Context
from kgrec.stores.protocols import Kind

SAVE_EVERY = 2000  # documents; all that a kill can cost


def content_hash(title: str, text: str) -> str:
    return sha256(f"{title}\0{text}".encode()).hexdigest()


def cached(
    context: Context,
    stage: str,
    maker: str,
    documents: pl.DataFrame,
    compute: Callable[[pl.DataFrame, Advance], Sequence[Any]],
) -> list[Any]:
    """Each document's result of a stage. `compute` gets only those that `maker`, a model, has not done yet.

    All stages share one record for a content, so that changing or forgetting a document drops them together.
    """
    records, key = context.stores.records, f"{stage}: {maker}"
    hashes = [content_hash(title, text) for title, text in documents.select("title", "text").iter_rows()]
    done = records.get(Kind.CACHE, hashes)
    missing = sorted({hash: row for row, hash in enumerate(hashes) if key not in done.get(hash, {})}.values())
    if missing:
        with context.progress(stage, len(missing)) as advance:
            for start in range(0, len(missing), SAVE_EVERY):
                rows = missing[start : start + SAVE_EVERY]
                for row, result in zip(rows, compute(documents[rows], advance), strict=True):
                    done.setdefault(hashes[row], {})[key] = result
                records.put(Kind.CACHE, {hashes[row]: done[hashes[row]] for row in rows})
    return [done[hash][key] for hash in hashes]
