"""Catalogues."""

from collections.abc import Collection, Mapping
from pathlib import Path

import polars as pl

from kgrec_ingest.records import Item, Reading
from kgrec_ingest.tables.grid import LINE, Grid, quoted
from kgrec_ingest.tables.roles import ITEM_ROLES
from kgrec_ingest.tables.sources import Table, open_table, path_of
from kgrec_ingest.tables.values import kind_of, split_cells, tidy


def read_items(
    table: Table, columns: Mapping[str, str] | None = None, *, link_columns: Collection[str] = ()
) -> Reading[list[Item]]:
    """One record a row. Rows that repeat an id all carry what they say together.

    `link_columns` are read as links whatever they hold, so that a small update is read as the full table was.
    """
    path = path_of(table)
    grid = open_table(table, ITEM_ROLES, columns)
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
            for id, own in cells.items():
                items[id].attributes[column] = own[-1] if own else ""
        else:
            values = dict(zip(filled, split_cells(column, filled), strict=True))
            for id, own in cells.items():
                items[id].links[column] = list(dict.fromkeys(value for cell in own for value in values[cell]))
    return grid.reading([items[id] for id in grid.rows["item"]])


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
    grid.rows = grid.rows.with_columns(title.str.replace_all(r"\s+", " "))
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
