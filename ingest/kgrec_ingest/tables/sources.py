"""From a path or a frame to a grid."""

import os
from collections.abc import Mapping
from io import BytesIO
from pathlib import Path
from typing import Any, TypeAlias
from zipfile import BadZipFile

import polars as pl

from kgrec_ingest.documents.files import MAX_TABLE_BYTES, check_unpacked_size, decode, read_bytes
from kgrec_ingest.errors import InputError
from kgrec_ingest.records import Refusal
from kgrec_ingest.tables.delimited import read_delimited
from kgrec_ingest.tables.grid import LINE, Cells, Grid
from kgrec_ingest.tables.roles import HEADER_SEARCH_ROWS, Roles, widest
from kgrec_ingest.tables.typed import read_frame, read_json, read_objects

# `Any` stands for pandas and Arrow frames, whose libraries kgrec does not need.
Table: TypeAlias = str | Path | pl.DataFrame | list[dict[str, Any]] | Any


def path_of(table: Table) -> Path | None:
    return Path(table) if isinstance(table, str | os.PathLike) else None


def open_table(table: Table, roles: Roles, columns: Mapping[str, str] | None) -> Grid:
    roles = roles.choose(columns)
    if path := path_of(table):
        return Grid(_read_file(path, roles), roles, str(path))
    if isinstance(table, list | tuple):
        return Grid(read_objects(enumerate(table, 1), roles, "<rows>"), roles, "<rows>")
    if hasattr(table, "columns") or hasattr(table, "__arrow_c_stream__") or isinstance(table, pl.LazyFrame):
        return Grid(read_frame(table, roles, "<frame>"), roles, "<frame>")
    raise InputError(f"a table is a path, a data frame or a list of dicts, not {type(table).__name__}")


def _read_file(path: Path, roles: Roles) -> Cells:
    """The content tells the format, since names such as `export.txt` do not."""
    file = str(path)
    content = read_bytes(path, MAX_TABLE_BYTES)
    if content.startswith(b"PAR1"):
        try:
            return read_frame(pl.read_parquet(BytesIO(content)), roles, file)
        except (pl.exceptions.PolarsError, OSError) as error:
            raise InputError(f"not a whole Parquet file ({error})", file) from error
    if content.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return _read_workbook(content, roles, path)
    text = decode(content, path)
    del content
    if not text or text.isspace():
        raise InputError("the file is empty", file)
    is_json = "".join(text[:1000].split()).startswith(('{"', "[{", "[]"))
    if is_json or {".jsonl", ".ndjson", ".json"} & {suffix.lower() for suffix in path.suffixes[-2:]}:
        return read_json(text, roles, file)
    return read_delimited(text, roles, file)


def _read_workbook(content: bytes, roles: Roles, path: Path) -> Cells:
    """The first sheet that has the required columns."""
    import fastexcel

    file = str(path)
    try:
        if content.startswith(b"PK"):
            check_unpacked_size(content, MAX_TABLE_BYTES, path)
        book = fastexcel.read_excel(content)
        sheets = {
            name: book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string").to_polars().fill_null("")
            for name in book.sheet_names
        }
    except (fastexcel.FastExcelError, BadZipFile) as error:
        raise InputError("not a workbook, or damaged or encrypted; save it again as XLSX or CSV", file) from error

    tops = {name: sheet.head(HEADER_SEARCH_ROWS).rows() for name, sheet in sheets.items() if len(sheet)}
    if not tops:
        raise InputError("the workbook is empty", file)
    tables = [(name, index) for name, top in tops.items() if (index := roles.header_among(top)) is not None]
    name, index = tables[0] if tables else next((name, widest(top)) for name, top in tops.items())
    frame = sheets[name].with_columns(pl.int_range(1, pl.len() + 1).alias(LINE)).slice(index + 1)
    unread = [
        Refusal(file, None, f"only the sheet {name!r} was read; save {other!r} as a file of its own")
        for other, _ in tables[1:]
    ]
    return Cells(list(tops[name][index]), frame, unread)
