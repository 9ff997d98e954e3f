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
    maker: str | Sequence[str],
    documents: pl.DataFrame,
    compute: Callable[[pl.DataFrame, Advance], Sequence[Any]],
) -> list[Any]:
    """Each document's result of a stage. `compute` gets only those that `maker`, a model, has not done yet.

    Where a result rests on more than the content, each document has a maker of its own, and only its last result
    is kept. All stages share one record for a content, so that changing or forgetting a document drops them together.
    """
    records, is_shared = context.stores.records, isinstance(maker, str)
    hashes = [content_hash(title, text) for title, text in documents.select("title", "text").iter_rows()]
    keys = [f"{stage}: {name}" for name in ([maker] * len(hashes) if is_shared else maker)]
    wanted = list(zip(hashes, keys, strict=True))
    done = records.get(Kind.CACHE, hashes)
    results = {(hash, key): done[hash][key] for hash, key in wanted if key in done.get(hash, {})}
    if missing := sorted({pair: row for row, pair in enumerate(wanted) if pair not in results}.values()):
        with context.progress(stage, len(missing)) as advance:
            for start in range(0, len(missing), SAVE_EVERY):
                rows = missing[start : start + SAVE_EVERY]
                computed = compute(documents[rows], advance)
                with records.lock("cache"):  # read again, since another worker may have added a stage meanwhile
                    done = records.get(Kind.CACHE, [hashes[row] for row in rows])
                    for row, result in zip(rows, computed, strict=True):
                        others = done.get(hashes[row], {}).items()
                        kept = {key: value for key, value in others if is_shared or not key.startswith(f"{stage}: ")}
                        done[hashes[row]], results[wanted[row]] = kept | {keys[row]: result}, result
                    records.put(Kind.CACHE, done)
    return [results[pair] for pair in wanted]
