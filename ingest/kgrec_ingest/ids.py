"""Ids, and lists of them. Kept apart from the tables, so that a query need not import polars."""

from pathlib import Path

MAX_ID_LENGTH = 1000  # bytes
# Ids are written to CSV exactly, so none may be what a spreadsheet would take for a call of a function or a program.
# Where `;` is the separator, a cell also starts after one. `-abc`, `+44 (0)20` and `@ann` call nothing.
CALL = r"""(?:^|;)[\s"]*(?:=.*[(|]|[-+@].*(?:[A-Za-z][0-9]*\(|\|.*!))"""
IS_CALL = "would run as a formula in a spreadsheet"


def read_ids(path: str | Path) -> list[str]:
    """The ids as typed, in order, without blank lines or the spaces around them."""
    from kgrec_ingest.documents.files import MAX_TABLE_BYTES, decode, read_bytes  # documents have ids too

    path = Path(path)
    lines = decode(read_bytes(path, MAX_TABLE_BYTES), path).split("\n")
    return [id for line in lines if (id := line.strip())]
