"""Lists of ids, one a line. Kept apart from the tables, so that a query need not import polars."""

from pathlib import Path

from kgrec_ingest.documents.files import MAX_TABLE_BYTES, decode, read_bytes


def read_ids(path: str | Path) -> list[str]:
    """The ids as typed, in order, without blank lines or the spaces around them."""
    path = Path(path)
    lines = decode(read_bytes(path, MAX_TABLE_BYTES), path).split("\n")
    return [id for line in lines if (id := line.strip())]
