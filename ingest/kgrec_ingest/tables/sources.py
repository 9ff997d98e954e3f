"""From a path or a frame to a grid."""

import os
from collections.abc import Mapping
from io import BytesIO
from pathlib import Path
from typing import Any, TypeAlias

import polars as pl

from kgrec_ingest.confined import confined
from kgrec_ingest.documents.files import MAX_TABLE_BYTES, decode, read_bytes
from kgrec_ingest.errors import InputError
from kgrec_ingest.tables.datasets import read_movielens, without_recbole_types
from kgrec_ingest.tables.delimited import read_delimited
from kgrec_ingest.tables.grid import LINE, Cells, Grid, Refused
from kgrec_ingest.tables.roles import HEADER_SEARCH_ROWS, Roles, widest
from kgrec_ingest.tables.typed import MAX_ROWS, TOO_MANY_ROWS, read_frame, read_json, read_objects

# `Any` stands for pandas and Arrow frames, whose libraries kgrec does not need.
Table: TypeAlias = str | Path | pl.DataFrame | list[dict[str, Any]] | Any


def path_of(table: Table) -> Path | None:
    return Path(table) if isinstance(table, str | os.PathLike) else None


def open_table(table: Table, roles: Roles, columns: Mapping[str, str] | None) -> Grid:
    roles = roles.choose(columns)
    if path := path_of(table):
        cells = _read_file(path, roles)
    elif isinstance(table, list | tuple):
        cells = read_objects(enumerate(table, 1), roles, "<rows>")
    elif hasattr(table, "columns") or hasattr(table, "__arrow_c_stream__") or isinstance(table, pl.LazyFrame):
        cells = read_frame(table, roles, "<frame>")
    else:
        raise InputError(f"a table is a path, a data frame or a list of dicts, not {type(table).__name__}")
    return Grid(without_recbole_types(cells, roles), roles)


def _read_file(path: Path, roles: Roles) -> Cells:
    """The content tells the format, since names such as `export.txt` do not."""
    file = str(path)
    content = read_bytes(path, MAX_TABLE_BYTES)
    if content.startswith(b"PAR1"):
        return read_frame(pl.read_ipc(BytesIO(confined("parquet", content, file=file))), roles, file)
    if content.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return _read_workbook(content, roles, file)
    text = decode(content, path)
    del content
    if not text or text.isspace():
        raise InputError("the file is empty", file)
    if text.count("\n") > MAX_ROWS:
        raise InputError(TOO_MANY_ROWS, file)
    is_json = "".join(text[:1000].split()).startswith(('{"', "{'", "[{", "[]"))
    if is_json or {".jsonl", ".ndjson", ".json"} & {suffix.lower() for suffix in path.suffixes[-2:]}:
        return read_json(text, roles, file)
    return read_movielens(text, roles, path) or read_delimited(text, roles, file)


def _read_workbook(content: bytes, roles: Roles, file: str) -> Cells:
    """The first sheet that has the required columns."""
    sheets = {name: pl.read_ipc(BytesIO(sheet)) for name, sheet in confined("workbook", content, file=file).items()}
    tops = {name: sheet.head(HEADER_SEARCH_ROWS).rows() for name, sheet in sheets.items()}
    if not tops:
        raise InputError("the workbook is empty", file)
    tables = [(name, index) for name, top in tops.items() if (index := roles.header_among(top)) is not None]
    name, index = tables[0] if tables else next((name, widest(top)) for name, top in tops.items())
    frame = sheets[name].with_columns(pl.int_range(1, pl.len() + 1).alias(LINE)).slice(index + 1)
    unread = Refused(file)
    for other, _ in tables[1:]:
        unread.add(None, f"only the sheet {name!r} was read; save {other!r} as a file of its own", None)
    return Cells(list(tops[name][index]), frame, unread)
