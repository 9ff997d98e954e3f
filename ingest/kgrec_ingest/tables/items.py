"""Catalogues."""

import os
from collections.abc import Collection, Mapping
from pathlib import Path

import polars as pl

from kgrec_ingest.documents import DocumentFile, read_documents
from kgrec_ingest.documents.files import MAX_TABLE_BYTES, read_bytes
from kgrec_ingest.records import Item, Reading
from kgrec_ingest.tables.attributes import standard
from kgrec_ingest.tables.grid import LINE, Grid, quoted
from kgrec_ingest.tables.roles import ITEM_ROLES
from kgrec_ingest.tables.sources import Table, open_table, path_of
from kgrec_ingest.tables.values import kind_of, split_cells


def read_items(
    table: Table, columns: Mapping[str, str] | None = None, *, link_columns: Collection[str] = ()
) -> Reading[list[Item]]:
    """One record a row. Rows that repeat an id all carry what they say together.

    `link_columns` are read as links whatever they hold, so that a small update is read as the full table was.
    """
    path = path_of(table)
    if path and {".mrc", ".marc", ".marcxml", ".xml"} & {suffix.lower() for suffix in path.suffixes[-2:]}:
        from kgrec_ingest.marc import read_marc

        return read_marc(read_bytes(path, MAX_TABLE_BYTES), path)
    grid = open_table(table, ITEM_ROLES, columns)
    documents = _read_files(grid, path.parent if path else Path()) if "file" in grid.names else {}
    if "title" in grid.names:
        _refuse_other_titles(grid)
    items = {id: Item(id) for id in grid.rows["item"]}

    for id, titles in _cells(grid, "title").items():
        items[id].title = titles[0] if titles else ""
    for id, groups in _cells(grid, "audience").items():
        items[id].audience = sorted({group.strip() for cell in groups for group in cell.split("|")} - {""})
    _add_text(items, _cells(grid, "text"))
    for column in grid.other_columns:
        cells = _cells(grid, column)
        filled = [cell for own in cells.values() for cell in own]
        kind = "links" if column in link_columns else kind_of(column, filled)
        if kind == "prose":
            _add_text(items, cells)
        elif kind == "attribute":
            for id, cell in zip(cells, standard([own[-1] if own else "" for own in cells.values()]), strict=True):
                items[id].attributes[column] = cell
        else:
            values = dict(zip(filled, split_cells(column, filled), strict=True))
            for id, own in cells.items():
                items[id].links[column] = list(dict.fromkeys(value for cell in own for value in values[cell]))
    for id, names in _cells(grid, "file").items():
        _add_text(items, {id: [documents[name].text or "" for name in names]})
        items[id].note = "; ".join(filter(None, (documents[name].note for name in names)))
        if names and not items[id].title:
            items[id].title = documents[names[0]].title
    return grid.reading([items[id] for id in grid.rows["item"]])


def _read_files(grid: Grid, folder: Path) -> dict[str, Item]:
    """The documents that the `file` column names. A row whose document cannot be read is refused."""
    files, causes = [], {}
    for name in filter(None, grid.rows["file"].unique(maintain_order=True)):
        path = Path(os.path.realpath(folder / name.replace("\\", "/").replace("\0", "")))
        if not path.is_relative_to(folder.resolve()):
            causes[name] = "outside the table's folder"
        elif not path.is_file():
            causes[name] = "no such file in the table's folder"
        else:
            files.append(DocumentFile(name, path))
    reading = read_documents(files)
    failed = {refusal.file: refusal.cause for refusal in reading.refusals}
    causes |= {file.id: failed[str(file.path)] for file in files if str(file.path) in failed}
    cause = pl.col("file").replace(causes)
    grid.refuse(pl.col("file").is_in(list(causes)), pl.format("the file {}: {}", quoted("file"), cause))
    return {document.id: document for document in reading.records}


def _cells(grid: Grid, column: str) -> dict[str, list[str]]:
    """For each item that has this column, its distinct cells that are not empty."""
    found: dict[str, dict[str, None]] = {}
    if column in grid.rows.columns:
        for id, cell in grid.rows.select("item", column).drop_nulls().iter_rows():
            found.setdefault(id, {})[cell] = None
    return {id: list(filter(None, cells)) for id, cells in found.items()}


def _add_text(items: dict[str, Item], texts: dict[str, list[str]]) -> None:
    for id, parts in texts.items():
        items[id].text = "\n\n".join(filter(None, [items[id].text, *parts]))


def _refuse_other_titles(grid: Grid) -> None:
    title = pl.col("title")
    grid.rows = grid.rows.with_columns(title.str.replace_all(r"[\s\x00]+", " ").str.strip_chars())
    first = pl.when(title != "").then(pl.struct(LINE, title)).first(ignore_nulls=True).over("item")
    grid.rows = grid.rows.with_columns(first.alias("#first"))
    grid.refuse(
        (title != "") & (title != pl.col("#first").struct["title"]),
        pl.format(
            "the item {} has another title on line {}; give each item an id of its own",
            quoted("item"),
            pl.col("#first").struct[LINE],
        ),
    )
